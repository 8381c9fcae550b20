import { Command } from 'cmdk';
import {
  Boxes,
  Check,
  FlaskConical,
  FolderPlus,
  Keyboard,
  type LucideIcon,
  MessageSquare,
  PanelRight,
  ScanSearch,
  Search,
  Settings,
  ShieldCheck,
  Square,
  SquarePen,
  SunMoon,
} from 'lucide-react';
import { Dialog } from 'radix-ui';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { call, useRequest } from '../../connection/index.ts';
import { useFocusReturn } from '../../kit/dialog.tsx';
import { attempt, MODIFIER, openDialog } from '../../kit/index.ts';
import { focusComposer } from '../../state/drafts.ts';
import { go, newChat, openChat, showPanel } from '../../state/navigation.ts';
import { useOpenChat } from '../../state/open-chat.ts';
import { panelTabs, togglePanel } from '../chat/side-panel.tsx';
import { useCurrentGrant } from '../grants/folder-menu.tsx';
import { useFolderName } from '../grants/folder-names.ts';
import { grantAndChat } from '../grants/grant-dialog.tsx';
import { askForReview } from '../review/review-dialog.tsx';
import { changeSettings, SETTINGS_PAGES } from '../settings/store.ts';
import './palette.css';

/** `key` is pressed with Ctrl or ⌘. */
type PaletteCommand = { label: string; icon: LucideIcon; key?: string; shift?: boolean; run(): void };

export const SCREEN_LINKS = [
  { screen: 'models', label: 'Models', icon: Boxes },
  { screen: 'evals', label: 'Evals', icon: FlaskConical },
  { screen: 'harness', label: 'Harness', icon: ShieldCheck },
  { screen: 'settings', label: 'Settings', icon: Settings },
] as const;

function chatCommands(chat: ChatView): PaletteCommand[] {
  const primary = document.querySelector<HTMLElement>('[data-dock-primary]');
  const stop = (): Promise<unknown> => attempt(call('task/stop', { chat: chat.id }));
  return [
    ...(primary
      ? [{ label: primary.dataset.dockPrimary ?? '', icon: Check, key: 'Enter', run: () => primary.click() }]
      : []),
    ...(chat.status === 'running' ? [{ label: 'Stop the task', icon: Square, key: '.', run: stop }] : []),
    { label: 'Write a message', icon: Keyboard, key: 'I', run: focusComposer },
    { label: 'Show or hide the side panel', icon: PanelRight, key: 'J', run: () => togglePanel(chat) },
    ...panelTabs(chat).map(({ value, label }) => ({
      label: `Show ${label}`,
      icon: PanelRight,
      run: () => showPanel(value),
    })),
  ];
}

/** What the palette lists and the shortcuts run, given the chat on screen and the current folder. */
export function commandsFor(chat: ChatView | null, folder?: string): PaletteCommand[] {
  return [
    ...(chat ? chatCommands(chat) : []),
    { label: 'New chat', icon: SquarePen, key: 'O', shift: true, run: () => newChat() },
    ...(folder
      ? [
          {
            label: 'Review changes: uncommitted, staged, a branch or a commit',
            icon: ScanSearch,
            run: () => askForReview(folder),
          },
        ]
      : []),
    { label: 'Grant a folder', icon: FolderPlus, run: () => grantAndChat() },
    {
      label: 'Search chats',
      icon: Search,
      key: 'F',
      shift: true,
      run: () => document.querySelector<HTMLElement>('.chat-search input')?.focus(),
    },
    ...SCREEN_LINKS.map(({ screen, label, icon }) => ({
      label: `Go to ${label}`,
      icon,
      key: screen === 'settings' ? ',' : undefined,
      run: () => go({ screen }),
    })),
    ...SETTINGS_PAGES.slice(1).map(({ value, label }) => ({
      label: `Settings: ${label}`,
      icon: Settings,
      run: () => go({ screen: 'settings', section: value }),
    })),
    ...(['light', 'dark', 'system'] as const).map((theme) => ({
      label: `Theme: ${theme}`,
      icon: SunMoon,
      run: () => changeSettings(() => ({ theme })),
    })),
  ];
}

const SHOWN_CHATS = 8;

export function openPalette(): void {
  if (!document.querySelector('[role=dialog]')) openDialog((close) => <Palette close={close} />);
}

function Palette({ close }: { close(): void }): ReactNode {
  const [query, setQuery] = useState('');
  const folderName = useFolderName();
  const returnFocus = useFocusReturn();
  const words = query.toLowerCase().split(/\s+/);
  const matches = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const chat = useOpenChat(({ view }) => view);
  const grant = useCurrentGrant();
  const commands = commandsFor(chat, (chat ? chat.grant : grant)?.folder).filter(({ label }) => matches(label));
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
        <Dialog.Content
          className="dialog framed-large palette"
          aria-describedby={undefined}
          onCloseAutoFocus={returnFocus}
        >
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
                  {grant && <span className="small muted">{folderName(grant.folder)}</span>}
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
