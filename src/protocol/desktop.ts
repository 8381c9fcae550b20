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
