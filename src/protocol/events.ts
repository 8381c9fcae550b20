import { z } from 'zod';
import { AccessScope, Approval, Decision } from './approvals.ts';
import { CheckRun, Finding } from './checks.ts';
import { Commit, FileChange, Grant, LineCounts, RefsMoved, Uncovered } from './files.ts';
import { Guide, HookRun } from './hooks.ts';
import { Image } from './images.ts';
import { Effort, Failure, ModelSetup, Reply, RequestDifference, Timing, Usage } from './model.ts';
import { Attempt, AttemptForm, Goal, GoalRun, TaskResult } from './results.ts';
import { ReviewOutcome, ReviewScope } from './review.ts';
import { ApprovalMode, Limits } from './settings.ts';
import { Call, Intent, JsonObject, ToolResult, ToolSpec } from './tools.ts';

/** An image has no text. */
export const Attachment = z.object({ name: z.string(), text: z.string(), image: Image.optional() });
export type Attachment = z.infer<typeof Attachment>;

/** The fixed start of every request in a chat, and the wording of all that the harness will say in it. */
export const Setup = z.object({
  system: z.string(),
  tools: z.array(ToolSpec),
  prompts: z.record(z.string(), z.string()),
  /** The names of the prompts that the user reworded. */
  overridden: z.array(z.string()),
  guides: z.array(Guide),
});
export type Setup = z.infer<typeof Setup>;

/** Every way a task can stop short. Each keeps the work and can be resumed. */
export const Pause = z.object({
  reason: z.enum([
    'stopped',
    'interrupted',
    'loop',
    'stalled',
    'bad-calls',
    'step-limit',
    'task-limit',
    'over-budget',
    'context',
    'hook',
    'blocked',
    'model',
    'folder',
    'failed',
  ]),
  message: z.string(),
  detail: z.string().optional(),
  failure: Failure.shape.kind.optional(),
  /** What helps in a terminal. The window does not show it. */
  terminal: z.string().optional(),
});
export type Pause = z.infer<typeof Pause>;

/** For the user, and not the model. The window does not show `terminal`, so `text` names no command of Junior's. */
export const Warning = z.object({ text: z.string(), terminal: z.string().optional() });
export type Warning = z.infer<typeof Warning>;

/**
 * Words that an event adds to the conversation. A `result` answers a call that will not run. A `note` is the harness's
 * own, and may ride on a tool's result; the `user`'s words never do.
 */
export const Told = z.discriminatedUnion('as', [
  z.object({ as: z.literal('result'), call: z.string(), text: z.string() }),
  z.object({ as: z.enum(['note', 'user']), text: z.string() }),
]);
export type Told = z.infer<typeof Told>;
const told = z.array(Told).optional();
const images = z.array(Image).optional();

/** The task ends in a report. If none comes within `calls` model calls, `prompt` asks for it under `schema`. */
export const ReportDue = z.object({ calls: z.number(), prompt: z.string(), schema: JsonObject });
export type ReportDue = z.infer<typeof ReportDue>;

/** A message of a chat's working memory. */
export const Said = z.discriminatedUnion('role', [
  z.object({ role: z.literal('user'), text: z.string(), images }),
  z.object({ role: z.literal('assistant'), text: z.string(), reasoning: z.string(), calls: z.array(Call) }),
  z.object({ role: z.literal('tool'), call: Call, text: z.string(), images }),
]);
export type Said = z.infer<typeof Said>;

const Seen = z.record(z.string(), z.string());

function event<const Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Shape> {
  return z.object({ type: z.literal(type), ...shape });
}

/** Everything that is stored about a chat. Streamed tokens and command output are transient, and not here. */
export const EventBody = z.discriminatedUnion('type', [
  /**
   * The first event, and any later change of grant. An `own` grant is the chat's alone, and not a stored one. A child
   * chat has an `owner`.
   */
  event('chat.opened', { grant: Grant.nullable(), own: z.boolean().optional(), owner: z.string().optional() }),
  event('chat.configured', { setup: Setup }),
  /** An attempt starts from these messages, in place of any that it had. `turn` counts the replies among them. */
  event('chat.inherited', { messages: z.array(Said), seen: Seen, turn: z.number() }),
  /** The head moved to `to`, or the files did, or both. Rewinding to `undo` takes it back. */
  event('chat.rewound', {
    to: z.number(),
    undo: z.number(),
    files: z.boolean(),
    conversation: z.boolean(),
    /** It undoes or redoes the rewind that was made `at` that time, which unlike an id survives an import. */
    turns: z.object({ at: z.number(), undone: z.boolean() }).optional(),
  }),

  event('task.started', {
    text: z.string(),
    attachments: z.array(Attachment),
    planning: z.boolean(),
    /** The user's "Plan first" switch. A task that could change nothing has no plan, whatever it says. */
    planFirst: z.boolean().optional(),
    approvals: ApprovalMode,
    effort: Effort,
    /** The user's goal. */
    until: z.array(z.string()).optional(),
    report: ReportDue.optional(),
    /** The task is an attempt at one step of another, which may be its `last`. It is sent back `reworks` times. */
    attempt: z.object({ reworks: z.number(), last: z.boolean() }).optional(),
    /** What the user typed, where `text` is what that command stands for. */
    command: z.string().optional(),
    /** The task only folds the conversation into notes. */
    compact: z.boolean().optional(),
    /** The task is this one call, and has no model. */
    call: Call.optional(),
  }),
  /**
   * The request as the model reads it, with whatever hooks and the harness added. `noGit`: the folder is in no
   * repository. `hasJobs`: a job of an earlier task is still running. `cut` stands in `text` for a request that was too
   * long for the context. `evidence` lists what was looked up for the model, and `seen` the files that it has whole.
   */
  event('task.briefed', {
    text: z.string(),
    cut: z.string().optional(),
    noGit: z.boolean().optional(),
    hasJobs: z.boolean().optional(),
    evidence: z.array(z.object({ label: z.string(), tokens: z.number() })).optional(),
    seen: Seen.optional(),
    images,
  }),
  event('task.paused', { pause: Pause }),
  event('task.resumed', { told }),
  /** The user took back the end of a task. It begins a branch from just before that end. */
  event('task.reopened', {}),
  /** The task-level checks passed, or ran out of rounds. */
  event('task.checked', { told }),
  /**
   * Files, commits, checks and the result come from the log, never from the model's words. Only a task that is `done`
   * has a result, and `why` says what was measured.
   */
  event('task.finished', {
    outcome: z.enum(['done', 'rejected', 'replaced']),
    result: TaskResult.nullable().optional(),
    why: z.string().optional(),
    answer: z.string(),
    files: z.array(FileChange),
    commits: z.array(Commit),
    checks: z.array(CheckRun),
    told,
  }),

  /** In a rerun, the task's request was given other words. */
  event('request.edited', { text: z.string() }),
  event('message.queued', { text: z.string(), images }),
  /**
   * The oldest queued message went to the model, with what hooks `added`, unless one `refused` it. Of one that is too
   * long, the model got `cut.text`, and a compaction keeps `cut.recalled`.
   */
  event('message.delivered', {
    added: z.string().optional(),
    refused: z.boolean().optional(),
    cut: z.object({ text: z.string(), recalled: z.string() }).optional(),
  }),

  event('model.chosen', { model: ModelSetup, limits: Limits }),
  /** `hash` is of the request as it was sent. `difference` is absent only where an upgrade could not recover it. */
  event('model.requested', { hash: z.string(), estimate: z.number(), difference: RequestDifference.optional() }),
  /** `raw` is the blob that holds the `RawReply`. `kept` is what history holds instead of the reply's own words. */
  event('model.replied', {
    reply: Reply,
    kept: z.object({ text: z.string().optional(), reasoning: z.string().optional() }).optional(),
    raw: z.string(),
    usage: Usage.optional(),
    timing: Timing,
  }),
  event('model.failed', { failure: Failure }),
  /** What a reply had said when the task was stopped. It is for the user alone. */
  event('model.stopped', { text: z.string() }),
  event('model.nudged', {
    why: z.enum(['fault', 'ahead', 'loop', 'checks', 'hook', 'rewind', 'answer', 'report', 'reminder']),
    text: z.string(),
  }),
  /** A model call outside the chat's own conversation. `request` and `raw` are blobs. */
  event('model.consulted', {
    purpose: z.string(),
    request: z.string(),
    raw: z.string(),
    usage: Usage.optional(),
    timing: Timing,
  }),
  /** All but the last `kept` messages became `text`. */
  event('context.compacted', { text: z.string(), notes: z.string(), kept: z.number(), before: z.number(), images }),

  event('approval.requested', { approval: Approval }),
  event('approval.decided', { decision: Decision, told }),
  event('command.released', { command: z.string(), cwd: z.string().optional() }),
  /** The user's answer about what the sandbox blocked. With `once`, `command` is the one whose next run has it. */
  event('access.decided', {
    targets: z.array(z.string()),
    scope: z.union([AccessScope, z.literal('refused')]),
    command: z.string().optional(),
  }),

  event('step.started', { index: z.number(), told }),
  /** `lines` counts the step's net diff, in which a line that was edited twice counts once. */
  event('step.ended', {
    index: z.number(),
    summary: z.string(),
    failing: z.boolean(),
    lines: LineCounts.optional(),
    told,
  }),

  /** Committed before the tool acts. `snapshot` is the folder's state before a command or outside tool, and `refs` git's. */
  event('tool.started', { call: Call, intent: Intent, snapshot: z.string().optional(), refs: z.string().optional() }),
  /** A call that was refused or invalid finishes without having started. */
  event('tool.finished', {
    call: Call,
    result: ToolResult,
    outcome: z.enum(['ran', 'cached', 'invalid', 'refused', 'unknown']),
    ms: z.number(),
  }),
  /**
   * The change journal. `applied` changes went from a private copy to the real folder. A `switch` of branch is not the
   * task's work, and neither is what the `user` saved while a command ran. An `unknown` change could be anyone's.
   */
  event('files.changed', {
    by: z.enum(['tool', 'command', 'check', 'hook', 'job', 'rewind', 'applied', 'switch', 'user', 'unknown']),
    changes: z.array(FileChange),
    uncovered: z.array(Uncovered).optional(),
    /** With `applied`: the real folder goes back, as it does in a rewind. */
    back: z.boolean().optional(),
    /** A rewind or an apply found these changes made already, so undoing it leaves them. */
    found: z.boolean().optional(),
  }),
  /** The sandbox kept a program from writing into these files, of which no copy could be kept. */
  event('write.refused', { paths: z.array(z.string()) }),
  /** The journal of git's branches, tags and stashes. */
  event('refs.moved', { by: z.enum(['command', 'rewind']), ...RefsMoved.shape }),

  /** A child chat works for this one, in a log of its own. */
  event('child.started', {
    child: z.string(),
    label: z.string(),
    attempt: z.object({ number: z.number(), form: AttemptForm }).optional(),
  }),
  /** `usage` is summed over the child's model calls. Those of an attempt, its `calls`, count as the task's own. */
  event('child.finished', { child: z.string(), usage: Usage, calls: z.number().optional() }),

  event('goal.set', { goal: Goal }),
  event('goal.ran', { run: GoalRun }),
  /**
   * A round of `count` further attempts at the step that began at the time `from`, which unlike an id survives an
   * import. They must reach the `goal`, if it is due.
   */
  event('attempts.started', { from: z.number(), count: z.number(), goal: z.boolean() }),
  event('attempt.ended', { attempt: Attempt }),
  /** No attempt of the round is to land. */
  event('attempts.ended', {}),
  /** `call` is to make `changes`, which take the folder to an attempt of the round that began at the time `round`. */
  event('attempt.taken', {
    round: z.number(),
    number: z.number(),
    summary: z.string(),
    call: Call,
    changes: z.array(FileChange),
    /** A commit was made of work that this replaces, or in the attempt's copy. So the model goes on once it has landed. */
    recommit: z.boolean().optional(),
  }),

  event('guide.loaded', { guide: Guide }),
  event('check.ran', { run: CheckRun }),
  event('hook.ran', { run: HookRun }),
  /** A review of a change in git opens a chat of its own. The review of a task has no such event. */
  event('review.started', ReviewScope.shape),
  event('review.finished', { ...ReviewOutcome.shape, skipped: z.boolean().optional() }),
  /** With no `findings`, all that were open. */
  event('review.dismissed', { findings: z.array(Finding).optional() }),
  event('review.reopened', { findings: z.array(Finding) }),
  /** The message before this asked for these to be fixed. */
  event('review.sent', { findings: z.array(Finding) }),
  event('notice.raised', Warning.shape),
]);
export type EventBody = z.infer<typeof EventBody>;

/** Ids grow with time across all chats. A chat is the line of parents that leads to its head. */
type Stamp = { id: number; parent: number | null; at: number };
export type ChatEvent = EventBody & Stamp;
export type EventOf<Type extends EventBody['type']> = Extract<ChatEvent, { type: Type }>;

/** The events that the user can return to. Each is entered just before itself: the message unsent, the step unrun. */
export function isCheckpoint(event: EventBody): boolean {
  return event.type === 'task.started' || event.type === 'step.started';
}
