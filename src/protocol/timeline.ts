/** What `view/` folds a chat's events into. */

import type { CheckRun, Finding } from './checks.ts';
import type { EventOf } from './events.ts';
import type { FileChange } from './files.ts';
import type { Image } from './images.ts';
import type { Attempt, AttemptForm, GoalRun } from './results.ts';
import type { Call, Intent } from './tools.ts';

/** A call in words: the verb as asked for and as done, and what it applies to. */
export type CallWords = { asked: string; done: string; subject: string };

export type ToolUse = {
  call: Call;
  words: CallWords;
  intent?: Intent;
  end?: EventOf<'tool.finished'>;
  changes: FileChange[];
  checks: CheckRun[];
};

export type Thought = { id: number; reasoning: string };

export type StepView = {
  text: string;
  status: 'todo' | 'running' | 'done' | 'failing';
  added: number;
  removed: number;
};

/** The first try has no `form`, and no `child`. An attempt that is running has no `end`. */
export type AttemptView = { number: number; form?: AttemptForm; child?: string; began: number; end?: Attempt };

/** `round` and `from` are the times at which it and its step began. */
export type RoundView = {
  round: number;
  from: number;
  count: number;
  attempts: AttemptView[];
  running: boolean;
};

/** A quiet line about something that Junior did. `detail` is one click away. */
export type Note = {
  about:
    | 'folder'
    | 'model'
    | 'repair'
    | 'nudge'
    | 'pause'
    | 'context'
    | 'goal'
    | 'guide'
    | 'hook'
    | 'review'
    | 'files'
    | 'notice';
  text: string;
  detail?: string;
  tone?: 'warn' | 'bad';
};

export type RowBody =
  | { kind: 'request'; event: EventOf<'task.started'> }
  | { kind: 'feedback'; text: string; images?: Image[] }
  /** A queued message that never reached the model. */
  | { kind: 'unsent'; text: string }
  | ({ kind: 'step'; event: EventOf<'step.started'> } & StepView)
  | { kind: 'text'; text: string }
  /** The reply that is being written. */
  | { kind: 'stream' }
  /** Reads and reasoning, which fold to one line. */
  | { kind: 'looks'; items: (ToolUse | Thought)[] }
  | { kind: 'tool'; tool: ToolUse }
  | { kind: 'plan'; steps: string[] }
  | { kind: 'checks'; runs: CheckRun[] }
  | { kind: 'goal'; run: GoalRun }
  | ({ kind: 'attempts' } & RoundView)
  | { kind: 'note'; note: Note }
  | { kind: 'rewound'; event: EventOf<'chat.rewound'> }
  /** With no plan the task is the step, which began at the time `from`. */
  | { kind: 'finish'; event: EventOf<'task.finished'>; from?: number };

/** `id` is the event that added the row, and `within` the one that started the step that it stands under. */
export type Row = RowBody & { key: string; id: number; within?: number };
export type RowOf<Kind extends Row['kind']> = Extract<Row, { kind: Kind }>;

export type Timeline = {
  rows: Row[];
  /** The row for the reply that is awaited, to be drawn once it has text. */
  stream: Row | null;
  /** The call that approval was last asked for. */
  askedCall: CallWords | null;
  /** Whether the end of the last task can be taken back. */
  reopenable: boolean;
};

/** `sent`: it went back for a fix. `fileChanged`: Junior has changed its file since it was found or last sent. */
export type FindingView = Finding & { state: 'open' | 'sent' | 'dismissed'; fileChanged: boolean };

/** Where a chat's checks stand. */
export type ChecksView = {
  /** `ofEarlierTask`: a later task ran checks, but not this one. */
  runs: { run: CheckRun; ofEarlierTask: boolean }[];
  /** Failed runs that a later run has replaced. */
  earlier: { id: number; run: CheckRun }[];
  changedFiles: boolean;
};
