import type { DesktopCommand } from '../../protocol/desktop.ts';
import { desktop } from '../connection/index.ts';
import { grantAndChat } from '../features/grants/grant-dialog.tsx';
import { commandsFor, openPalette } from '../features/palette/palette.tsx';
import { go, newChat, openChat } from '../state/navigation.ts';
import { useOpenChat } from '../state/open-chat.ts';

const PUNCTUATION: Record<string, string> = { Comma: ',', Period: '.' };

/** The key's name. A layout with no Latin letters, such as Russian, goes by the key's place instead. */
function keyOf({ key, code }: KeyboardEvent): string {
  if (/^[ -~]+$/.test(key)) return key.length === 1 ? key.toUpperCase() : key;
  return PUNCTUATION[code] ?? code.replace('Key', '');
}

function onKeyDown(event: KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || event.repeat || event.defaultPrevented) return;
  if (document.querySelector('[role=dialog]')) return;
  const key = keyOf(event);
  // Someone who is typing a reason to refuse does not mean to approve.
  if (key === 'Enter' && event.target instanceof HTMLInputElement) return;
  const commands = [{ key: 'K', shift: false, run: openPalette }, ...commandsFor(useOpenChat.getState().view)];
  const command = commands.find((known) => known.key === key && (known.shift ?? false) === event.shiftKey);
  if (!command) return;
  event.preventDefault();
  command.run();
}

function runDesktopCommand(request: DesktopCommand): void {
  const actions = {
    'new-chat': () => newChat(),
    'grant-folder': () => grantAndChat(),
    settings: () => go({ screen: 'settings' }),
    palette: openPalette,
  };
  if (request.command === 'open-chat') openChat(request.chat);
  else if (request.command === 'open-folder') void grantAndChat(request.folder);
  else actions[request.command]();
}

/** Listens to all that drives the window besides its own controls: shortcuts, the desktop's menu, and the address. */
export function listenOutside(): void {
  addEventListener('keydown', onKeyDown);
  // A file dropped beside the composer would replace the page.
  for (const type of ['dragover', 'drop'] as const) {
    addEventListener(type, (event) => event.dataTransfer?.types.includes('Files') && event.preventDefault());
  }
  desktop?.onCommand(runDesktopCommand);

  const address = new URL(location.href);
  const folder = address.searchParams.get('folder');
  if (!folder) return;
  address.searchParams.delete('folder');
  history.replaceState(null, '', address);
  void grantAndChat(folder);
}
