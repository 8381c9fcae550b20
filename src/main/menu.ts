import { Menu, type MenuItemConstructorOptions } from 'electron';
import type { DesktopCommand } from '../protocol/desktop.ts';

export function buildMenu(run: (command: DesktopCommand) => void): Menu {
  const mac = process.platform === 'darwin';
  const appMenu: MenuItemConstructorOptions[] = mac ? [{ role: 'appMenu' }] : [];
  return Menu.buildFromTemplate([
    ...appMenu,
    {
      label: 'File',
      submenu: [
        { label: 'New Chat', accelerator: 'CmdOrCtrl+N', click: () => run({ command: 'new-chat' }) },
        { label: 'Grant a Folder…', accelerator: 'CmdOrCtrl+O', click: () => run({ command: 'grant-folder' }) },
        { label: 'Command Palette…', accelerator: 'CmdOrCtrl+K', click: () => run({ command: 'palette' }) },
        { label: 'Settings…', accelerator: 'CmdOrCtrl+,', click: () => run({ command: 'settings' }) },
        { type: 'separator' },
        { role: mac ? 'close' : 'quit' },
      ],
    },
    { role: 'editMenu' },
    { role: 'viewMenu' },
    { role: 'windowMenu' },
  ]);
}
