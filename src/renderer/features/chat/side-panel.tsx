import { Maximize2, Minimize2 } from 'lucide-react';
import { lazy, type ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { Guarded } from '../../kit/boundary.tsx';
import { IconButton, Tabs } from '../../kit/index.ts';
import { type PanelTab, showPanel, useNavigation } from '../../state/navigation.ts';
import { ChangesTab } from '../changes/changes-tab.tsx';
import { ContextTab } from '../context/context-tab.tsx';

const CONTENT = {
  changes: ChangesTab,
  checks: lazy(() => import('../harness/checks-tab.tsx')),
  trace: lazy(() => import('../trace/trace-tab.tsx')),
  context: ContextTab,
};

const TABS: { value: PanelTab; label: string; needsFolder?: boolean }[] = [
  { value: 'changes', label: 'Changes', needsFolder: true },
  { value: 'checks', label: 'Checks', needsFolder: true },
  { value: 'trace', label: 'Trace' },
  { value: 'context', label: 'Context' },
];

export function panelTabs(chat: ChatView): typeof TABS {
  return TABS.filter(({ needsFolder }) => !needsFolder || chat.grant !== null);
}

/** The chosen tab, if this chat has it. */
export function shownTab(chosen: PanelTab | null, chat: ChatView): PanelTab | null {
  return panelTabs(chat).some(({ value }) => value === chosen) ? chosen : null;
}

export function togglePanel(chat: ChatView): void {
  showPanel(shownTab(useNavigation.getState().panel, chat) ? null : (panelTabs(chat)[0]?.value ?? null));
}

export function SidePanel({ tab, chat }: { tab: PanelTab; chat: ChatView }): ReactNode {
  const wide = useNavigation(({ widePanel }) => widePanel);
  const Content = CONTENT[tab];
  const widen = (
    <IconButton
      icon={wide ? Minimize2 : Maximize2}
      label={wide ? 'Narrow the panel' : 'Widen the panel'}
      onClick={() => useNavigation.setState({ widePanel: !wide })}
    />
  );
  return (
    <section className="side-panel" aria-label="Side panel" data-wide={wide}>
      <Tabs label="Side panel" value={tab} tabs={panelTabs(chat)} onChange={showPanel} after={widen}>
        <Guarded>
          <Content chat={chat} />
        </Guarded>
      </Tabs>
    </section>
  );
}
