import './timeline.css';
import { ArrowDown, MessageSquare } from 'lucide-react';
import { type ReactNode, useEffect, useMemo, useReducer, useState } from 'react';
import { type ListProps, Virtuoso } from 'react-virtuoso';
import type { ChatView } from '../../../protocol/chats.ts';
import type { ChatEvent } from '../../../protocol/events.ts';
import { attempt, Badge, Button, Empty } from '../../kit/index.ts';
import { loadEarlier, useActivity } from '../chat/open-chat.ts';
import { stepsToCome, visibleRows } from './folding.ts';
import { LiveRow } from './live-row.tsx';
import { RowView } from './row-view.tsx';
import { type Row, type Step, timelineRows } from './rows.ts';
import { StepRow } from './step-row.tsx';
import { useFollowing } from './use-following.ts';

type Context = { chat: ChatView; more: boolean; step: Step | undefined; onPlaced(): void };

/** After one of these the user wants to see what follows, wherever they had scrolled to. */
const USERS_MOVES = ['task.started', 'approval.decided', 'message.queued', 'task.resumed', 'chat.rewound'];

const earlier = (): Promise<unknown> => attempt(loadEarlier());

function Header({ context }: { context: Context }): ReactNode {
  return (
    <div className="timeline-head">
      {context.more && (
        <Button small variant="ghost" onClick={earlier}>
          Show earlier
        </Button>
      )}
    </div>
  );
}

function Footer({ context: { chat, step: inHand } }: { context: Context }): ReactNode {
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

/** The list is hidden until it has found its end, and it never finds that while its last row grows. */
function List({ context: { onPlaced }, ...props }: ListProps & { context: Context }): ReactNode {
  const placed = props.style?.visibility !== 'hidden';
  useEffect(() => {
    if (placed) onPlaced();
  }, [placed, onPlaced]);
  return <div {...props} />;
}

const COMPONENTS = { Header, Footer, List };

/** The list keeps its place when an earlier page arrives if its first index falls by the number of rows gained. */
function useFirstIndex(pages: number, rows: Row[]): number {
  const [seen, setSeen] = useState({ pages, count: rows.length, first: 10_000_000 });
  if (seen.pages === pages && seen.count === rows.length) return seen.first;
  const first = pages > seen.pages ? seen.first - (rows.length - seen.count) : seen.first;
  setSeen({ pages, count: rows.length, first });
  return first;
}

export function Timeline({ chat, events, seams }: { chat: ChatView; events: ChatEvent[]; seams: number[] }): ReactNode {
  const [toggled, setToggled] = useState<Record<number, boolean>>({});
  const [atEnd, setAtEnd] = useState(true);
  const [placed, onPlaced] = useReducer(() => true, false);
  const streaming = useActivity(({ activity }) => placed && Boolean(activity?.text));
  const all = useMemo(() => timelineRows(events, streaming), [events, streaming]);
  const rows = useMemo(() => visibleRows(all, chat, { toggled, seams }), [all, chat, toggled, seams]);
  const firstIndex = useFirstIndex(seams.length, rows);
  const { scrollerRef, keepUp, follow } = useFollowing();

  const [opened] = useState(events.at(-1)?.id ?? 0);
  const move = events.findLast(({ id, type }) => id > opened && USERS_MOVES.includes(type));
  useEffect(() => {
    if (move) follow();
  }, [move, follow]);

  const more = events[0]?.parent != null;
  const last = rows.at(-1);
  if (!last && !more) {
    return (
      <div className="timeline">
        <Empty icon={MessageSquare} title="Nothing here yet">
          Ask a question, or describe a change.
        </Empty>
      </div>
    );
  }
  return (
    <section className="timeline" aria-label="Timeline">
      <Virtuoso
        data={rows}
        context={{ chat, more, onPlaced, step: last?.kind === 'step' ? last.step : last?.within }}
        components={COMPONENTS}
        firstItemIndex={firstIndex}
        initialTopMostItemIndex={{ index: 'LAST', align: 'end' }}
        increaseViewportBy={600}
        computeItemKey={(_, row) => row.key}
        itemContent={(_, row) => (
          <RowView chat={chat} row={row} onToggle={(step, open) => setToggled({ ...toggled, [step]: open })} />
        )}
        scrollerRef={scrollerRef}
        startReached={earlier}
        totalListHeightChanged={keepUp}
        atBottomThreshold={240}
        atBottomStateChange={setAtEnd}
      />
      {!atEnd && (
        <Button small className="timeline-jump" icon={ArrowDown} onClick={follow}>
          Latest
        </Button>
      )}
    </section>
  );
}
