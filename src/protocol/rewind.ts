import { z } from 'zod';
import type { Commit, FileChange, RefMove, Uncovered } from './files.ts';
import { request } from './request.ts';

/** What to do about files that someone else changed: nothing at all, all but those, or all. Each can be undone. */
export const OnConflict = z.enum(['stop', 'keep', 'overwrite']);
export type OnConflict = z.infer<typeof OnConflict>;

export const Rewind = z.object({
  chat: z.string(),
  /** A checkpoint or an earlier rewind, entered just before itself. Absent for the chat's first task. */
  to: z.number().optional(),
  files: z.boolean().default(true),
  conversation: z.boolean().default(true),
  /** Takes back only what that one task, step or rewind changed, and not what came after it. */
  alone: z.boolean().default(false),
  paths: z.array(z.string()).optional(),
  conflicts: OnConflict.default('stop'),
  /** With the files, puts git's branches, tags and stashes back. By default, only to undo a rewind that did so. */
  branches: z.boolean().optional(),
});
export type Rewind = z.infer<typeof Rewind>;

/** `change` leads from what is on disk now. It is absent where overwriting is not possible. */
export type Conflict = { path: string; why: string; change?: FileChange };

/** What a rewind, or applying a private copy, would do to the files. */
export type FilePlan = { changes: FileChange[]; conflicts: Conflict[]; uncovered: Uncovered[] };

/** What putting the branches back would do, and the moves that it would leave out. */
export type RefPlan = { moves: RefMove[]; kept: { move: RefMove; why: string }[]; warning?: string };

/**
 * `commits` hold changes that the rewind takes back, and stay unless they are reverted. `branches` says whether the
 * request includes `refs`.
 */
export type RewindPreview = FilePlan & { commits: Commit[]; refs: RefPlan; branches: boolean };

/** The files and refs that a `chat.rewound` event changed, and the commits that still hold what it took back. */
export type RewindOutcome = { paths: string[]; moves: RefMove[]; commits: Commit[] };

/** Somewhere to rewind to. */
export type Checkpoint = { id: number; at: number; kind: 'task' | 'step' | 'rewind'; label: string };

const chat = z.object({ chat: z.string() });

export const rewindRequests = {
  'rewind/preview': request(Rewind).returns<RewindPreview>(),
  'rewind/run': request(Rewind).returns<void>(),
  /** Gives the new chat's id. With `files`, the folder that both chats share is rewound too. */
  'rewind/fork': request(Rewind).returns<string>(),
  'rewind/outcome': request(chat.extend({ rewind: z.number() })).returns<RewindOutcome>(),
  'commit/revert': request(chat.extend({ commit: z.string() })).returns<Commit>(),
  /** What the private copy holds that the real folder does not. */
  'copy/preview': request(chat).returns<FilePlan>(),
  'copy/apply': request(
    chat.extend({ paths: z.array(z.string()).optional(), conflicts: OnConflict.default('stop') }),
  ).returns<void>(),
};
