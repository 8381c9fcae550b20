import { accessSync, constants, readdirSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type GitOptions, git, joinNul } from '../git.ts';
import { entryAt } from '../paths.ts';
import { hashOf } from '../versions.ts';
import { FILE_LIMIT, megabytes, type Workspace } from '../workspace.ts';
import { type Scan, scan } from './scan.ts';
import { CACHES, type Store } from './store.ts';

export type Recording = { signal?: AbortSignal; onProgress?(label: string): void };

/** What a snapshot leaves out. `stamp` changes when it does; a folder's path ends in a slash. */
export type Skipped = { path: string; why: keyof typeof REASONS; stamp: string };
export type Snapshot = { commit: string; skipped: Skipped[] };

export const REASONS = {
  ignored: 'It is ignored, so its content is not recorded.',
  large: `It is over ${megabytes(FILE_LIMIT)}.`,
  unreadable: 'It cannot be read.',
  quota: 'The quota for rewind is used up. Raise it in Settings, or delete old chats.',
};

/** An ignored file beside the sources is often one that nothing else can bring back, such as `.env`. These are not. */
const BY_PRODUCT = /\.(py[co]|[oad]|obj|so|dll|class|log|tmp|swp|map|tsbuildinfo|coverage|DS_Store|\w*cache)$/;
const MOST_IGNORED_FILES = 500;
/** How many entries of ignored folders are looked at, in all, to notice that they changed. */
const STAMP_BUDGET = 2_000;
const BATCH = 20_000;

type Found = { path: string; stats: Stats };

export function record(store: Store, { signal, onProgress }: Recording): Promise<Snapshot> {
  return store.withIndex(signal, async (options, first) => {
    if (first) onProgress?.('Looking through the folder');
    const found = await scan(options);
    const { files, skipped } = await select(store, found, signal);
    const kept = new Set(files.map(({ path }) => path));
    const dropped = found.changed.filter((path) => !kept.has(path));
    if (dropped.length > 0) await updateIndex(options, ['--force-remove'], dropped);

    // A pack takes a fraction of the time and space of as many loose objects.
    const packed = files.length > 500 ? ['-c', 'core.bigFileThreshold=0'] : [];
    for (let at = 0; at < files.length; at += BATCH) {
      if (first || packed.length > 0) onProgress?.(`Recording files: ${at} of ${files.length}`);
      const paths = files.slice(at, at + BATCH).map(({ path }) => path);
      await updateIndex(options, ['--add', '--remove', '--replace'], paths, packed);
    }
    notePrivateModes(store, files);

    const unchanged = files.length + dropped.length === 0 ? found.commit : undefined;
    const commit =
      unchanged ?? (await git(['commit-tree', '-m', 'Snapshot', await git(['write-tree'], options)], options));
    store.keep(commit);
    return { commit, skipped };
  });
}

/** The last tenth is kept for small files, so that a database that every test run rewrites cannot crowd out sources. */
export function fitsQuota({ quotaBytes }: Workspace, bytes: number, free: number): boolean {
  return bytes <= (bytes > 2 ** 20 ? free - quotaBytes / 10 : free);
}

function updateIndex(options: GitOptions, flags: string[], paths: string[], settings: string[] = []): Promise<string> {
  return git([...settings, 'update-index', ...flags, '-z', '--stdin'], { ...options, stdin: joinNul(paths) });
}

async function select(
  store: Store,
  found: Scan,
  signal?: AbortSignal,
): Promise<{ files: Found[]; skipped: Skipped[] }> {
  const { root } = store.ws;
  const ownData = `${store.ownData()}/`;
  const ignored = found.ignored.filter((path) => path !== ownData && !CACHES.includes(basename(path)));
  const loose = ignored.filter((path) => !path.endsWith('/') && !BY_PRODUCT.test(path));
  const precious = new Set(loose.length > MOST_IGNORED_FILES ? [] : loose);
  const left: Omit<Skipped, 'stamp'>[] = [
    ...ignored.filter((path) => !precious.has(path)).map((path) => ({ path, why: 'ignored' as const })),
    ...found.unreadable.map((path) => ({ path, why: 'unreadable' as const })),
  ];

  const readable: Found[] = [];
  for (const [index, path] of [...found.changed, ...found.added, ...precious].entries()) {
    if (index % 2_000 === 1_999) await setImmediate(undefined, { signal });
    try {
      const stats = entryAt(join(root, path));
      // A name that is not UTF-8 cannot be spelled in the journal.
      if (!stats && path.includes('\ufffd')) left.push({ path, why: 'unreadable' });
      if (!stats?.isFile() && !stats?.isSymbolicLink()) continue;
      if (stats.isFile()) accessSync(join(root, path), constants.R_OK);
      if (stats.size > FILE_LIMIT) left.push({ path, why: 'large' });
      else readable.push({ path, stats });
    } catch {
      left.push({ path, why: 'unreadable' });
    }
  }

  let free = readable.length > 0 ? await store.reserve(readable.reduce((sum, { stats }) => sum + stats.size, 0)) : 0;
  const tooMany = new Set<Found>();
  for (const file of readable.toSorted((a, b) => a.stats.size - b.stats.size)) {
    if (fitsQuota(store.ws, file.stats.size, free)) free -= file.stats.size;
    else {
      tooMany.add(file);
      left.push({ path: file.path, why: 'quota' });
    }
  }
  const share = Math.ceil(STAMP_BUDGET / Math.max(1, left.filter(({ path }) => path.endsWith('/')).length));
  return {
    files: readable.filter((file) => !tooMany.has(file)),
    skipped: left.map((entry) => ({ ...entry, stamp: stampOf(join(root, entry.path), share) })),
  };
}

/** The sizes and times of a file, or of a folder's first entries from the top down. */
function stampOf(absolute: string, most: number): string {
  const queue = [absolute];
  let facts = '';
  for (const path of queue) {
    try {
      const stats = entryAt(path);
      facts += `${path} ${stats?.size} ${stats?.mtimeMs}\n`;
      if (!stats?.isDirectory() || queue.length >= most) continue;
      queue.push(
        ...readdirSync(path)
          .slice(0, most - queue.length)
          .map((name) => join(path, name)),
      );
    } catch {
      facts += `${path} unreadable\n`;
    }
  }
  return hashOf(Buffer.from(facts)).slice(0, 16);
}

function notePrivateModes(store: Store, files: Found[]): void {
  if (files.length === 0) return;
  const modes = store.privateModes();
  const known = modes.size;
  for (const { path, stats } of files) {
    if ((stats.mode & 0o004) === 0) modes.set(path, stats.mode & 0o7777);
    else modes.delete(path);
  }
  if (known + modes.size > 0) store.setPrivateModes(modes);
}
