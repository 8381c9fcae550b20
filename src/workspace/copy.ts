/** Copies a folder and its repository, for work that must leave the original alone. */
import { constants, existsSync, mkdirSync } from 'node:fs';
import { copyFile, cp, mkdir, readdir, readlink, rm, stat, symlink } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { codeOf, Problem } from '../protocol/problem.ts';
import { isInside } from '../system/files.ts';
import { allowNoGit, askGit, git } from './git.ts';
import { renameOver } from './paths.ts';
import { storePath } from './snapshots/store.ts';
import { diskProblem, isAbsent, megabytes, realFolder } from './workspace.ts';

export type Copying = { signal?: AbortSignal; onProgress?(label: string): void };

/** Installed packages are linked one by one, not copied: the project's checks find them, and a new one stays private. */
const PACKAGES = ['node_modules', '.venv', 'venv'];
const CACHES = ['.next', '.turbo', '.parcel-cache', '.gradle', '.tox', '.nox'];
const WINDOWS = process.platform === 'win32';
/** On Windows that includes a file that another program holds, as Visual Studio does its index. */
const UNREADABLE = ['EACCES', ...(WINDOWS ? ['EPERM', 'EBUSY'] : [])];
const COPY_LIMIT = 8 * 2 ** 30;
const CARRIED_SETTINGS = ['user.name', 'user.email', 'core.hooksPath', 'core.autocrlf', 'core.fileMode'];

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
    await rm(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true, mode: 0o700 });
    await copyTree({ root, draft, copy, home: realFolder(home) }, options);
    await copyRepository(root, draft, options.signal);
    adjust?.(realFolder(draft));
    renameOver(draft, copy);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    options.signal?.throwIfAborted();
    throw diskProblem(error, `a private copy of ${folder}`);
  }
  return realFolder(copy);
}

export async function removeCopy(home: string, name: string): Promise<void> {
  const copy = copyPath(home, name);
  const snapshots = existsSync(copy) ? [storePath(home, realFolder(copy))] : [];
  for (const path of [...snapshots, copy, `${copy}.draft`])
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** Build output that its tool makes again. Cargo's `target` bears the tag, and can be far larger than the project. */
function isCache(folder: string): boolean {
  return CACHES.includes(basename(folder)) || existsSync(join(folder, 'CACHEDIR.TAG'));
}

async function copyTree(
  { root, draft, copy, home }: Record<'root' | 'draft' | 'copy' | 'home', string>,
  { signal, onProgress }: Copying,
): Promise<void> {
  let files = 0;
  let bytes = 0;

  async function copyLink(from: string, to: string): Promise<void> {
    const target = await readlink(from);
    const leadsTo = resolve(dirname(from), target);
    // A link within the project must stay within the copy, and one that leaves it must still arrive.
    const within = isInside(root, leadsTo);
    if (!WINDOWS) {
      const inside = target === leadsTo ? relative(dirname(from), leadsTo) || '.' : target;
      return symlink(within ? inside : leadsTo, to);
    }
    // Few accounts on Windows may make a symbolic link. A junction needs no right, but must be absolute, and to a folder.
    if (!(await stat(from)).isDirectory()) return copyOne(from, to);
    await symlink(within ? join(copy, relative(root, leadsTo)) : leadsTo, to, 'junction');
  }

  async function copyOne(from: string, to: string): Promise<void> {
    bytes += (await stat(from)).size;
    if (bytes > COPY_LIMIT) {
      throw new Problem(
        `${root} is over ${megabytes(COPY_LIMIT)}, too large for a private copy. Grant a subfolder, or use write access.`,
      );
    }
    await copyFile(from, to, constants.COPYFILE_FICLONE);
    if (files++ % 500 === 0) onProgress?.(`Making a private copy: ${files} files`);
  }

  async function copyFolder(path: string, packages: boolean): Promise<void> {
    for (const entry of await readdir(join(root, path), { withFileTypes: true })) {
      signal?.throwIfAborted();
      const child = join(path, entry.name);
      const [from, to] = [join(root, child), join(draft, child)];
      if (entry.name === '.git' || from === home || entry.name === '__pycache__') continue;
      try {
        if (entry.isSymbolicLink()) await copyLink(from, to);
        else if (entry.isFile()) await copyOne(from, to);
        else if (!entry.isDirectory() || (packages && /^\.(cache|vite|tmp)/.test(entry.name))) continue;
        else if (packages && !/^(@|\.bin$)/.test(entry.name)) await symlink(from, to, 'junction');
        else if (PACKAGES.includes(entry.name) || !isCache(from)) {
          await mkdir(to);
          await copyFolder(child, packages || PACKAGES.includes(entry.name));
        }
      } catch (error) {
        // What Junior cannot read in the folder, it could not have worked on there either.
        if (!isAbsent(error) && !UNREADABLE.includes(codeOf(error) ?? '')) throw error;
      }
    }
  }
  await copyFolder('', false);
}

/**
 * A repository of the copy's own. It borrows the original's objects for reading and has no remote. The copy of a
 * subfolder starts a new history, since the old one holds files from outside the grant.
 */
async function copyRepository(root: string, copy: string, signal?: AbortSignal): Promise<void> {
  const [original, own] = [
    { cwd: root, signal },
    { cwd: copy, signal },
  ];
  const prefix = await askGit(['rev-parse', '--show-prefix'], original).catch(allowNoGit);
  if (prefix === undefined) return;

  if (prefix === '') {
    await git(['clone', '--quiet', '--bare', '--shared', '--template=', '--', root, '.git'], own);
    await git(['config', 'core.bare', 'false'], own);
    await askGit(['config', '--remove-section', 'remote.origin'], own);
    const common = resolve(root, await git(['rev-parse', '--git-common-dir'], original));
    for (const part of ['hooks', join('info', 'exclude')]) {
      if (existsSync(join(common, part))) await cp(join(common, part), join(copy, '.git', part), { recursive: true });
    }
  } else await git(['init', '--quiet', '--template='], own);

  for (const key of CARRIED_SETTINGS) {
    const value = await askGit(['config', '--get', key], original);
    if (value !== undefined) await git(['config', '--', key, value], own);
  }
  if (prefix === '') {
    await git(['reset', '--quiet'], own);
    return;
  }
  const tracked = await git(['ls-files', '-z', '--cached'], original);
  await askGit(['update-index', '--add', '--remove', '-z', '--stdin'], { ...own, stdin: tracked });
  const identity = ['-c', 'user.name=Junior', '-c', 'user.email=junior@localhost'];
  const commit = await git(
    [...identity, 'commit-tree', '-m', 'Start the private copy', await git(['write-tree'], own)],
    own,
  );
  await git(['update-ref', 'HEAD', commit], own);
}
