import type { AccessQuestion, Approval, Decision } from '../protocol/approvals.ts';
import type { CheckRun } from '../protocol/checks.ts';
import type { EventOf, Pause, Setup } from '../protocol/events.ts';
import type { Commit, FileChange, Grant, LineCounts } from '../protocol/files.ts';
import type { Guide } from '../protocol/hooks.ts';
import type { Image } from '../protocol/images.ts';
import type { Failure, ModelSetup, Reply, Timing, Usage } from '../protocol/model.ts';
import { type Goal, type GoalRun, isFailing } from '../protocol/results.ts';
import { Limits } from '../protocol/settings.ts';
import type { Call, JsonObject, ToolTraits } from '../protocol/tools.ts';
import type { Message } from './messages.ts';
import { NO_PROGRESS, type Progress } from './progress.ts';

export type Node =
  | 'brief'
  | 'compact'
  | 'model'
  | 'next-step'
  | 'check-step'
  | 'attempts'
  | 'review-step'
  | 'check-task'
  | 'review'
  | 'answer'
  | 'report'
  | 'finish';

/** What the model is asked for when it is its turn. A reader works toward a report, and a reporter must give it now. */
export type Role = 'planner' | 'executor' | 'finalizer' | 'reader' | 'reporter';

/** Where the task is in the graph. */
export type Position = { node: Node; role: Role; step: number };

export type Step = {
  text: string;
  summary?: string;
  failing?: boolean;
  changes: FileChange[];
  /** The net of `changes`, from the step's end until it changes more. */
  lines?: LineCounts;
};

/** What the limits count. A resume starts it afresh. */
export type Tally = {
  stepCalls: number;
  taskCalls: number;
  tokens: number;
  compactedForBudget: boolean;
  /** Replies in a row that had a fault, or an invalid call. */
  faults: number;
  badReplies: number;
  /** Requests in a row that failed. */
  failures: number;
  progress: Progress;
};

export const NO_TALLY: Tally = {
  stepCalls: 0,
  taskCalls: 0,
  tokens: 0,
  compactedForBudget: false,
  faults: 0,
  badReplies: 0,
  failures: 0,
  progress: NO_PROGRESS,
};

export type Task = Position & {
  request: EventOf<'task.started'>;
  /** The request as it was worded for the model, until the model has replied to it. */
  brief?: string;
  /** What the model is given of a request that is too long for its context. */
  cut?: string;
  noGit?: boolean;
  /** What the user said since, word for word. */
  corrections: string[];
  /** Empty until a plan is approved, and with planning off. */
  steps: Step[];
  /** The last plan that was sent back for revision. */
  draft?: string[];
  /** When the step in hand began. With no plan, the task is the step. */
  stepAt: number;
  goal?: Goal & { before?: GoalRun; after?: GoalRun };
  /** The latest attempts at this step, and whether any have been made or taken since the user last spoke. */
  round?: EventOf<'attempts.started'>;
  attempted?: boolean;
  /** The attempt whose call has no result yet. */
  landing?: EventOf<'attempt.taken'>;

  /** The last reply's calls that have no result yet, and how many it had. */
  calls: Call[];
  batch: number;
  batchInvalid: boolean;
  batchFailed: boolean;
  /** A call that started and has no result: after a crash, it needs recovery. */
  running?: EventOf<'tool.started'>;
  /** What it changed is in the journal already. */
  journalled: boolean;
  /** What the user opened to this task's commands, what they refused, and what one command has for its next run. */
  access: { open: string[]; refused: string[]; once?: AccessQuestion };
  /** It started a background job, or was told of one. */
  hasJobs?: boolean;
  /** Calls whose outcome is unknown, by `effectKey`. */
  unknown: string[];
  /** Files that the sandbox has kept a program from writing into. The next command asks about them. */
  refusedWrites: string[];
  /** Edits and writes that failed in a row. */
  failedChanges: number;
  /** Calls that a tool held, by `callKey`, each with the turn that made it. */
  held: Record<string, number>;
  /** The last reply's fault: until the model is told of it, and until it replies again. */
  fault?: Reply['fault'];
  lastFault?: Reply['fault'];
  /** The last reply ran ahead of its results, and the model has not been told. */
  ranAhead?: boolean;
  failure?: Failure;
  /** The model's latest words without a call. */
  closing: string;
  report?: JsonObject;
  /** The child chats that have started and not finished. */
  children: string[];

  waiting?: EventOf<'approval.requested'>;
  /** The latest decision, until the model next replies or the decided call ends. */
  decided?: { approval: Approval; decision: Decision };
  pause?: Pause;
  rejected: boolean;
  reviewed: boolean;
  /** How often checks and Stop hooks sent the agent back since the step began or the user last spoke. */
  sentBack: { checks: number; hook: number };

  changes: FileChange[];
  commits: Commit[];
  /** A command succeeded, an outside tool wrote, or something moved in git. */
  acted?: boolean;
  /** The latest run of each check. */
  checks: CheckRun[];
  /** What compaction kept of the folded work. */
  notes: string;
  tally: Tally;
};

export type FinishedTask = {
  request: EventOf<'task.started'>;
  outcome: EventOf<'task.finished'>['outcome'];
  answer: string;
  report?: JsonObject;
  /** False if it ended before the model heard of it, as when a hook refused it. */
  briefed: boolean;
};

export type State = {
  grant: Grant | null;
  ownGrant: boolean;
  owner?: string;
  setup: Setup;
  /** The guessed size of `setup.tools`. */
  toolTokens: number;
  model: ModelSetup;
  limits: Limits;

  /** Working memory. The first `sent` messages have reached the server, and never change. */
  messages: Message[];
  sent: number;
  /** The index of the message that began the step or task in hand, or of a compaction's record. */
  opening: number;
  /** Replies so far. */
  turn: number;
  /** The size that was guessed for the last request, and the server's count ÷ such guesses. */
  estimate: number;
  density: number;
  /** A smaller window than the model's setup says, learned from an overflow. */
  overflowedAt?: number;
  /** Compactions since the last reply. */
  compactions: number;
  last?: { usage?: Usage; timing: Timing };

  /** The hash of each file as the model last saw it. */
  seen: Record<string, string>;
  /** Guides and skills loaded since the last compaction. */
  guides: Guide[];
  /** What the briefs since the last compaction looked up. */
  evidence: NonNullable<EventOf<'task.briefed'>['evidence']>;
  /** A result in the conversation was cut. */
  cut: boolean;
  /** Files were rewound, and the model has not been told. */
  rewound: boolean;
  /** A command that the user let out of the sandbox, for one run. */
  released?: { command: string; cwd?: string };

  queued: { text: string; images?: Image[] }[];
  task?: Task;
  /** The latest ones. */
  finished: FinishedTask[];
};

/** `setup` and `model` stand blank until a task records them. */
export const INITIAL: State = {
  grant: null,
  ownGrant: false,
  setup: { system: '', tools: [], prompts: {}, overridden: [], guides: [] },
  toolTokens: 0,
  model: {
    baseUrl: '',
    server: 'other',
    name: '',
    context: Infinity,
    calls: 'native',
    narrow: false,
    replayReasoning: false,
    strictTurns: false,
    options: {},
  },
  limits: Limits.parse({}),
  messages: [],
  sent: 0,
  opening: 0,
  turn: 0,
  estimate: 0,
  density: 1,
  compactions: 0,
  seen: {},
  guides: [],
  evidence: [],
  cut: false,
  rewound: false,
  queued: [],
  finished: [],
};

/** A chat in the middle of a task. */
export type Working = State & { task: Task };

export function isWorking(state: State): state is Working {
  return state.task !== undefined;
}

/** Until a plan is approved, and with `read` access, commands may run but change nothing. */
export function onlyLooks({ task, grant }: Working): boolean {
  return task.role !== 'executor' || grant?.access === 'read';
}

export function isLastStep({ request, step, steps }: Task): boolean {
  return request.attempt?.last ?? step + 1 >= steps.length;
}

/** As far as is known: the goal may not have run on the files as they are. */
export function goalFails({ goal }: Task): boolean {
  return isFailing(goal?.after ?? goal?.before);
}

export const hasSeenCode = ({ seen }: State): boolean => Object.keys(seen).length > 0;

export function traitsOf({ setup }: State, { name, own }: Call): ToolTraits | undefined {
  return own ?? setup.tools.find((tool) => tool.name === name)?.traits;
}

export function newTask(request: EventOf<'task.started'>, position: Position): Task {
  return {
    ...position,
    request,
    corrections: [],
    steps: [],
    stepAt: request.at,
    calls: request.call ? [request.call] : [],
    batch: 0,
    batchInvalid: false,
    batchFailed: false,
    access: { open: [], refused: [] },
    journalled: false,
    unknown: [],
    refusedWrites: [],
    failedChanges: 0,
    held: {},
    closing: '',
    children: [],
    rejected: false,
    reviewed: false,
    sentBack: { checks: 0, hook: 0 },
    changes: [],
    commits: [],
    checks: [],
    notes: '',
    tally: NO_TALLY,
  };
}

export function withTask(state: Working, change: Partial<Task>, tally?: Partial<Tally>): Working {
  return { ...state, task: { ...state.task, ...change, tally: { ...state.task.tally, ...tally } } };
}
