/** Finds the files that a review is about, with both their versions. It writes nothing in the repository. */
import { lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Problem, unlessFailed } from '../protocol/problem.ts';
import type { ReviewScope, ReviewTarget } from '../protocol/review.ts';
import { visibleLine } from '../protocol/visible.ts';
import { type GitOptions, git, gitBytes, splitLines, splitNul, tryGit } from '../workspace/git.ts';
import { SHOWN_LIMIT } from '../workspace/journal.ts';
import { brokenParent } from '../workspace/versions.ts';
import { findCommit, resolveRange } from './range.ts';
import type { ChangedFile, Content, Side } from './selection.ts';

export type GitChange = Omit<ReviewScope, 'changes'> & {
  /** With paths from the folder. What changed in the rest of its repository is not among them. */
  files: ChangedFile[];
  /** The messages of its commits, oldest first. */
  messages: string[];
  /** The folder's path in its repository, ending in a slash unless it is empty. */
  prefix: string;
  /** Where the reviewed side is not the working tree: all its files, as `git update-index --index-info` reads them. */
  listing?: Buffer;
};

/** A line of `git diff --raw`. The id is all zeros for a file that git has not read. */
type Entry = { path: string; from?: string; status: string; before: Stored | null; after: Stored | null };
type Stored = { mode: number; id: string };

const LINK = 0o120000;
const SUBMODULE = 0o160000;
const RAW = ['--raw', '-z', '--no-abbrev', '--find-renames', '--relative'];
/** Of the files that one git process reads out. */
const BATCH_BYTES = 64 * 2 ** 20;

/** The folder's path in its repository. */
export async function prefixOf(options: GitOptions): Promise<string> {
  const { stdout, stderr } = await tryGit(['rev-parse', '--is-inside-work-tree', '--show-prefix'], options);
  const [, prefix] = /^true\r?\n(.*?)\r?\n$/s.exec(stdout.toString()) ?? [];
  if (prefix !== undefined) return prefix;
  const cause = stderr && !stderr.includes('not a git repository') ? ` Git says: ${stderr}` : '';
  throw new Problem(`${options.cwd} is not in a git repository's working tree, so it has no change to review.${cause}`);
}

export async function findChange(target: ReviewTarget, options: GitOptions): Promise<GitChange> {
  try {
    return await readChange(target, options);
  } catch (error) {
    if (!(error instanceof Problem) || !error.detail?.includes('promisor remote')) throw error;
    throw new Problem(
      'This is a partial clone that lacks files of that change, and Junior does not fetch. Run "git diff" on the change, which fetches them, and review again.',
      error.detail,
    );
  }
}

async function readChange(target: ReviewTarget, options: GitOptions): Promise<GitChange> {
  const prefix = await prefixOf(options);
  const within = (subject: string): string => (prefix ? `${subject} in ${visibleLine(prefix)}` : subject);
  const emptyTree = (): Promise<string> => git(['hash-object', '-t', 'tree', '--stdin'], { ...options, stdin: '' });
  const compare = async (...args: string[]): Promise<Entry[]> => entriesIn(await git([...args, '--', '.'], options));

  if (target.kind === 'range') {
    const { subject, base, tip, branch } = await resolveRange(target.range, options);
    const entries = await compare('diff-tree', '-r', ...RAW, base ?? (await emptyTree()), tip);
    const log = [
      'log',
      '-z',
      '--reverse',
      '--format=%B',
      base ? `${base}..${tip}` : tip,
      '--',
      ...(prefix ? ['.'] : []),
    ];
    const messages = splitNul(await git(log, options)).map((message) => message.trim());
    const listing = await gitBytes(['ls-tree', '-r', '-z', '--full-tree', tip], options);
    const files = await filesOf(entries, options);
    return { target, subject: within(subject), commit: tip, branch, files, messages, prefix, listing };
  }

  const head = (await findCommit('HEAD', options)) ?? (await emptyTree());
  if (target.kind === 'staged') {
    const entries = await compare('diff-index', '--cached', '--ita-invisible-in-index', ...RAW, head);
    const unmerged = entries.find(({ status }) => status === 'U');
    if (unmerged)
      throw new Problem(`${visibleLine(unmerged.path)} has a conflict. Resolve it and stage it, then review again.`);
    const listing = await gitBytes(['ls-files', '--stage', '-z', '--full-name', '--', ':/'], options);
    const files = await filesOf(entries, options);
    return { target, subject: within('the staged changes'), files, messages: [], prefix, listing };
  }
  const files = await uncommittedFiles(await compare('diff-index', ...RAW, head), prefix, options);
  return { target, subject: within('the uncommitted changes'), files, messages: [], prefix };
}

/** `entries` also hold files whose time alone has changed. Only `status` reads those without writing the index. */
async function uncommittedFiles(entries: Entry[], prefix: string, options: GitOptions): Promise<ChangedFile[]> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--', '.'];
  const listed = splitNul(await git(args, options)).map((line) => ({
    path: line.slice(3 + prefix.length),
    untracked: line.startsWith('??'),
  }));
  const differing = new Set(listed.map(({ path }) => path));
  const changed = entries.filter(({ path }) => differing.has(path));
  const files = new Map((await filesOf(changed, options)).map((file) => [file.path, file]));
  for (const { path } of listed.filter(({ untracked }) => untracked))
    files.set(path, { path, before: files.get(path)?.before ?? null, after: sideOnDisk(options.cwd, path) });
  return [...files.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function entriesIn(raw: string): Entry[] {
  const fields = splitNul(raw).values();
  const stored = (mode: string, id: string): Stored | null =>
    /^0+$/.test(mode) ? null : { mode: Number.parseInt(mode, 8), id };
  return Array.from(fields, (header) => {
    const [oldMode = '', newMode = '', oldId = '', newId = '', [status = ''] = ''] = header.slice(1).split(' ');
    const from = status === 'R' ? fields.next().value : undefined;
    const path = fields.next().value ?? '';
    return { path, from, status, before: stored(oldMode, oldId), after: stored(newMode, newId) };
  });
}

async function filesOf(entries: Entry[], options: GitOptions): Promise<ChangedFile[]> {
  const isOnDisk = ({ id }: Stored): boolean => /^0+$/.test(id);
  const blobs = entries.flatMap(({ before, after }) =>
    [before, after].flatMap((side) => (side && side.mode !== SUBMODULE && !isOnDisk(side) ? side.id : [])),
  );
  const contents = await readBlobs([...new Set(blobs)], options);
  function sideOf(path: string, side: Stored | null): Side | null {
    if (!side) return null;
    const { mode, id } = side;
    if (mode === SUBMODULE) return { mode: 0, read: () => 'submodule' };
    const read = isOnDisk(side) ? sideOnDisk(options.cwd, path).read : (): Content => contents.get(id) ?? 'unreadable';
    return { mode: mode & 0o777, link: mode === LINK || undefined, read };
  }
  return entries.map(({ path, from, before, after }) => ({
    path,
    from,
    before: sideOf(path, before),
    after: sideOf(path, after),
  }));
}

/** No link is followed. Git lists a repository within the repository as a folder. */
function sideOnDisk(root: string, path: string): Side {
  if (path.endsWith('/')) return { mode: 0, read: () => 'submodule' };
  const file = join(root, path);
  const stats = unlessFailed(() => (brokenParent(root, path) ? undefined : lstatSync(file)));
  const link = stats?.isSymbolicLink() || undefined;
  function read(): Content | undefined {
    if (link) return readlinkSync(file, 'buffer');
    if (!stats?.isFile()) return undefined;
    return stats.size > SHOWN_LIMIT ? 'too large' : readFileSync(file);
  }
  return { mode: (stats?.mode ?? 0) & 0o100 ? 0o755 : 0o644, link, read: () => unlessFailed(read) ?? 'unreadable' };
}

/** One that the repository lacks is not among them. */
async function readBlobs(ids: string[], options: GitOptions): Promise<Map<string, Content>> {
  const contents = new Map<string, Content>();
  if (ids.length === 0) return contents;
  const batches: { id: string; size: number }[][] = [];
  let room = 0;
  for (const line of splitLines(await git(['cat-file', '--batch-check'], { ...options, stdin: ids.join('\n') }))) {
    const [id = '', type, bytes] = line.split(' ');
    const size = Number(bytes);
    if (size > SHOWN_LIMIT) contents.set(id, 'too large');
    else if (type === 'blob') {
      if (room <= size) {
        batches.push([]);
        room = BATCH_BYTES;
      }
      room -= size;
      batches.at(-1)?.push({ id, size });
    }
  }
  for (const batch of batches) {
    const output = await gitBytes(['cat-file', '--batch'], { ...options, stdin: batch.map(({ id }) => id).join('\n') });
    // Each is a line of header, its bytes, and a line break.
    let at = 0;
    for (const { id, size } of batch) {
      const start = output.indexOf('\n', at) + 1;
      contents.set(id, output.subarray(start, start + size));
      at = start + size + 1;
    }
  }
  return contents;
}
