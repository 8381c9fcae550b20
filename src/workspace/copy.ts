/** Copies a folder and its repository, for work that must leave the original alone. */
import { constants, type Dirent, existsSync, lstatSync, mkdirSync } from 'node:fs';
import { copyFile, mkdir, readdir, readlink, rm, stat, symlink, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import type { FileVersion } from '../protocol/files.ts';
import { guardOf } from '../protocol/guards.ts';
import { codeOf, Problem, unlessFailed } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import { type CopyRecord, moved, partsOf } from '../system/copies.ts';
import { entriesOf, isInside } from '../system/files.ts';
import { onDeath } from '../system/processes/watchdog.ts';
import { unlockLayers } from '../system/sandbox/overlays.ts';
import { copyRepository } from './copy-repository.ts';
import { gitViewOf, holdsRepository, isBuildOutput, isCache, isPackages } from './ignores.ts';
import { renameOver } from './paths.ts';
import { storePath } from './snapshots/store.ts';
import { diskProblem, isAbsent, megabytes, realFolder } from './workspace.ts';

type Amount = { files: number; bytes: number };
export type Copying = { signal?: AbortSignal; onProgress?(label: string): void };

/** Installed packages are linked one by one, not copied: the project's checks find them, and a new one stays private. */
const isLinked = (folder: string): boolean => ['.venv', 'venv'].includes(basename(folder)) || isPackages(folder);
/** An ignored file or folder that is past either of these is bulk data: the copy reads the original's. */
const BULK: Amount = { files: 2_000, bytes: 64 * 2 ** 20 };
/** So much of a folder of bulk data is copied all the same, for the notes and settings that lie among it. */
const AMID_BULK: Amount = { files: 200, bytes: 4 * 2 ** 20 };
const WINDOWS = process.platform === 'win32';
/** On Windows that includes a file that another program holds, as Visual Studio does its index. */
const UNREADABLE = ['EACCES', ...(WINDOWS ? ['EPERM', 'EBUSY'] : [])];
const MOST_COPIED = 8 * 2 ** 30;
const PYTHON_PACKAGE = ['pyproject.toml', 'setup.py', 'setup.cfg'];

export function copyPath(home: string, name: string): string {
  return join(home, 'copies', name);
}

/** Makes the copy unless it exists. It appears whole or not at all, as `adjust` leaves it. */
export async function openCopy(
  folder: string,
  home: string,
  name: string,
  options: Copying,
  adjust?: (draft: string) => void,
): Promise<string> {
  const copy = copyPath(home, name);
  if (existsSync(copy)) return realFolder(copy);
  const root = realFolder(folder);
  const draft = `${copy}.draft`;
  try {
    await removeCopy(home, name);
    mkdirSync(draft, { recursive: true, mode: 0o700 });
    const parts = partsOf(join(realFolder(dirname(copy)), basename(copy)));
    mkdirSync(parts.folder, { mode: 0o700 });
    // Only on Linux does the copy ever cover the original.
    const lender = process.platform === 'linux' ? parts.link : root;
    if (lender !== root) await symlink(root, lender);
    await symlink(root, parts.data, 'junction');
    const found = await copyTree({ root, draft, copy, lender, data: parts.data, home: realFolder(home) }, options);
    const objects = await copyRepository(root, draft, lender, options.signal);
    await writeFile(parts.record, JSON.stringify({ origin: root, objects, ...found } satisfies CopyRecord));
    adjust?.(realFolder(draft));
    renameOver(draft, copy);
  } catch (error) {
    await removeCopy(home, name);
    options.signal?.throwIfAborted();
    throw diskProblem(error, `a private copy of ${folder}`);
  }
  return realFolder(copy);
}

export async function removeCopy(home: string, name: string): Promise<void> {
  const copy = copyPath(home, name);
  const snapshots = existsSync(copy) ? [storePath(home, realFolder(copy))] : [];
  unlockLayers(partsOf(copy).layers);
  for (const path of [...snapshots, copy, `${copy}.draft`, partsOf(copy).folder])
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** Gives the function that calls it off. */
export function removeOnDeath(home: string, name: string): () => void {
  const copy = copyPath(realFolder(home), name);
  const { folder, layers } = partsOf(copy);
  const chores = [
    onDeath(['rm', '-rf', storePath(home, copy), copy, `${copy}.draft`, folder]),
    // It runs first: the kernel leaves an overlay's work folder closed to its owner.
    onDeath(['chmod', '-R', 'u+rwX', layers]),
  ];
  return () => {
    for (const forget of chores) forget();
  };
}

/** Whether a version is a link to bulk data that a copy borrows. It means nothing in the original. */
export function isBorrowed(blobs: Blobs, version: FileVersion | null): boolean {
  const target = version?.link && blobs.get(version.hash);
  return target ? Buffer.from(target).includes(partsOf('').data + sep) : false;
}

/** Takes a file or a folder out of `room`, if it all fits. It looks no further than it must. */
function takeRoom(path: string, room: Amount): boolean {
  const { files } = room;
  let { bytes } = room;
  const queue = [path];
  for (const next of queue) {
    const stats = unlessFailed(() => lstatSync(next));
    const names = stats?.isDirectory() && !isLinked(next) && !isCache(next) ? entriesOf(next) : [];
    bytes -= stats?.isFile() ? stats.size : 0;
    if (bytes < 0 || queue.length + names.length > files) return false;
    queue.push(...names.map(({ name }) => join(next, name)));
  }
  Object.assign(room, { files: files - queue.length, bytes });
  return true;
}

/** The sandbox hides these by name in the copy, and must be told of those that the copy only reaches. */
async function secretsIn(root: string, path: string): Promise<string[]> {
  if (guardOf(path) === 'secret') return [path];
  const secrets: string[] = [];
  for (const entry of await readdir(join(root, path), { withFileTypes: true }).catch(() => [])) {
    if (entry.isDirectory()) secrets.push(...(await secretsIn(root, join(path, entry.name))));
    else if (entry.isFile() && guardOf(entry.name) === 'secret') secrets.push(join(path, entry.name));
  }
  return secrets;
}

async function copyTree(
  { root, draft, copy, lender, data, home }: Record<'root' | 'draft' | 'copy' | 'lender' | 'data' | 'home', string>,
  { signal, onProgress }: Copying,
): Promise<Pick<CopyRecord, 'packages' | 'data' | 'secrets' | 'leadsBack'>> {
  const found = { packages: [] as string[], data: [] as string[], secrets: [] as string[], leadsBack: false };
  const ignored = new Set<string>();
  let files = 0;
  let bytes = 0;

  async function copyLink(from: string, to: string, packages: boolean): Promise<void> {
    const target = await readlink(from);
    const leadsTo = resolve(dirname(from), target);
    // A link within the project must stay within the copy, and one that leaves it must still arrive.
    const within = isInside(root, leadsTo);
    // A package of the workspace. Another package that needs it would find the original's.
    if (packages && within && !leadsTo.includes('node_modules') && !isLinked(dirname(leadsTo))) found.leadsBack = true;
    if (!WINDOWS) {
      const inside = target === leadsTo ? relative(dirname(from), leadsTo) || '.' : target;
      return symlink(within ? inside : leadsTo, to);
    }
    // Few accounts on Windows may make a symbolic link. A junction needs no right, but must be absolute, and to a folder.
    if (!(await stat(from)).isDirectory()) return copyOne(from, to);
    await symlink(within ? join(copy, relative(root, leadsTo)) : leadsTo, to, 'junction');
  }

  async function copyOne(from: string, to: string): Promise<void> {
    const { size, atime, mtime } = await stat(from);
    bytes += size;
    if (bytes > MOST_COPIED) {
      throw new Problem(
        `${root} is over ${megabytes(MOST_COPIED)}, too large for a private copy. Grant a subfolder, or use write access.`,
      );
    }
    await copyFile(from, to, constants.COPYFILE_FICLONE);
    // Build tools tell by these what is out of date.
    await utimes(to, atime, mtime).catch(() => {});
    if (files++ % 500 === 0) onProgress?.(`Making a private copy: ${files} files`);
  }

  /** A folder stays a real one, so that its ignore rule still matches, and a command can add a file to it. */
  async function borrow(path: string, entry: Dirent): Promise<void> {
    const lend = (part: string, isFolder: boolean): Promise<void> =>
      WINDOWS && !isFolder
        ? copyOne(join(root, part), join(draft, part))
        : symlink(join(data, part), join(draft, part), 'junction');
    found.data.push(path);
    found.secrets.push(...(await secretsIn(root, path)));
    if (!entry.isDirectory()) return lend(path, false);
    await mkdir(join(draft, path));
    const room = { ...AMID_BULK };
    for (const inner of entriesOf(join(root, path))) {
      signal?.throwIfAborted();
      const child = join(path, inner.name);
      const small = inner.isSymbolicLink() || (room.files > 0 && takeRoom(join(root, child), room));
      if (small || isLinked(join(root, child))) await copyEntry(child, inner, false, true);
      else if (inner.name !== '.git') await lend(child, inner.isDirectory());
    }
  }

  async function copyFolder(path: string, packages: boolean, measured: boolean): Promise<void> {
    if (!packages && !measured && (path === '' || holdsRepository(join(root, path)))) {
      const view = gitViewOf(join(root, path), join(dirname(data), 'no-repository'), signal);
      for (const name of await view.ignored()) ignored.add(join(path, name));
    }
    for (const entry of await readdir(join(root, path), { withFileTypes: true })) {
      signal?.throwIfAborted();
      await copyEntry(join(path, entry.name), entry, packages, measured);
    }
  }

  /** `measured` says that it lies in something ignored that was found small enough, or that a build must write to. */
  async function copyEntry(path: string, entry: Dirent, packages: boolean, measured: boolean): Promise<void> {
    const [from, to] = [join(root, path), join(draft, path)];
    if (entry.name === '.git' || from === home) return;
    if (!packages && PYTHON_PACKAGE.includes(entry.name)) found.leadsBack = true;
    const isIgnored = !measured && ignored.has(path);
    const isData = isIgnored && !isLinked(from) && !isCache(from) && !isBuildOutput(from) && !isInside(from, home);
    try {
      if (entry.isSymbolicLink()) await copyLink(from, to, packages);
      else if (isData && !takeRoom(from, { ...BULK })) await borrow(path, entry);
      else if (entry.isFile()) await copyOne(from, to);
      else if (!entry.isDirectory() || (packages && /^(\.cache|\.vite|\.tmp|__pycache__)/.test(entry.name))) return;
      else if (packages && !/^(@|\.bin$)/.test(entry.name)) await symlink(moved(from, root, lender), to, 'junction');
      else {
        const installed = !packages && isLinked(from);
        if (!installed && isCache(from)) return;
        await mkdir(to);
        if (installed) found.packages.push(path);
        await copyFolder(path, packages || installed, measured || isIgnored);
      }
    } catch (error) {
      // What Junior cannot read in the folder, it could not have worked on there either.
      if (!isAbsent(error) && !UNREADABLE.includes(codeOf(error) ?? '')) throw error;
    }
  }
  await copyFolder('', false, false);
  return found;
}
