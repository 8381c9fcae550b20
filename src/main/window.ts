import { join } from 'node:path';
import { app, BrowserWindow, Menu, nativeTheme, shell } from 'electron';
import { CHANNELS, type DesktopCommand } from '../protocol/desktop.ts';
import { isWebAddress } from '../protocol/web-address.ts';

export type AppWindow = {
  /** Shows the engine's page. */
  load(url: string): void;
  /** Raises the window and hands it the command, at once or when there is a page. */
  show(command?: DesktopCommand): void;
  /** Marks the app in the dock or taskbar. */
  askForAttention(): void;
  /** Lets the window close for good, because the app is quitting. */
  dismiss(): void;
  /** False from `dismiss` until the next `show`. */
  isWanted(): boolean;
  /** Whether a URL is the engine's own. */
  isOwn(url: string | undefined): boolean;
};

function openOutside(url: string): void {
  // A link may be the model's.
  if (isWebAddress(url)) shell.openExternal(url).catch(console.error);
}

function createWindow(isOwn: AppWindow['isOwn']): BrowserWindow {
  const window = new BrowserWindow({
    title: 'Junior',
    width: 1440,
    height: 900,
    minWidth: 720,
    minHeight: 480,
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#17181c' : '#ffffff',
    autoHideMenuBar: true,
    webPreferences: {
      preload: join(import.meta.dirname, '../preload/index.cjs'),
      contextIsolation: true,
      sandbox: true,
      nodeIntegration: false,
      spellcheck: false,
    },
  });
  const page = window.webContents;
  page.setWindowOpenHandler(({ url }) => {
    if (!isOwn(url)) openOutside(url);
    return { action: 'deny' };
  });
  page.on('will-navigate', (event) => {
    if (!isOwn(event.url)) event.preventDefault();
  });
  page.on('will-redirect', (event) => {
    if (!isOwn(event.url)) event.preventDefault();
  });
  page.on('context-menu', (_event, { isEditable, selectionText }) => {
    if (isEditable) Menu.buildFromTemplate([{ role: 'cut' }, { role: 'copy' }, { role: 'paste' }]).popup({ window });
    else if (selectionText) Menu.buildFromTemplate([{ role: 'copy' }]).popup({ window });
  });
  page.on('render-process-gone', (_event, { reason }) => {
    if (reason === 'crashed' || reason === 'oom' || reason === 'killed')
      setImmediate(() => page.isDestroyed() || page.reload());
  });
  window.on('focus', () => window.flashFrame(false));
  return window;
}

export function appWindow(): AppWindow {
  let address: string | undefined;
  let window: BrowserWindow | undefined;
  let loaded = false;
  let wanted = true;
  const waiting: DesktopCommand[] = [];

  const isOwn = (url: string | undefined): boolean =>
    address !== undefined && URL.parse(url ?? '')?.origin === new URL(address).origin;

  function deliver(): void {
    if (loaded) for (const command of waiting.splice(0)) window?.webContents.send(CHANNELS.command, command);
  }

  function open(url: string): void {
    if (!window) {
      window = createWindow(isOwn);
      window.on('close', (event) => {
        // On macOS the app outlives its window. The page must too, since it is what says that a task needs the user.
        if (process.platform !== 'darwin' || !wanted) return;
        event.preventDefault();
        // A hidden full-screen window would leave its screen black.
        if (window?.isFullScreen()) app.hide();
        else window?.hide();
      });
      window.on('closed', () => {
        window = undefined;
      });
      window.webContents.on('did-finish-load', () => {
        loaded = true;
        deliver();
      });
    }
    loaded = false;
    // It fails when the engine stops meanwhile, and the restart loads the page again.
    window.loadURL(url).catch(console.error);
  }

  return {
    isOwn,
    load(url) {
      address = url;
      open(url);
    },
    show(command) {
      wanted = true;
      if (command) waiting.push(command);
      if (window?.isMinimized()) window.restore();
      window?.show();
      deliver();
    },
    askForAttention() {
      if (app.dock) app.dock.bounce();
      else window?.flashFrame(true);
    },
    dismiss() {
      wanted = false;
      loaded = false;
    },
    isWanted: () => wanted,
  };
}
