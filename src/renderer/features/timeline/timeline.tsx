import './timeline.css';
import { MessageSquare } from 'lucide-react';
import { type ReactNode, useCallback, useMemo, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { ChatEvent } from '../../../protocol/events.ts';
import { attempt, Badge, Empty } from '../../kit/index.ts';
import { loadEarlier, useActivity } from '../chat/open-chat.ts';
import { stepsToCome, visibleRows } from './folding.ts';
import { FollowingList } from './following-list.tsx';
import { LiveRow } from './live-row.tsx';
import { RowView } from './row-view.tsx';
import { type Step, timelineRows } from './rows.ts';
import { StepRow } from './step-row.tsx';

/** After one of these the user wants to see what follows, wherever they had scrolled to. */
const USERS_MOVES = ['task.started', 'approval.decided', 'message.queued', 'task.resumed', 'chat.rewound'];

function Foot({ chat, inHand }: { chat: ChatView; inHand: Step | undefined }): ReactNode {
  return (
    <div className="timeline-row timeline-foot">
      <div className="timeline-gutter" />
      <div className="grow">
        {chat.status === 'running' && (
          <div className="timeline-body" data-within={inHand !== undefined}>
            <LiveRow />
          </div>
        )}
        {chat.queued.length > 0 && (
          <div className="message queued">
            <p className="verbatim grow">{chat.queued.join('\n\n')}</p>
            <Badge tone="accent">queued</Badge>
          </div>
        )}
        {stepsToCome(chat, inHand?.index ?? -1).map((step) => (
          <StepRow key={step.index} step={step} />
        ))}
      </div>
    </div>
  );
}

export function Timeline({ chat, events, seams }: { chat: ChatView; events: ChatEvent[]; seams: number[] }): ReactNode {
  const [toggled, setToggled] = useState<Record<number, boolean>>({});
  const streaming = useActivity(({ activity }) => Boolean(activity?.text));
  const before = events[0]?.parent ?? null;
  const all = useMemo(() => timelineRows(events, streaming), [events, streaming]);
  const rows = useMemo(
    // The first row may begin on the page before. It would change when that page came, and the list would lose its place.
    () => visibleRows(all, chat, { toggled, seams }).slice(before === null ? 0 : 1),
    [all, chat, toggled, seams, before],
  );
  const onEarlier = useMemo(() => (before === null ? undefined : () => attempt(loadEarlier())), [before]);
  const draw = useCallback(
    (index: number) =>
      rows[index] && (
        <RowView chat={chat} row={rows[index]} onToggle={(step, open) => setToggled({ ...toggled, [step]: open })} />
      ),
    [chat, rows, toggled],
  );

  const [opened] = useState(events.at(-1)?.id ?? 0);
  const move = events.findLast(({ id, type }) => id > opened && USERS_MOVES.includes(type));
  const last = rows.at(-1);
  if (!last && !onEarlier) {
    return (
      <div className="timeline">
        <Empty icon={MessageSquare} title="Nothing here yet">
          Ask a question, or describe a change.
        </Empty>
      </div>
    );
  }
  const foot = <Foot chat={chat} inHand={last?.kind === 'step' ? last.step : last?.within} />;
  return (
    <section className="timeline" aria-label="Timeline">
      <FollowingList rows={rows} draw={draw} foot={foot} move={move} onEarlier={onEarlier} />
    </section>
  );
}
