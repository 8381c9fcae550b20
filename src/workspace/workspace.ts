import { realpathSync, statSync } from 'node:fs';
import { codeOf, messageOf, Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';

/** A folder that Junior works in, with the store of its journal. `root` is a real path. */
export type Workspace = { root: string; blobs: Blobs; quotaBytes: number };

/** The largest file that is read, edited or recorded for rewind. */
export const FILE_LIMIT = 32 * 2 ** 20;

export function openWorkspace(folder: string, blobs: Blobs, quotaBytes = Infinity): Workspace {
  return { root: realFolder(folder), blobs, quotaBytes };
}

export function realFolder(folder: string): string {
  try {
    if (statSync(folder).isDirectory()) return realpathSync.native(folder);
  } catch (error) {
    if (!isAbsent(error)) throw diskProblem(error, folder);
    throw new Problem(`The folder ${folder} does not exist. If it was moved or unmounted, put it back and go on.`);
  }
  throw new Problem(`${folder} is a file. Choose a folder.`);
}

export function isAbsent(error: unknown): boolean {
  return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
}

const CAUSES: Record<string, string> = {
  ENOSPC: 'the disk is full. Free some space and try again',
  SQLITE_FULL: "the disk that holds Junior's data is full. Free some space and try again",
  EDQUOT: 'the disk quota is used up. Free some space and try again',
  EFBIG: 'the file is larger than this disk or account allows',
  EACCES: 'permission is denied',
  EPERM: 'permission is denied, or another program holds the file',
  EBUSY: 'another program holds the file. Close it and try again',
  EROFS: 'the disk is read-only',
  ENAMETOOLONG: 'the name is too long',
  ELOOP: 'its symbolic links form a loop',
};

/** A system error in plain words. */
export function diskProblem(error: unknown, path: string): Problem {
  if (error instanceof Problem) return error;
  return new Problem(`Cannot use ${path}: ${CAUSES[codeOf(error) ?? ''] ?? messageOf(error)}.`, messageOf(error));
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MB`;
}
