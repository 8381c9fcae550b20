import './palette.css';
import { Command } from 'cmdk';
import { MessageSquare } from 'lucide-react';
import { Dialog } from 'radix-ui';
import { type ReactNode, useState } from 'react';
import { useRequest } from '../../connection/index.ts';
import { useFocusReturn } from '../../kit/dialog.tsx';
import { baseName, MODIFIER, openDialog } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';
import { useOpenChat } from '../../state/open-chat.ts';
import { commandsFor } from './commands.ts';

const SHOWN_CHATS = 8;

export function openPalette(): void {
  if (!document.querySelector('[role=dialog]')) openDialog((close) => <Palette close={close} />);
}

function Palette({ close }: { close(): void }): ReactNode {
  const [query, setQuery] = useState('');
  const returnFocus = useFocusReturn();
  const words = query.toLowerCase().split(/\s+/);
  const matches = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const commands = commandsFor(useOpenChat(({ view }) => view)).filter(({ label }) => matches(label));
  const chats = (useRequest('chat/list', {}).data ?? []).filter(({ title }) => matches(title)).slice(0, SHOWN_CHATS);
  // The dialog holds the focus until it has closed, and a command may want to move it.
  const choose = (run: () => void) => (): void => {
    close();
    setTimeout(run);
  };
  return (
    <Dialog.Root open onOpenChange={close}>
      <Dialog.Portal>
        <Dialog.Overlay className="dialog-overlay" />
        <Dialog.Content className="dialog palette" aria-describedby={undefined} onCloseAutoFocus={returnFocus}>
          <Dialog.Title className="visually-hidden">Command palette</Dialog.Title>
          <Command label="Command or chat" loop shouldFilter={false} vimBindings={false}>
            <Command.Input placeholder="Type a command, or a chat’s title" value={query} onValueChange={setQuery} />
            <Command.List>
              {commands.map(({ label, icon: Icon, key, shift, run }) => (
                <Command.Item key={label} value={label} className="menu-item" onSelect={choose(run)}>
                  <Icon />
                  <span className="grow">{label}</span>
                  {key && <kbd className="muted">{[MODIFIER, shift && 'Shift', key].filter(Boolean).join(' ')}</kbd>}
                </Command.Item>
              ))}
              {chats.map(({ id, title, grant }) => (
                <Command.Item key={id} value={id} className="menu-item" onSelect={choose(() => openChat(id))}>
                  <MessageSquare />
                  <span className="grow truncate">{title}</span>
                  {grant && <span className="small muted">{baseName(grant.folder)}</span>}
                </Command.Item>
              ))}
            </Command.List>
            <Command.Empty className="muted">Nothing matches.</Command.Empty>
          </Command>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
