import {
  chmodSync,
  chownSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { codeOf, Problem } from '../protocol/problem.ts';
import { entryAt, parentsOf } from './paths.ts';
import { brokenParent, bytesOf, hashOf, holds } from './versions.ts';
import { diskProblem, realFolder, type Workspace } from './workspace.ts';

/** The name of a file that is being written. Only a killed process leaves one, and the repeated write reuses it. */
export const STAGED = '.junior-*.tmp';

/**
 * Takes each path from its `before` to its `after`. All new content is written beside its place first and then
 * renamed in, so a stale file, a missing blob or a full disk changes nothing.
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

  const staged = new Map<string, string>();
  let current = '';
  try {
    for (const { path, before, after } of changes) {
      if (!after) continue;
      current = path;
      const name = STAGED.replace('*', hashOf(Buffer.from(path)).slice(0, 12));
      const file = join(root, dirname(brokenParent(root, path) ?? path), name);
      staged.set(path, file);
      stage(file, bytesOf(ws.blobs, path, after), after, before && { ...before, file: join(root, path) });
    }
    for (const { path, before, after } of changes) {
      current = path;
      if (before && !after) unlinkSync(join(root, path));
    }
    for (const [path, file] of staged) {
      current = path;
      const target = join(root, path);
      if (entryAt(target)?.isDirectory()) removeEmptyTree(target);
      mkdirSync(dirname(target), { recursive: true });
      renameSync(file, target);
    }
  } catch (error) {
    for (const file of staged.values()) if (entryAt(file)) unlinkSync(file);
    throw diskProblem(error, current);
  }
}

/** Why no file can be put at a path, even once the `leaving` files are gone. */
export function obstacleTo(root: string, path: string, leaving: Set<string>): string | undefined {
  const parent = brokenParent(root, path);
  if (parent) return entryAt(join(root, parent)) && !leaving.has(parent) ? `${parent} is not a folder` : undefined;
  if (!entryAt(join(root, path))?.isDirectory()) return undefined;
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
  file: string,
  bytes: Uint8Array,
  after: FileVersion,
  before: (FileVersion & { file: string }) | null,
): void {
  rmSync(file, { force: true });
  if (after.link) {
    symlinkSync(Buffer.from(bytes), file);
    return;
  }
  writeFileSync(file, bytes, { flag: 'wx', mode: 0o600 });
  const replaced = before && !before.link ? entryAt(before.file) : undefined;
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
