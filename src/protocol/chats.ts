import { z } from 'zod';
import { type AccessQuestion, AccessScope, type Approval, Decision } from './approvals.ts';
import { Attachment, type Pause } from './events.ts';
import { FileChange, type FileDiff, type Grant } from './files.ts';
import { FormAnswer, type ServerQuestion } from './forms.ts';
import { Image } from './images.ts';
import { type CallStyle, Effort } from './model.ts';
import { request } from './request.ts';
import { GoalCommands, MOST_ATTEMPTS } from './results.ts';
import type { ReviewOutcome, ReviewScope } from './review.ts';
import { type Checkpoint, Consent } from './rewind.ts';
import type { ChecksView, FindingView, Row, StepView, Timeline } from './timeline.ts';

/** A message with its attachments, in characters. */
export const MESSAGE_LIMIT = 1_000_000;

export type ChatStatus = 'idle' | 'running' | 'waiting' | 'paused';

export type ChatSummary = { id: string; title: string; grant: Grant | null; status: ChatStatus; updated: number };

/** `hasJob`: one of its background jobs is running. */
export type ListedChat = ChatSummary & { hasJob: boolean };

/** A chat that can still be restored. `unapplied` counts the files that only its private copy has. */
export const DeletedChat = z.object({ id: z.string(), title: z.string(), at: z.number(), unapplied: z.number() });
export type DeletedChat = z.infer<typeof DeletedChat>;

/** What would go with a chat: files that were never applied, and how many earlier versions of the folder's files. */
export type DeletePreview = { unapplied: string[]; versions: number };

/** Where a chat stands: what the window needs besides its timeline. */
export type ChatView = ChatSummary & {
  /** False for an eval's round, which is a record: its folder is gone. */
  listed: boolean;
  /** `id` is the `approval.requested` event's. */
  waiting: { id: number; approval: Approval } | null;
  /** The question that a pause hides. A message answers it all the same. */
  suspended?: { id: number; approval: Approval };
  /** A running command's connection, which is held until it is answered. It is not stored. */
  held?: AccessQuestion & { id: number };
  /** What an MCP server asks during a call. It is not stored. */
  form?: ServerQuestion & { id: number };
  /** It is running a review that the user asked for, and no task. That is not stored. */
  reviewing?: boolean;
  pause: Pause | null;
  steps: StepView[];
  queued: string[];
  model: { name: string; context: number; calls: CallStyle; sees?: boolean } | null;
  /** `cachedShare` and `tokensPerSecond` are the last model call's. */
  usage: { tokens: number; cachedShare?: number; tokensPerSecond?: number };
};

/** What a running task is doing now. The texts are whole, not deltas, and hold no call markup. */
export type Activity = {
  doing: 'connecting' | 'loading' | 'reading' | 'thinking' | 'writing' | 'retrying' | 'tool' | 'snapshot' | 'checking';
  since: number;
  /** The tool, the check or the progress, in a few words. */
  label?: string;
  text?: string;
  reasoning?: string;
  /** The end of a running command's output. */
  output?: string;
};

/** The latest whole tasks of a chat. `before` asks for the page before them, and is null at the chat's start. */
export type OpenedChat = Timeline & { view: ChatView; before: number | null; activity: Activity | null };

/** `version` is the hash of the file in which its line counts, where that file is a part of the reviewed change. */
export type PlacedFinding = FindingView & { version?: string };

export type ChecksAndReview = ChecksView & {
  /** The change in git that the chat was opened to review. */
  scope: ReviewScope | null;
  /** How the review of that change ended, and how the latest review did. */
  reviewOfScope: ReviewOutcome | null;
  review: ReviewOutcome | null;
  findings: PlacedFinding[];
};

/** What fills the model's window. */
export type ContextUse = { limit: number; parts: { label: string; tokens: number }[] };

export const Memory = z.object({
  id: z.string(),
  fact: z.string().trim().min(1).max(1_000),
  folder: z.string().nullable(),
});
export type Memory = z.infer<typeof Memory>;

const chat = z.object({ chat: z.string() });
const none = z.object({});

export const chatRequests = {
  /** `query` searches titles, plans, answers and all that the user wrote. */
  'chat/list': request(z.object({ query: z.string().optional() })).returns<ListedChat[]>(),
  /** `folder` must have been granted. */
  'chat/create': request(z.object({ folder: z.string().nullable() })).returns<ChatSummary>(),
  /** From then on this connection gets the notices of this chat, and of no other. */
  'chat/open': request(chat).returns<OpenedChat>(),
  'chat/earlier': request(chat.extend({ before: z.number() })).returns<{ rows: Row[]; before: number | null }>(),
  'chat/checks': request(chat).returns<ChecksAndReview>(),
  /** Every task and step, oldest first. */
  'chat/checkpoints': request(chat).returns<Checkpoint[]>(),
  'chat/rename': request(chat.extend({ title: z.string().trim().min(1).max(200) })).returns<void>(),
  'chat/contents': request(chat).returns<DeletePreview>(),
  /** It can be restored, until it is purged. */
  'chat/delete': request(chat).returns<void>(),
  /** Oldest first. */
  'chat/deleted': request(none).returns<DeletedChat[]>(),
  'chat/restore': request(chat).returns<void>(),
  /** Removes a deleted chat for good. */
  'chat/purge': request(chat).returns<void>(),
  /** Gives a granted folder to a chat that has none. */
  'chat/attach': request(chat.extend({ folder: z.string() })).returns<void>(),
  /** Starts a task; or is queued during one, corrects a paused one, or answers a waiting approval. */
  'chat/send': request(
    chat.extend({
      text: z.string().trim(),
      attachments: z.array(Attachment).default([]),
      planning: z.boolean().optional(),
      effort: Effort.optional(),
      until: GoalCommands.optional(),
      /** For a message that is sent again: the command that `text` came from. */
      command: z.string().optional(),
    }),
  ).returns<void>(),
  /** Has the server read the start of the first request while the user types. */
  'chat/warm': request(z.object({ folder: z.string().nullable() })).returns<void>(),
  'chat/context': request(chat).returns<ContextUse>(),
  /** The net changes of the whole chat, or of the task or step that a checkpoint event starts. */
  'chat/changes': request(chat.extend({ checkpoint: z.number().optional() })).returns<FileChange[]>(),

  /** `undo` answers the preview of a step that is rejected. */
  'task/decide': request(
    chat.extend({ approval: z.number(), decision: Decision, undo: Consent.optional() }),
  ).returns<void>(),
  /** Answers `ChatView.held`. Null refuses. */
  'access/answer': request(chat.extend({ held: z.number(), scope: AccessScope.nullable() })).returns<void>(),
  'form/answer': request(chat.extend({ form: z.number(), answer: FormAnswer })).returns<void>(),
  'task/stop': request(chat).returns<void>(),
  'task/resume': request(chat).returns<void>(),
  /** Ends a paused task for good, so that the next message starts a new one. */
  'task/drop': request(chat).returns<void>(),
  /** Takes back the end of the last task, if that was `task/drop` or a rejected plan. */
  'task/reopen': request(chat).returns<void>(),
  /** Makes `count` more attempts at the step that began at the time `from`. */
  'attempts/start': request(
    chat.extend({ from: z.number(), count: z.number().int().min(1).max(MOST_ATTEMPTS) }),
  ).returns<void>(),
  /** The attempt of a round that the step's files are from, unless a later round has replaced it. */
  'attempts/standing': request(chat.extend({ round: z.number() })).returns<number | null>(),
  /** Puts an attempt of the round that began at the time `round` in the place of the work that stands. */
  'attempts/take': request(chat.extend({ round: z.number(), number: z.number() })).returns<void>(),
  /** Asks the model to run a `tool.finished` event's command again, with what it was refused or with no sandbox. */
  'command/retry': request(
    chat.extend({ event: z.number(), allow: z.enum(['blocked', 'unsandboxed']) }),
  ).returns<void>(),

  'change/diff': request(z.object({ change: FileChange })).returns<FileDiff>(),
  /** Scales an image down and stores it. `data` is in base64. */
  'image/add': request(z.object({ name: z.string(), data: z.string() })).returns<Attachment>(),
  'image/url': request(Image).returns<string>(),
  'blob/text': request(z.object({ hash: z.string() })).returns<string>(),
};
