/** What the preload offers the window as `window.junior`. It is absent in a browser. */
export type Desktop = {
  /** The native folder dialog; null when it is cancelled. */
  chooseFolder(): Promise<string | null>;
  /** A system notification. Clicking it raises the window and opens the chat. */
  notify(note: { chat: string; title: string; body: string }): void;
  /** Hears the menu and clicked notifications. Returns a function that stops listening. */
  onCommand(listener: (command: DesktopCommand) => void): () => void;
};

export type DesktopCommand =
  | { command: 'new-chat' | 'grant-folder' | 'settings' | 'palette' }
  | { command: 'open-chat'; chat: string }
  | { command: 'open-folder'; folder: string };

/** The channels between Electron's main process and the preload. */
export const CHANNELS = { chooseFolder: 'folder/choose', notify: 'note/show', command: 'command/run' } as const;

/** What the engine's process tells Electron's main process, once. The only message the other way is `stop`. */
export type EngineReport = { url: string } | { failure: string };
