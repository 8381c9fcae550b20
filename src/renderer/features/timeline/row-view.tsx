import {
  BookOpen,
  ChevronRight,
  Circle,
  CircleCheck,
  CircleDot,
  CirclePause,
  CircleX,
  FileDiff,
  Folder,
  Info,
  Layers,
  type LucideIcon,
  Paperclip,
  Pencil,
  PlugZap,
  Repeat,
  ScanSearch,
  Target,
  Undo2,
  Webhook,
  Wrench,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { type GoalRun, goalLine, isFailing } from '../../../protocol/results.ts';
import type { Note, Row, StepView } from '../../../protocol/timeline.ts';
import { Badge, DiffStat, Disclosure, formatTime, IconButton, Log, Pictures, plural } from '../../kit/index.ts';
import { addToDraft, focusComposer } from '../../state/drafts.ts';
import { AttemptsRow } from '../attempts/attempts-row.tsx';
import { CheckRuns } from '../harness/check-runs.tsx';
import { useCheckpoint } from '../rewind/checkpoints.ts';
import { RewoundRow } from '../rewind/rewound-row.tsx';
import { CheckpointMenu, MessageActions } from '../rewind/row-actions.tsx';
import { LooksRow, ToolRow } from './tool-row.tsx';
import { WordsRow } from './words-row.tsx';

const NOTE_ICONS: Record<Note['about'], LucideIcon> = {
  folder: Folder,
  model: PlugZap,
  repair: Wrench,
  nudge: Repeat,
  pause: CirclePause,
  context: Layers,
  goal: Target,
  guide: BookOpen,
  hook: Webhook,
  review: ScanSearch,
  files: FileDiff,
  notice: Info,
};

type RowProps = { chat: ChatView; row: Row; open: boolean; onToggle(): void };

export function RowView(props: RowProps): ReactNode {
  const { chat, row } = props;
  const checkpoint = (row.kind === 'request' || row.kind === 'step') && row.event;
  return (
    <div className="timeline-row" data-kind={row.kind}>
      <div className="timeline-gutter">{checkpoint && <CheckpointMenu chat={chat} event={checkpoint} />}</div>
      <div className="timeline-body" data-within={row.within !== undefined}>
        <RowBody {...props} />
      </div>
    </div>
  );
}

function RowBody({ chat, row, open, onToggle }: RowProps): ReactNode {
  switch (row.kind) {
    case 'request':
      return <Request chat={chat} event={row.event} />;
    case 'feedback':
      return (
        <div className="message">
          <div className="stack tight grow">
            <MessageText text={row.text} />
            <Pictures name="Your image" images={row.images} />
          </div>
        </div>
      );
    case 'unsent':
      return <Unsent chat={chat} text={row.text} />;
    case 'step':
      return <StepRow index={row.event.index} checkpoint={row.id} step={row} open={open} onToggle={onToggle} />;
    case 'stream':
    case 'text':
    case 'finish':
      return <WordsRow chat={chat} row={row} />;
    case 'looks':
      return <LooksRow items={row.items} />;
    case 'tool':
      return <ToolRow chat={chat} tool={row.tool} />;
    case 'plan':
      return (
        <Disclosure summary={`Proposed a plan of ${plural(row.steps.length, 'step')}`}>
          <p className="fold verbatim muted">{row.steps.map((step, index) => `${index + 1}. ${step}`).join('\n')}</p>
        </Disclosure>
      );
    case 'checks':
      return <CheckRuns runs={row.runs} />;
    case 'goal':
      return <GoalLine run={row.run} />;
    case 'attempts':
      return <AttemptsRow chat={chat} round={row} />;
    case 'note':
      return <NoteLine note={row.note} />;
    case 'rewound':
      return <RewoundRow chat={chat} event={row.event} />;
  }
}

const LONG_MESSAGE = 8_000;
const SHOWN_OF_LONG = 600;

/** The user's words. A pasted log is folded, or it would bury the chat. */
export function MessageText({ text, at }: { text: string; at?: number }): ReactNode {
  const long = text.length > LONG_MESSAGE;
  return (
    <div className="stack tight grow">
      <p className="verbatim" title={at === undefined ? undefined : formatTime(at)}>
        {long ? `${text.slice(0, SHOWN_OF_LONG).toWellFormed()}…` : text}
      </p>
      {long && (
        <Disclosure summary={`All ${plural(text.length, 'character')}`}>
          <Log label="The whole message" text={text} />
        </Disclosure>
      )}
    </div>
  );
}

function Unsent({ chat, text }: { chat: ChatView; text: string }): ReactNode {
  function edit(): void {
    addToDraft(chat.id, text);
    focusComposer();
  }
  return (
    <div className="message queued">
      <MessageText text={text} />
      <Badge tone="warn">not sent</Badge>
      <IconButton small icon={Pencil} label="Put it in the message box" onClick={edit} />
    </div>
  );
}

function Request({ chat, event }: { chat: ChatView; event: EventOf<'task.started'> }): ReactNode {
  return (
    <div className="message">
      <div className="stack tight grow">
        {event.text && <MessageText text={event.command ?? event.text} at={event.at} />}
        {event.command && !event.compact && (
          <Disclosure summary="What the model was asked">
            <Log label="The command’s text" text={event.text} />
          </Disclosure>
        )}
        {event.attachments.map(({ name, text, image }) =>
          image ? (
            <Pictures key={name} name={name} images={[image]} />
          ) : (
            <Disclosure
              key={name}
              summary={
                <>
                  <Paperclip />
                  <span className="truncate">{name}</span>
                </>
              }
            >
              <Log label={name} text={text} />
            </Disclosure>
          ),
        )}
      </div>
      <div className="message-actions">
        <MessageActions chat={chat} event={event} />
      </div>
    </div>
  );
}

function GoalLine({ run }: { run: GoalRun }): ReactNode {
  const isBefore = run.when === 'before';
  const tone = run.status === 'unable' ? 'warn' : isFailing(run) && !isBefore ? 'bad' : undefined;
  const detail = run.runs
    .map(({ summary }) => summary)
    .join('\n')
    .trim();
  return <NoteLine note={{ about: 'goal', text: goalLine(run), detail, tone }} />;
}

function NoteLine({ note: { about, text, detail, tone } }: { note: Note }): ReactNode {
  const Icon = NOTE_ICONS[about];
  const line = (
    <span className={`note ${tone ?? 'muted'}`}>
      <Icon />
      {text}
    </span>
  );
  if (!detail) return line;
  return (
    <Disclosure summary={line} defaultOpen={tone !== undefined && about === 'hook'}>
      <Log label={text} text={detail} />
    </Disclosure>
  );
}

const STEP_ICONS = {
  todo: <Circle className="muted" role="img" aria-label="To do" />,
  running: <CircleDot className="accent" role="img" aria-label="Started" />,
  done: <CircleCheck className="good" role="img" aria-label="Done" />,
  undone: <Undo2 className="muted" role="img" aria-label="Undone" />,
  failing: <CircleX className="bad" role="img" aria-label="Failing" />,
};

type StepProps = { index: number; checkpoint?: number; step: StepView; open?: boolean; onToggle?(): void };

export function StepRow({ index, checkpoint, step, open, onToggle }: StepProps): ReactNode {
  const known = useCheckpoint('step', checkpoint);
  const undone = known?.id === checkpoint && known?.undone;
  const heading = (
    <>
      {STEP_ICONS[undone ? 'undone' : step.status]}
      <span className="muted">{index + 1}</span>
      <span className={open ? 'grow' : 'grow truncate'}>{step.text || `Step ${index + 1}`}</span>
      {!undone && <DiffStat {...step} />}
    </>
  );
  if (!onToggle) return <p className="step muted">{heading}</p>;
  return (
    <button type="button" className="step" aria-expanded={open} onClick={onToggle}>
      {heading}
      <ChevronRight className="step-chevron muted" />
    </button>
  );
}
