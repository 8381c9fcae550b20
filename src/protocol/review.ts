import { z } from 'zod';
import { Finding } from './checks.ts';
import { FileChange } from './files.ts';

/** A `range` is a branch, a commit or `A..B`, as the user wrote it. */
export const ReviewTarget = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['uncommitted', 'staged']) }),
  z.object({ kind: z.literal('range'), range: z.string().max(1_000) }),
]);
export type ReviewTarget = z.infer<typeof ReviewTarget>;

/** From what follows `/review`. */
export function reviewTargetOf(words: string): ReviewTarget {
  if (words === '') return { kind: 'uncommitted' };
  return words === '--staged' ? { kind: 'staged' } : { kind: 'range', range: words };
}

/** `from` is the path that it had before a rename. */
export const ReviewedFile = FileChange.extend({ from: z.string().optional() });
export type ReviewedFile = z.infer<typeof ReviewedFile>;

/** A changed file that the reviewer is not shown. A path that ends in a slash stands for all that the folder holds. */
export const LeftOut = z.object({
  path: z.string(),
  why: z.enum(['generated', 'minified', 'binary', 'secret', 'submodule', 'too large', 'unreadable']),
});
export type LeftOut = z.infer<typeof LeftOut>;

/** A change in git that the user has asked to have reviewed. */
export const ReviewScope = z.object({
  target: ReviewTarget,
  /** In words that can follow "Review of". */
  subject: z.string(),
  /** The last commit of a range, and the full name of the branch that it was the tip of. */
  commit: z.string().optional(),
  branch: z.string().optional(),
  changes: z.array(ReviewedFile),
});
export type ReviewScope = z.infer<typeof ReviewScope>;

export const ReviewOutcome = z.object({
  findings: z.array(Finding),
  /** Why the review is not complete. It may have findings all the same. */
  failure: z.string().optional(),
  /** How many files were to be reviewed, apart from those that are left out. */
  files: z.number().optional(),
  leftOut: z.array(LeftOut).optional(),
  /** The files of the parts that gave no report. */
  unreviewed: z.array(z.string()).optional(),
  /** What the reviewer reported at lines that do not exist. */
  unplaced: z.array(Finding).optional(),
});
export type ReviewOutcome = z.infer<typeof ReviewOutcome>;
