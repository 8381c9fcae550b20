import {
  chmodSync,
  chownSync,
  mkdirSync,
  readdirSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { codeOf, Problem } from '../protocol/problem.ts';
import { onDeath } from '../system/processes/watchdog.ts';
import { entryAt, otherSpelling, parentsOf, renameOver } from './paths.ts';
import { brokenParent, bytesOf, hashOf, holds } from './versions.ts';
import { diskProblem, realFolder, type Workspace } from './workspace.ts';

/** The name of a file that is being written. Only a power cut leaves one, and the repeated write reuses it. */
export const STAGED = '.junior-*.tmp';
/** Content reaches the disk before its rename, or a power cut could leave an empty file. Each wait takes milliseconds. */
const MOST_FLUSHED = 100;

/**
 * Takes each path from its `before` to its `after`. All new content is written beside its place first and then
 * renamed in, so a stale file, a missing blob or a full disk changes nothing. A later failure is taken back.
 */
export function applyChanges(ws: Workspace, changes: FileChange[]): void {
  const { root } = ws;
  realFolder(root);
  const leaving = new Set(changes.filter(({ after }) => !after).map(({ path }) => path));
  for (const change of changes) {
    if (!holds(root, change.path, change.before)) {
      throw new Problem(`${change.path} changed in the meantime, so nothing was written.`);
    }
    const obstacle = change.after && obstacleTo(root, change.path, leaving);
    if (obstacle) throw new Problem(`Cannot write ${change.path}: ${obstacle}.`);
  }

  const flush = changes.length <= MOST_FLUSHED;
  const staged = new Map<FileChange, string>();
  const forget = onDeath(['rm', '-f', ...changes.map(({ path }) => stagingPlace(root, path))]);
  const done: FileChange[] = [];
  let current = '';
  try {
    for (const change of changes) {
      if (!change.after) continue;
      current = change.path;
      const file = stagingPlace(root, current);
      staged.set(change, file);
      stage(ws, file, { ...change, after: change.after }, flush);
    }
    for (const change of changes) {
      if (!change.before || change.after) continue;
      current = change.path;
      unlinkSync(join(root, current));
      done.push(change);
    }
    for (const [change, file] of staged) {
      current = change.path;
      putInPlace(file, join(root, current));
      done.push(change);
    }
  } catch (error) {
    for (const file of staged.values()) if (entryAt(file)) unlinkSync(file);
    for (const change of done.reverse()) takeBack(ws, change);
    throw diskProblem(error, current);
  } finally {
    forget();
  }
}

/** Nothing has journalled the change yet, so no rewind could bring back a file that a failed move had removed. */
function takeBack(ws: Workspace, { path, before, after }: FileChange): void {
  const [file, target] = [stagingPlace(ws.root, path), join(ws.root, path)];
  try {
    if (before) {
      stage(ws, file, { path, before: after, after: before }, false);
      putInPlace(file, target);
    } else unlinkSync(target);
  } catch {
    // The first failure is the one to report, and the other files can still go back.
  }
}

function stagingPlace(root: string, path: string): string {
  const name = STAGED.replace('*', hashOf(Buffer.from(path)).slice(0, 12));
  return join(root, dirname(brokenParent(root, path) ?? path), name);
}

function putInPlace(file: string, target: string): void {
  if (entryAt(target)?.isDirectory()) removeEmptyTree(target);
  mkdirSync(dirname(target), { recursive: true });
  renameOver(file, target);
}

/** Why no file can be put at a path, even once the `leaving` files are gone. */
export function obstacleTo(root: string, path: string, leaving: Set<string>): string | undefined {
  const parent = brokenParent(root, path);
  if (parent) return entryAt(join(root, parent)) && !leaving.has(parent) ? `${parent} is not a folder` : undefined;
  if (!entryAt(join(root, path))?.isDirectory()) {
    const twin = otherSpelling(root, path);
    return twin && !leaving.has(twin) ? `this disk takes it for ${twin}` : undefined;
  }
  return filesUnder(root, path).some((file) => !leaving.has(file)) ? 'a folder has that name' : undefined;
}

/** Everything but folders below a folder, with no link followed. */
export function* filesUnder(root: string, folder: string): Generator<string> {
  for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
    if (entry.isDirectory()) yield* filesUnder(root, `${folder}/${entry.name}`);
    else yield `${folder}/${entry.name}`;
  }
}

function stage(
  { root, blobs }: Workspace,
  file: string,
  { path, before, after }: Pick<FileChange, 'path' | 'before'> & { after: FileVersion },
  flush: boolean,
): void {
  const bytes = bytesOf(blobs, path, after);
  rmSync(file, { force: true });
  if (after.link) {
    symlinkSync(Buffer.from(bytes), file);
    return;
  }
  writeFileSync(file, bytes, { flag: 'wx', mode: 0o600, flush });
  const replaced = before && !before.link ? entryAt(join(root, path)) : undefined;
  try {
    chmodSync(file, replaced && before?.mode === after.mode ? replaced.mode : after.mode);
    if (replaced && process.platform !== 'win32') chownSync(file, replaced.uid, replaced.gid);
  } catch (error) {
    // Some disks keep no permissions, and only root may give a file away.
    if (!['EPERM', 'ENOTSUP', 'EINVAL'].includes(codeOf(error) ?? '')) throw error;
  }
}

/** Fails on any file in it. */
export function removeEmptyTree(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyTree(join(folder, entry.name));
  }
  rmdirSync(folder);
}

/** Removes the folders that deleted files left empty, except those that are older than `since`. */
export function pruneFolders(root: string, changes: FileChange[], since: number): void {
  const folders = new Set(changes.flatMap(({ path, after }) => (after ? [] : parentsOf(path))));
  for (const folder of [...folders].sort().reverse()) {
    const stats = brokenParent(root, folder) ? undefined : entryAt(join(root, folder));
    if (!stats?.isDirectory() || (stats.birthtimeMs > 0 && stats.birthtimeMs < since)) continue;
    if (readdirSync(join(root, folder)).length === 0) rmdirSync(join(root, folder));
  }
}
