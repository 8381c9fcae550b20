/** Electron's main process. It holds only what is native; the engine and the page are those of `junior web`. */
import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { app, dialog, Menu, type MenuItemConstructorOptions } from 'electron';
import type { DesktopCommand } from '../protocol/desktop.ts';
import { type Engine, startEngine } from './engine.ts';
import { offerNative } from './native.ts';
import { type AppWindow, appWindow } from './window.ts';

function folderArgument(): string | undefined {
  // Unpackaged, the first argument is the app's own path.
  const folder = process.argv.slice(1).filter((word) => !word.startsWith('-'))[process.defaultApp ? 1 : 0];
  return folder && resolve(folder);
}

function buildMenu(run: (command: DesktopCommand) => void): Menu {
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

function run(window: AppWindow): void {
  Menu.setApplicationMenu(buildMenu(window.show));
  offerNative(window);
  const start = (): Engine =>
    startEngine({
      onReady: window.load,
      onFailure(why) {
        dialog.showErrorBox('Junior cannot run', why);
        app.exit(1);
      },
    });
  let engine: Engine | undefined = start();
  app.on('activate', () => window.show());
  app.on('window-all-closed', () => app.quit());
  app.on('before-quit', window.dismiss);
  app.on('will-quit', (event) => {
    event.preventDefault();
    void engine?.stop().then(() => {
      // Stopping takes seconds, and a launch in that time is handed to this instance.
      if (window.isWanted()) engine = start();
      else app.exit(0);
    });
    engine = undefined;
  });
}

// The lock is on `userData`, so this makes it one instance for each data folder.
if (process.env.JUNIOR_HOME) {
  const userData = resolve(process.env.JUNIOR_HOME, 'electron');
  mkdirSync(userData, { recursive: true });
  app.setPath('userData', userData);
}

// A second instance's `argv` reaches the first reordered, so the folder travels as data.
const launch = { folder: folderArgument() };
if (app.requestSingleInstanceLock(launch)) {
  const window = appWindow();
  const open = (folder: string | undefined): void =>
    window.show(folder ? { command: 'open-folder', folder } : undefined);
  open(launch.folder);
  app.on('second-instance', (_event, _argv, _cwd, data) => open((data as typeof launch | null)?.folder));
  app.on('open-file', (event, folder) => {
    event.preventDefault();
    open(folder);
  });
  if (process.platform === 'win32') app.setAppUserModelId(app.isPackaged ? 'dev.junior.app' : process.execPath);
  // Not awaited: Electron is not ready until this module has finished loading.
  void app.whenReady().then(() => run(window));
} else {
  app.quit();
}
