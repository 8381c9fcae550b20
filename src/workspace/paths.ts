import { existsSync, lstatSync, readlinkSync, realpathSync, renameSync, type Stats } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { codeOf, Problem } from '../protocol/problem.ts';
import { isInside } from '../system/files.ts';
import { diskProblem, isAbsent, realFolder } from './workspace.ts';

/** `relative` has forward slashes, and is `.` for the root. */
export type ResolvedPath = { absolute: string; relative: string };

const PATH_LIMIT = 4_096;
/** Rooted at a drive, a share or a home folder: on Linux and macOS these would pass for relative names. */
const FOREIGN_ROOT = /^([a-z]:[\\/]|\\\\|~[\\/])/i;

/** Where a path really leads once every link is followed, dangling ones too. Refuses what lies outside the root. */
export function resolveInside(root: string, path: string): ResolvedPath {
  return place(root, path, follow);
}

/** Like `resolveInside`, but a link at the end of the path stands for itself. For moving and deleting. */
export function resolveEntry(root: string, path: string): ResolvedPath {
  return place(root, path, (absolute) => {
    const entry = join(follow(dirname(absolute)), basename(absolute));
    // Following anything else only corrects its case.
    return entryAt(entry)?.isSymbolicLink() ? entry : follow(entry);
  });
}

function place(root: string, path: string, locate: (absolute: string) => string): ResolvedPath {
  if (path.length > PATH_LIMIT) throw new Problem(`A path can have at most ${PATH_LIMIT} characters.`);
  if (/\p{Cc}/u.test(path)) throw new Problem(`The path ${JSON.stringify(path)} holds a control character.`);
  realFolder(root);
  if (FOREIGN_ROOT.test(path) && !isAbsolute(path)) throw outside(root, path);
  // Merely looking at a share makes Windows sign in to its host.
  if (resolve(root, path).startsWith('\\\\') && !isInside(root, resolve(root, path))) throw outside(root, path);
  let absolute: string;
  try {
    absolute = locate(resolve(root, spelledOnDisk(root, path)));
  } catch (error) {
    throw diskProblem(error, path);
  }
  if (!isInside(root, absolute)) throw outside(root, path);
  const inside = slashedPath(root, absolute);
  const unfit = process.platform === 'win32' ? unfitForWindows(inside) : undefined;
  if (unfit && !entryAt(absolute)) throw new Problem(`Windows does not allow the name ${unfit}. Choose another.`);
  return { absolute, relative: inside || '.' };
}

/** Models write backslashes, composed accents and escapes for invisible characters, whatever the disk holds. */
function spelledOnDisk(root: string, path: string): string {
  const slashed = path.replaceAll('\\', '/');
  const unescaped = path.replace(/\\u([\da-f]{4})/gi, (written, code) => {
    const character = String.fromCharCode(Number.parseInt(code, 16));
    return /\p{Cc}/u.test(character) ? written : character;
  });
  const spellings = new Set([path, slashed, slashed.normalize('NFC'), slashed.normalize('NFD'), unescaped]);
  if (spellings.size === 1) return path;
  return [...spellings].find((spelling) => existsSync(resolve(root, spelling))) ?? slashed;
}

function follow(absolute: string, links = 0): string {
  try {
    return realpathSync.native(absolute);
  } catch (error) {
    if (!isAbsent(error) || dirname(absolute) === absolute) throw error;
  }
  const parent = follow(dirname(absolute), links);
  const entry = join(parent, basename(absolute));
  if (!entryAt(entry)?.isSymbolicLink()) return entry;
  if (links > 40) throw Object.assign(new Error('Too many links'), { code: 'ELOOP' });
  return follow(resolve(parent, readlinkSync(entry)), links + 1);
}

/** What is at a path, without following a link there. */
export function entryAt(absolute: string): Stats | undefined {
  try {
    return lstatSync(absolute, { throwIfNoEntry: false });
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

/** The folders above a relative path, outermost first. */
export function parentsOf(path: string): string[] {
  const parts = path.split('/');
  return parts.slice(1).map((_, index) => parts.slice(0, index + 1).join('/'));
}

function outside(root: string, path: string): Problem {
  const invented = (isAbsolute(path) || FOREIGN_ROOT.test(path)) && !isInside(root, resolve(path));
  if (!invented && !FOREIGN_ROOT.test(path))
    return new Problem(`${path} leads outside the project folder. Use a relative path that stays inside it`);
  // The invented path is not repeated: a small model would copy it into its next call.
  const meant = probablyMeant(root, path);
  return new Problem(`That path leads outside the project folder. Call again with a relative path, probably ${meant}`);
}

/** The longest tail of an invented path that exists here, or failing that, whose folder does. */
function probablyMeant(root: string, path: string): string {
  const parts = path.split(/[\\/]/).filter((part) => part !== '' && part !== '.' && part !== '..');
  const tails = parts.map((_, index) => parts.slice(index).join('/'));
  const exists = (tail: string): boolean => existsSync(join(root, tail));
  return tails.find(exists) ?? tails.find((tail) => exists(dirname(tail))) ?? '.';
}

// The rest is where the disks of Windows and macOS differ from those of Linux.

const DEVICE = /^(con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³]) *(\.|$)/i;
const HELD = ['EPERM', 'EACCES', 'EBUSY'];
const RETRY_MS = [10, 30, 100, 300, 600];

/** A path below `root` as the journal and the model know it: with forward slashes. */
export function slashedPath(root: string, absolute: string): string {
  return relative(root, absolute).split(sep).join('/');
}

/** Node can create such a name on Windows, but git and most other programs then cannot open or delete it. */
export function unfitForWindows(path: string): string | undefined {
  return path.split('/').find((name) => DEVICE.test(name) || /[<>:"|?*]|[. ]$/.test(name));
}

/** Where the disk ignores case, a path can find a file that is spelled otherwise. This is that other spelling. */
export function otherSpelling(root: string, path: string): string | undefined {
  try {
    const real = slashedPath(root, realpathSync.native(join(root, path)));
    const [found, asked] = [real.normalize(), path.normalize()];
    if (found === asked || found.toLowerCase() !== asked.toLowerCase()) return undefined;
    return lstatSync(join(root, path)).isSymbolicLink() ? undefined : real;
  } catch {
    return undefined;
  }
}

/** On Windows a rename fails while any program has either file open, as a virus scanner does just after a write. */
export function renameOver(from: string, to: string): void {
  for (const ms of process.platform === 'win32' ? RETRY_MS : []) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      if (!HELD.includes(codeOf(error) ?? '')) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    }
  }
  renameSync(from, to);
}
