/** The entries of the change journal: making them, summing them and showing them. */
import { createTwoFilesPatch, diffArrays, FILE_HEADERS_ONLY } from 'diff';
import type { FileChange, FileDiff, FileVersion } from '../protocol/files.ts';
import { guardOf } from '../protocol/guards.ts';
import type { Blobs } from '../protocol/storage.ts';
import { decodeText, differingParts, linesOf } from './text.ts';
import { sameVersion } from './versions.ts';
import type { Workspace } from './workspace.ts';

export { applyChanges } from './apply.ts';
export { holds, isKept, sameVersion, versionOnDisk } from './versions.ts';

export const SHOWN_LIMIT = 2 * 2 ** 20;
/** A diff costs the square of this. It is no time limit, because a change must count the same each time. */
const MAX_EDITS = 1_000;

export function changeOf(
  { blobs }: Pick<Workspace, 'blobs'>,
  path: string,
  before: FileVersion | null,
  after: FileVersion | null,
): FileChange {
  const [old, fresh] = [textOf(blobs, before), textOf(blobs, after)];
  const counts =
    'note' in old || 'note' in fresh
      ? { added: 0, removed: 0 }
      : countLines(...differingParts(old.text ?? '', fresh.text ?? ''));
  return { path, before, after, ...counts };
}

/** Per path, the first `before` and the last `after`. A path that ends as it began is left out. */
export function netChanges(blobs: Blobs, changes: FileChange[]): FileChange[] {
  return [...Map.groupBy(changes, ({ path }) => path)].flatMap(([path, steps]) => {
    const [before, after] = [steps[0]?.before ?? null, steps.at(-1)?.after ?? null];
    if (sameVersion(before, after)) return [];
    if (steps.length === 1) return steps;
    return [{ ...changeOf({ blobs }, path, before, after), ...(steps.at(-1)?.ignored && { ignored: true }) }];
  });
}

export function reversed({ before, after, added, removed, ...rest }: FileChange): FileChange {
  return { ...rest, before: after, after: before, added: removed, removed: added };
}

export function diffOf(blobs: Blobs, { path, before, after, added, removed }: FileChange): FileDiff {
  const [old, fresh] = [textOf(blobs, before), textOf(blobs, after)];
  const noted = (note: string): FileDiff => ({ path, before: before && '', after: after && '', added, removed, note });
  if (path.endsWith('/')) return noted(before && after ? 'Only the permissions changed.' : 'A folder.');
  if ('note' in old) return noted(old.note);
  if ('note' in fresh) return noted(fresh.note);
  if (sameVersion(before, after)) return noted('The content is the same.');
  if (old.text === fresh.text) {
    return noted(
      before?.hash === after?.hash ? 'Only the permissions changed.' : 'Only the line endings or the encoding changed.',
    );
  }
  return { path, before: old.text, after: fresh.text, added, removed };
}

/** Models read this, so it leaves out what a secret file holds. */
export function unifiedDiff(blobs: Blobs, change: FileChange): string {
  const { path, before, after, added, removed, ...diff } = diffOf(blobs, change);
  const note = guardOf(path) === 'secret' ? 'The file may hold secrets, and is not shown.' : diff.note;
  const [from, to] = [before === null ? '/dev/null' : `a/${path}`, after === null ? '/dev/null' : `b/${path}`];
  const options = { context: 3, maxEditLength: 4 * MAX_EDITS, headerOptions: FILE_HEADERS_ONLY };
  const patch = note
    ? undefined
    : createTwoFilesPatch(from, to, before ?? '', after ?? '', undefined, undefined, options);
  return patch ?? `--- ${from}\n+++ ${to}\n${note ?? `Too many changes to show: +${added} -${removed} lines.`}\n`;
}

export function textOf(blobs: Blobs, version: FileVersion | null): { text: string | null } | { note: string } {
  if (!version) return { text: null };
  const bytes = blobs.get(version.hash);
  if (!bytes) {
    const isFile = blobs.files?.find(version.hash).length;
    return { note: isFile ? 'The file is too large to show, or is bulk data.' : 'The recorded content is missing.' };
  }
  if (bytes.length > SHOWN_LIMIT) return { note: 'The file is too large to show.' };
  const text = decodeText(bytes)?.text;
  if (text === undefined) return { note: 'A binary file.' };
  return { text: version.link ? `A link to ${text}\n` : text };
}

function countLines(before: string, after: string): { added: number; removed: number } {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  // Lines found on one side only need no search, which keeps a rewritten file as cheap as a small edit.
  const [inOld, inFresh] = [new Set(old), new Set(fresh)];
  const [left, right] = [old.filter((line) => inFresh.has(line)), fresh.filter((line) => inOld.has(line))];
  const parts = diffArrays(left, right, { maxEditLength: MAX_EDITS });
  const kept = parts
    ? parts.reduce((sum, part) => (part.added || part.removed ? sum : sum + part.count), 0)
    : Math.min(left.length, right.length);
  return { added: fresh.length - kept, removed: old.length - kept };
}
