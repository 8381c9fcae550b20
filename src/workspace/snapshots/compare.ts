import type { FileChange, FileVersion, Uncovered } from '../../protocol/files.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import { git, splitNul, tryGit } from '../git.ts';
import { changeOf, sameVersion, versionOnDisk } from '../journal.ts';
import { otherSpelling, parentsOf } from '../paths.ts';
import { NEW_FILE_MODE } from '../versions.ts';
import { fitsQuota, REASONS, type Skipped, type Snapshot } from './record.ts';
import { isSeed } from './scan.ts';
import type { Store } from './store.ts';

export type Difference = { changes: FileChange[]; uncovered: Uncovered[] };

/** Git's mode and object id of a file before, and its object id after. An absent side has an id of zeros. */
type Entry = { path: string; mode: string; from: string; to: string };

const MOST_CHANGES = 10_000;
const MOST_NAMED = 50;
const READ_BYTES = 64 * 2 ** 20;
const exists = (id: string): boolean => /[^0]/.test(id);

export async function compare(store: Store, before: Snapshot, after: Snapshot): Promise<Difference> {
  const uncovered = skippedChanges(before.skipped, after.skipped);
  if (before.commit === after.commit) return { changes: [], uncovered: abridged(uncovered) };

  // A file that was only left out before is not new: journalled as new, a rewind would delete it.
  const skipped = new Set(before.skipped.map(({ path }) => path));
  const wasSkipped = (path: string): boolean =>
    skipped.has(path) || parentsOf(path).some((parent) => skipped.has(`${parent}/`));
  const entries = (await differingFiles(store, before, after)).filter(
    ({ path, from }) => exists(from) || !wasSkipped(path),
  );
  // What was overwritten or deleted matters more than what was created.
  entries.sort((a, b) => Number(exists(b.from)) - Number(exists(a.from)));

  const { ws } = store;
  const sizes = await sizesOf(store, entries);
  const modes = store.privateModes();
  const changes: FileChange[] = [];
  let room = ws.quotaBytes - ws.blobs.size();
  let batch: Entry[] = [];
  let batchBytes = 0;

  async function flush(): Promise<void> {
    const contents = await contentsOf(store, batch);
    for (const { path: indexed, mode, from } of batch) {
      // Where the disk ignores case, git keeps the spelling that it saw first.
      const path = otherSpelling(ws.root, indexed) ?? indexed;
      try {
        const now = versionOnDisk(ws, path);
        const bytes = contents.get(from);
        const then = bytes ? { hash: ws.blobs.put(bytes), ...permissions(mode, now, modes.get(indexed)) } : null;
        if (!sameVersion(then, now)) changes.push(changeOf(ws, path, then, now));
      } catch (error) {
        uncovered.push({ path, why: messageOf(error) });
      }
    }
    [batch, batchBytes] = [[], 0];
  }

  for (const [index, entry] of entries.entries()) {
    const bytes = (sizes.get(entry.from) ?? 0) + (sizes.get(entry.to) ?? 0);
    if (index >= MOST_CHANGES) uncovered.push({ path: entry.path, why: `Over ${MOST_CHANGES} files changed at once.` });
    else if (!fitsQuota(ws, bytes, room)) uncovered.push({ path: entry.path, why: REASONS.quota });
    else {
      room -= bytes;
      batchBytes += bytes;
      if (batch.push(entry) >= 500 || batchBytes > READ_BYTES) await flush();
    }
  }
  await flush();
  const covered = new Set(changes.map(({ path }) => path));
  return {
    changes: changes.sort((a, b) => (a.path < b.path ? -1 : 1)),
    uncovered: abridged(uncovered.filter(({ path }) => !covered.has(path))),
  };
}

function skippedChanges(before: Skipped[], after: Skipped[]): Uncovered[] {
  const sides = Map.groupBy([...before, ...after], ({ path }) => path);
  return [...sides].flatMap(([path, [one, other]]) =>
    one && one.stamp !== other?.stamp ? [{ path, why: REASONS[one.why] }] : [],
  );
}

function abridged(all: Uncovered[]): Uncovered[] {
  const distinct = [...new Map(all.map((entry) => [entry.path, entry])).values()];
  const rest = distinct.slice(MOST_NAMED);
  return rest[0]
    ? [...distinct.slice(0, MOST_NAMED), { path: `${rest.length} more files`, why: rest[0].why }]
    : distinct;
}

async function differingFiles({ options }: Store, before: Snapshot, after: Snapshot): Promise<Entry[]> {
  const fields = splitNul(await git(['diff-tree', '-r', '-z', '--no-renames', before.commit, after.commit], options));
  const entries: Entry[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [mode = '', , from = '', to = ''] = (fields[at] ?? '').slice(1).split(' ');
    const path = fields[at + 1] ?? '';
    if (!isSeed(path)) entries.push({ path, mode, from, to });
  }
  return entries;
}

const lines = (ids: string[]): string => ids.map((id) => `${id}\n`).join('');

async function sizesOf({ options }: Store, entries: Entry[]): Promise<Map<string, number>> {
  const stdin = lines(entries.flatMap(({ from, to }) => [from, to]).filter(exists));
  const answer = await git(['cat-file', '--batch-check'], { ...options, stdin });
  return new Map(answer.matchAll(/^(\w+) blob (\d+)$/gm).map(([, id = '', size]) => [id, Number(size)]));
}

async function contentsOf({ options }: Store, entries: Entry[]): Promise<Map<string, Buffer>> {
  const ids = entries.map(({ from }) => from).filter(exists);
  const contents = new Map<string, Buffer>();
  if (ids.length === 0) return contents;
  const { ok, stdout } = await tryGit(['cat-file', '--batch=%(objectsize)'], { ...options, stdin: lines(ids) });
  let at = 0;
  for (const id of ids) {
    const start = stdout.indexOf('\n', at) + 1;
    const size = Number(stdout.toString('latin1', at, start));
    if (!ok || Number.isNaN(size)) throw new Problem('The snapshot from before is damaged.');
    contents.set(id, stdout.subarray(start, start + size));
    at = start + size + 1;
  }
  return contents;
}

function permissions(
  gitMode: string,
  now: FileVersion | null,
  privateMode: number | undefined,
): Omit<FileVersion, 'hash'> {
  if (gitMode === '120000') return { mode: 0o777, link: true };
  const known = privateMode ?? (now && !now.link ? now.mode : NEW_FILE_MODE);
  const executable = gitMode === '100755';
  if (executable === ((known & 0o100) !== 0)) return { mode: known };
  return { mode: executable ? known | ((known & 0o444) >> 2) : known & ~0o111 };
}
