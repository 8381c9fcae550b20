import { hash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { FileVersion } from '../protocol/files.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import { isInside } from '../system/files.ts';
import { entryAt, otherSpelling, parentsOf } from './paths.ts';
import { diskProblem, FILE_LIMIT, megabytes, type Workspace } from './workspace.ts';

export const NEW_FILE_MODE = 0o666 & ~process.umask();

export const hashOf = (bytes: Uint8Array): string => hash('sha256', bytes);

/** What a journal path holds now, with its bytes stored. */
export function versionOnDisk(ws: Workspace, path: string): FileVersion | null {
  return readVersion(ws.root, path, (bytes) => ws.blobs.put(bytes));
}

/** Whether a journal path holds this version. Stores nothing. */
export function holds(root: string, path: string, version: FileVersion | null): boolean {
  const found = catchProblem(() => readVersion(root, path, hashOf));
  return !(found instanceof Problem) && sameVersion(found, version);
}

/** Of the permissions only the right to execute counts, as in git. */
export function sameVersion(a: FileVersion | null, b: FileVersion | null): boolean {
  if (!a || !b) return a === b;
  return a.hash === b.hash && !a.link === !b.link && (a.link === true || (a.mode & 0o100) === (b.mode & 0o100));
}

/** The outermost parent of a journal path that is not a real folder: missing, a file or a link. */
export function brokenParent(root: string, path: string): string | undefined {
  if (!isInside(root, join(root, path))) throw new Problem(`${path} is outside the project folder.`);
  return parentsOf(path).find((parent) => !entryAt(join(root, parent))?.isDirectory());
}

/**
 * No link is followed, so a folder that was swapped for a link holds none of its old files. Nor does a path hold a file
 * of another case: the rewind of a rename from `a` to `A` would find `a` in place, and only delete `A`.
 */
function readVersion(root: string, path: string, name: (bytes: Uint8Array) => string): FileVersion | null {
  try {
    const absolute = join(root, path);
    const stats = brokenParent(root, path) ? undefined : entryAt(absolute);
    if (!stats || stats.isDirectory() || otherSpelling(root, path)) return null;
    if (stats.isSymbolicLink()) return { hash: name(readlinkSync(absolute, 'buffer')), mode: 0o777, link: true };
    if (!stats.isFile()) throw new Problem(`${path} is a pipe, socket or device, not a file.`);
    if (stats.size > FILE_LIMIT) {
      throw new Problem(`${path} is over ${megabytes(FILE_LIMIT)}, too large to record for rewind.`);
    }
    return { hash: name(readFileSync(absolute)), mode: stats.mode & 0o7777 };
  } catch (error) {
    throw diskProblem(error, path);
  }
}

export function bytesOf(blobs: Blobs, path: string, version: FileVersion): Uint8Array {
  const bytes = blobs.get(version.hash);
  if (!bytes)
    throw new Problem(`The recorded content of ${path} is missing from Junior's data, so nothing was changed.`);
  return bytes;
}
