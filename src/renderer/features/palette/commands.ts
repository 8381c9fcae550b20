import {
  Boxes,
  Check,
  FlaskConical,
  FolderPlus,
  Keyboard,
  type LucideIcon,
  PanelRight,
  Search,
  Settings,
  ShieldCheck,
  Square,
  SquarePen,
  SunMoon,
} from 'lucide-react';
import type { ChatView } from '../../../protocol/chats.ts';
import { call } from '../../connection/index.ts';
import { attempt } from '../../kit/index.ts';
import { focusComposer } from '../../state/drafts.ts';
import { go, newChat, showPanel } from '../../state/navigation.ts';
import { panelTabs, togglePanel } from '../chat/side-panel.tsx';
import { grantAndChat } from '../grants/grant-dialog.tsx';
import { changeSettings, SETTINGS_PAGES } from '../settings/store.ts';

/** `key` is pressed with Ctrl or ⌘. */
export type Command = { label: string; icon: LucideIcon; key?: string; shift?: boolean; run(): void };

export const SCREEN_LINKS = [
  { screen: 'models', label: 'Models', icon: Boxes },
  { screen: 'evals', label: 'Evals', icon: FlaskConical },
  { screen: 'harness', label: 'Harness', icon: ShieldCheck },
  { screen: 'settings', label: 'Settings', icon: Settings },
] as const;

function chatCommands(chat: ChatView): Command[] {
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

/** What the palette lists and the shortcuts run, given the chat on screen. */
export function commandsFor(chat: ChatView | null): Command[] {
  return [
    ...(chat ? chatCommands(chat) : []),
    { label: 'New chat', icon: SquarePen, key: 'O', shift: true, run: () => newChat() },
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
