import { z } from 'zod';
import { Approval, Decision } from './approvals.ts';
import { CheckRun, Finding } from './checks.ts';
import { Commit, FileChange, Grant, LineCounts, Uncovered } from './files.ts';
import { Guide, HookRun } from './hooks.ts';
import { Effort, Failure, ModelSetup, Offer, Reply, Timing, Usage } from './model.ts';
import { ApprovalMode } from './rules.ts';
import { Limits } from './settings.ts';
import { Call, Intent, ToolResult, ToolSpec } from './tools.ts';

export const Attachment = z.object({ name: z.string(), text: z.string() });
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
    'model',
    'folder',
    'failed',
  ]),
  message: z.string(),
  detail: z.string().optional(),
  failure: Failure.shape.kind.optional(),
});
export type Pause = z.infer<typeof Pause>;

function event<const Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Shape> {
  return z.object({ type: z.literal(type), ...shape });
}

/** Everything that is stored about a chat. Streamed tokens and command output are transient, and not here. */
export const EventBody = z.discriminatedUnion('type', [
  /** The first event, and any later change of grant. An `own` grant is the chat's alone, and not a stored one. */
  event('chat.opened', { grant: Grant.nullable(), own: z.boolean().optional() }),
  event('chat.configured', { setup: Setup }),
  /** The head moved to `to`, or the files did, or both. Rewinding to `undo` takes it back. */
  event('chat.rewound', { to: z.number(), undo: z.number(), files: z.boolean(), conversation: z.boolean() }),

  event('task.started', {
    text: z.string(),
    attachments: z.array(Attachment),
    planning: z.boolean(),
    approvals: ApprovalMode,
    effort: Effort,
  }),
  /** The request as the model reads it, with whatever hooks and the harness added. `noGit`: the folder is in no repository. */
  event('task.briefed', { text: z.string(), noGit: z.boolean().optional() }),
  event('task.paused', { pause: Pause }),
  event('task.resumed', {}),
  /** The task-level checks passed, or ran out of rounds. */
  event('task.checked', {}),
  /** Files, commits and checks come from the log, never from the model's words. */
  event('task.finished', {
    outcome: z.enum(['done', 'rejected', 'replaced']),
    answer: z.string(),
    files: z.array(FileChange),
    commits: z.array(Commit),
    checks: z.array(CheckRun),
  }),

  /** In a rerun, the task's request was given other words. */
  event('request.edited', { text: z.string() }),
  event('message.queued', { text: z.string() }),
  /** The oldest queued message went to the model, with what hooks `added`, unless one `refused` it. */
  event('message.delivered', { added: z.string().optional(), refused: z.boolean().optional() }),

  event('model.chosen', { model: ModelSetup, limits: Limits }),
  /**
   * The request is rebuilt from the events before this one; `hash` proves that it is the same. `offer` is stored so
   * that the rules for constrained calls can change and old chats still replay.
   */
  event('model.requested', { hash: z.string(), estimate: z.number(), offer: Offer.optional() }),
  /** `raw` is the blob that holds the `RawReply`. */
  event('model.replied', { reply: Reply, raw: z.string(), usage: Usage.optional(), timing: Timing }),
  event('model.failed', { failure: Failure }),
  event('model.nudged', {
    why: z.enum(['fault', 'loop', 'plan', 'checks', 'hook', 'commit', 'rewind', 'answer']),
    text: z.string(),
  }),
  /** A model call outside the chat's own conversation. `request` and `raw` are blobs. */
  event('model.consulted', {
    purpose: z.enum(['summary', 'review']),
    request: z.string(),
    raw: z.string(),
    usage: Usage.optional(),
    timing: Timing,
  }),
  /** All but the last `kept` messages became `text`. */
  event('context.compacted', { text: z.string(), notes: z.string(), kept: z.number(), before: z.number() }),

  event('approval.requested', { approval: Approval }),
  event('approval.decided', { decision: Decision }),
  event('command.released', { command: z.string() }),

  event('step.started', { index: z.number() }),
  /** `lines` counts the step's net diff, in which a line that was edited twice counts once. */
  event('step.ended', { index: z.number(), summary: z.string(), failing: z.boolean(), lines: LineCounts.optional() }),

  /** Committed before the tool acts. `snapshot` is the folder's state before a command or outside tool. */
  event('tool.started', { call: Call, intent: Intent, snapshot: z.string().optional() }),
  /** A call that was refused or invalid finishes without having started. */
  event('tool.finished', {
    call: Call,
    result: ToolResult,
    outcome: z.enum(['ran', 'cached', 'invalid', 'refused', 'unknown']),
    ms: z.number(),
  }),
  /** The change journal. `applied` changes went from a private copy to the real folder. */
  event('files.changed', {
    by: z.enum(['tool', 'command', 'check', 'hook', 'job', 'rewind', 'applied']),
    changes: z.array(FileChange),
    uncovered: z.array(Uncovered).optional(),
  }),

  /** A child chat works for this one, in a log of its own. */
  event('child.started', { child: z.string(), label: z.string() }),
  /** `usage` is summed over the child's model calls. */
  event('child.finished', { child: z.string(), usage: Usage }),

  event('guide.loaded', { guide: Guide }),
  event('check.ran', { run: CheckRun }),
  event('hook.ran', { run: HookRun }),
  /** `failure` says why a review gave no findings. */
  event('review.finished', {
    findings: z.array(Finding),
    failure: z.string().optional(),
    skipped: z.boolean().optional(),
  }),
  event('review.dismissed', {}),
  event('notice.raised', { text: z.string() }),
]);
export type EventBody = z.infer<typeof EventBody>;

/** Ids grow with time across all chats. A chat is the line of parents that leads to its head. */
export type Stamp = { id: number; parent: number | null; at: number };
export type ChatEvent = EventBody & Stamp;
export type EventOf<Type extends EventBody['type']> = Extract<ChatEvent, { type: Type }>;

/** The events that the user can return to. Each is entered just before itself: the message unsent, the step unrun. */
export function isCheckpoint(event: EventBody): boolean {
  return event.type === 'task.started' || event.type === 'step.started';
}
