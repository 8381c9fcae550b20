/** The private git directory of one folder. It knows nothing of the user's repository or git settings. */
import { randomUUID } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { isInside } from '../../system/files.ts';
import { STAGED } from '../apply.ts';
import { type GitOptions, git } from '../git.ts';
import { DEPENDENCY_FOLDERS } from '../listing.ts';
import { entryAt, renameOver, slashedPath } from '../paths.ts';
import { hashOf } from '../versions.ts';
import { realFolder, type Workspace } from '../workspace.ts';

export const CACHES = ['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache'];
/** A snapshot is needed until its command has ended, or its task has been resumed after a crash. */
const KEPT_MS = 24 * 3_600_000;

const CONFIG = `[core]
autocrlf = false
precomposeUnicode = false
excludesFile =
attributesFile =
looseCompression = 1
compression = 1
[index]
version = 4
[gc]
auto = 0
[user]
name = Junior
email = junior@localhost
`;

export type Store = {
  ws: Workspace;
  /** Junior's data folder as a path of the grant, where it lies inside it. */
  ownData(): string | undefined;
  /** For commands that need no index. */
  options: GitOptions;
  /** Runs `work` on an index of its own, which becomes the shared one if it succeeds. No lock can go stale. */
  withIndex<Result>(
    signal: AbortSignal | undefined,
    work: (options: GitOptions, first: boolean) => Promise<Result>,
  ): Promise<Result>;
  /** Makes a commit the latest snapshot, and keeps it from being pruned. */
  keep(commit: string): void;
  /** Reserves up to `bytes` of the quota, dropping old snapshots if need be, and returns how much was free. */
  reserve(bytes: number): Promise<number>;
  /** Git keeps only the right to execute, so the permissions of private files are kept beside it. */
  privateModes(): Map<string, number>;
  setPrivateModes(modes: Map<string, number>): void;
  discard(): void;
};

export function storePath(home: string, root: string): string {
  return join(home, 'snapshots', hashOf(Buffer.from(root)).slice(0, 24));
}

export function storeFor(ws: Workspace, home: string): Store {
  const dir = storePath(home, ws.root);
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  const bare = {
    ...Object.fromEntries(inherited),
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
    LC_ALL: 'C',
  };
  const options = { cwd: ws.root, env: { ...bare, GIT_DIR: dir, GIT_WORK_TREE: ws.root } };
  const modesFile = join(dir, 'modes.json');
  let used: number | undefined;

  const ownData = (): string | undefined =>
    isInside(ws.root, realFolder(home)) ? slashedPath(ws.root, realFolder(home)) : undefined;

  async function create(): Promise<void> {
    const fresh = `${dir}-${randomUUID()}`;
    mkdirSync(join(fresh, 'info'), { recursive: true, mode: 0o700 });
    try {
      await git(['init', '--quiet', '--bare', '--template='], { cwd: fresh, env: bare });
      writeFileSync(join(fresh, 'config'), CONFIG, { flag: 'a' });
      // The project's own attributes would convert line endings and run filters.
      writeFileSync(join(fresh, 'info', 'attributes'), '* -text -eol -filter -ident -working-tree-encoding\n');
      const data = ownData()?.replace(/[\\*?[ ]/g, '\\$&');
      const excluded = [STAGED, ...DEPENDENCY_FOLDERS, ...CACHES, ...(data ? [`/${data}/`] : [])];
      writeFileSync(join(fresh, 'info', 'exclude'), `${excluded.join('\n')}\n`);
      mkdirSync(join(fresh, 'refs', 'snapshots'));
      mkdirSync(join(fresh, 'work'));
      renameOver(fresh, dir);
    } catch (error) {
      rmSync(fresh, { recursive: true, force: true });
      if (!existsSync(dir)) throw error;
    }
  }

  function replace(file: string, content: string): void {
    const draft = join(dir, 'work', randomUUID());
    writeFileSync(draft, content);
    renameOver(draft, file);
  }

  async function measure(): Promise<number> {
    const sizes = (await git(['count-objects', '-v'], options)).matchAll(/^size(?:-pack)?: (\d+)/gm);
    return sizes.reduce((sum, [, kibibytes]) => sum + Number(kibibytes) * 1024, 0);
  }

  /** Returns whether it dropped anything. */
  function dropOld(folder: string): boolean {
    const files = readdirSync(folder).map((name) => join(folder, name));
    const old = files.filter((file) => (entryAt(file)?.ctimeMs ?? 0) < Date.now() - KEPT_MS);
    for (const file of old) rmSync(file, { force: true });
    return old.length > 0;
  }

  return {
    ws,
    options,
    ownData,

    async withIndex(signal, work) {
      if (!existsSync(dir)) await create();
      dropOld(join(dir, 'work'));
      const shared = join(dir, 'index');
      const own = join(dir, 'work', randomUUID());
      const first = !existsSync(shared);
      try {
        if (!first) duplicate(shared, own);
        const result = await work({ ...options, signal, env: { ...options.env, GIT_INDEX_FILE: own } }, first);
        if (existsSync(own)) renameOver(own, shared);
        return result;
      } finally {
        for (const file of [own, `${own}.lock`]) rmSync(file, { force: true });
      }
    },

    keep(commit) {
      replace(join(dir, 'refs', 'snapshots', commit), `${commit}\n`);
      replace(join(dir, 'HEAD'), `${commit}\n`);
    },

    async reserve(bytes) {
      if (used === undefined || used + bytes > ws.quotaBytes) used = await measure();
      if (used + bytes > ws.quotaBytes && dropOld(join(dir, 'refs', 'snapshots'))) {
        await git(['repack', '-A', '-d', '-q', '--unpack-unreachable=1.hour.ago'], options);
        await git(['prune', '--expire=1.hour.ago'], options);
        used = await measure();
      }
      const free = Math.max(0, ws.quotaBytes - used);
      used += Math.min(bytes, free);
      return free;
    },

    privateModes: () => new Map(existsSync(modesFile) ? JSON.parse(readFileSync(modesFile, 'utf8')) : []),
    setPrivateModes: (modes) => replace(modesFile, JSON.stringify([...modes])),

    discard() {
      rmSync(dir, { recursive: true, force: true });
      used = undefined;
    },
  };
}

/** Git replaces an index and never writes into it, so a hard link is as good as a copy. It relies on the file's time. */
function duplicate(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    const { atime, mtime } = statSync(from);
    copyFileSync(from, to);
    utimesSync(to, atime, mtime);
  }
}
