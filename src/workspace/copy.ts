/** Copies a folder and its repository, for work that must leave the original alone. */
import { constants, existsSync, mkdirSync } from 'node:fs';
import { copyFile, mkdir, readdir, readlink, rm, stat, symlink, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { codeOf, Problem } from '../protocol/problem.ts';
import { type CopyRecord, moved, partsOf } from '../system/copies.ts';
import { isInside } from '../system/files.ts';
import { unlockLayers } from '../system/sandbox/overlays.ts';
import { isPythonEnvironment } from '../system/toolchain.ts';
import { copyRepository } from './copy-repository.ts';
import { renameOver } from './paths.ts';
import { storePath } from './snapshots/store.ts';
import { diskProblem, isAbsent, megabytes, realFolder } from './workspace.ts';

export type Copying = { signal?: AbortSignal; onProgress?(label: string): void };

/** Installed packages are linked one by one, not copied: the project's checks find them, and a new one stays private. */
const isPackages = (folder: string): boolean =>
  ['node_modules', '.venv', 'venv'].includes(basename(folder)) || isPythonEnvironment(folder);
const CACHES = ['.next', '.turbo', '.parcel-cache', '.gradle', '.tox', '.nox'];
const WINDOWS = process.platform === 'win32';
/** On Windows that includes a file that another program holds, as Visual Studio does its index. */
const UNREADABLE = ['EACCES', ...(WINDOWS ? ['EPERM', 'EBUSY'] : [])];
const COPY_LIMIT = 8 * 2 ** 30;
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
    const found = await copyTree({ root, draft, copy, lender, home: realFolder(home) }, options);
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

/** Build output that its tool makes again. Cargo's `target` bears the tag, and can be far larger than the project. */
function isCache(folder: string): boolean {
  return CACHES.includes(basename(folder)) || existsSync(join(folder, 'CACHEDIR.TAG'));
}

async function copyTree(
  { root, draft, copy, lender, home }: Record<'root' | 'draft' | 'copy' | 'lender' | 'home', string>,
  { signal, onProgress }: Copying,
): Promise<Pick<CopyRecord, 'packages' | 'leadsBack'>> {
  const found = { packages: [] as string[], leadsBack: false };
  let files = 0;
  let bytes = 0;

  async function copyLink(from: string, to: string, packages: boolean): Promise<void> {
    const target = await readlink(from);
    const leadsTo = resolve(dirname(from), target);
    // A link within the project must stay within the copy, and one that leaves it must still arrive.
    const within = isInside(root, leadsTo);
    // A package of the workspace. Another package that needs it would find the original's.
    if (packages && within && !leadsTo.includes('node_modules') && !isPackages(dirname(leadsTo)))
      found.leadsBack = true;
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
    if (bytes > COPY_LIMIT) {
      throw new Problem(
        `${root} is over ${megabytes(COPY_LIMIT)}, too large for a private copy. Grant a subfolder, or use write access.`,
      );
    }
    await copyFile(from, to, constants.COPYFILE_FICLONE);
    // Build tools tell by these what is out of date.
    await utimes(to, atime, mtime).catch(() => {});
    if (files++ % 500 === 0) onProgress?.(`Making a private copy: ${files} files`);
  }

  async function copyFolder(path: string, packages: boolean): Promise<void> {
    for (const entry of await readdir(join(root, path), { withFileTypes: true })) {
      signal?.throwIfAborted();
      const child = join(path, entry.name);
      const [from, to] = [join(root, child), join(draft, child)];
      if (entry.name === '.git' || from === home || entry.name === '__pycache__') continue;
      if (!packages && PYTHON_PACKAGE.includes(entry.name)) found.leadsBack = true;
      try {
        if (entry.isSymbolicLink()) await copyLink(from, to, packages);
        else if (entry.isFile()) await copyOne(from, to);
        else if (!entry.isDirectory() || (packages && /^\.(cache|vite|tmp)/.test(entry.name))) continue;
        else if (packages && !/^(@|\.bin$)/.test(entry.name)) await symlink(moved(from, root, lender), to, 'junction');
        else {
          const installed = !packages && isPackages(from);
          if (!installed && isCache(from)) continue;
          await mkdir(to);
          if (installed) found.packages.push(child);
          await copyFolder(child, packages || installed);
        }
      } catch (error) {
        // What Junior cannot read in the folder, it could not have worked on there either.
        if (!isAbsent(error) && !UNREADABLE.includes(codeOf(error) ?? '')) throw error;
      }
    }
  }
  await copyFolder('', false);
  return found;
}
