import { contextBridge, ipcRenderer } from 'electron';
import { CHANNELS, type Desktop, type DesktopCommand } from '../protocol/desktop.ts';

const listeners = new Set<(command: DesktopCommand) => void>();
/** Commands that arrived before the page began to listen. */
const early: DesktopCommand[] = [];

ipcRenderer.on(CHANNELS.command, (_event, command: DesktopCommand) => {
  if (listeners.size === 0) early.push(command);
  for (const listener of listeners) listener(command);
});

const desktop: Desktop = {
  chooseFolder: () => ipcRenderer.invoke(CHANNELS.chooseFolder),
  notify: (note) => ipcRenderer.send(CHANNELS.notify, note),
  onCommand(listener) {
    listeners.add(listener);
    for (const command of early.splice(0)) listener(command);
    return () => void listeners.delete(listener);
  },
};

contextBridge.exposeInMainWorld('junior', desktop);
