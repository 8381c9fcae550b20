import { z } from 'zod';

export const Access = z.enum(['read', 'sandbox', 'write']);
export type Access = z.infer<typeof Access>;

export const Grant = z.object({ folder: z.string(), access: Access });
export type Grant = z.infer<typeof Grant>;

/** One state of a file. `hash` names its bytes in the blob store; a symbolic link's bytes are its target. */
export const FileVersion = z.object({ hash: z.string(), mode: z.number(), link: z.boolean().optional() });
export type FileVersion = z.infer<typeof FileVersion>;

/** An entry of the change journal. The path is relative to the grant, with forward slashes; null means no file. */
export const FileChange = z.object({
  path: z.string(),
  before: FileVersion.nullable(),
  after: FileVersion.nullable(),
  added: z.number(),
  removed: z.number(),
});
export type FileChange = z.infer<typeof FileChange>;

/** A file whose change the journal could not record, and so rewind cannot undo. */
export const Uncovered = z.object({ path: z.string(), why: z.string() });
export type Uncovered = z.infer<typeof Uncovered>;

export const Commit = z.object({ id: z.string(), subject: z.string(), branch: z.string() });
export type Commit = z.infer<typeof Commit>;

/** A change as readable text, for the window. `note` replaces the texts of a binary or huge file. */
export type FileDiff = {
  path: string;
  before: string | null;
  after: string | null;
  added: number;
  removed: number;
  note?: string;
};

export const LineCounts = z.object({ added: z.number(), removed: z.number() });
export type LineCounts = z.infer<typeof LineCounts>;

export function linesIn(changes: LineCounts[]): LineCounts {
  const sum = (count: keyof LineCounts): number => changes.reduce((total, change) => total + change[count], 0);
  return { added: sum('added'), removed: sum('removed') };
}
