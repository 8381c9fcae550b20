/** Works out how to bring files to wanted versions without losing what someone else wrote, and does it. */

import { posix } from 'node:path';
import type { FileChange, FileVersion, Uncovered } from '../../protocol/files.ts';
import { catchProblem, Problem } from '../../protocol/problem.ts';
import type { Conflict, FilePlan, OnConflict } from '../../protocol/rewind.ts';
import { obstacleTo, pruneFolders } from '../../workspace/apply.ts';
import { applyChanges, changeOf, holds, reversed, sameVersion, versionOnDisk } from '../../workspace/journal.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Chat } from '../chats.ts';
import type { Entry } from './history.ts';

/** A file is to go from `expected` to `wanted`. `mixed` says that someone else's work lies between the two. */
export type Move = { path: string; expected: FileVersion | null; wanted: FileVersion | null; mixed?: boolean };

/** `arrived` are the files that hold what is wanted already, as after a crash half-way. */
export type Plan = FilePlan & { arrived: FileChange[] };

export function byPath(entries: Entry[]): Map<string, FileChange[]> {
  return Map.groupBy(
    entries.flatMap(({ changes }) => changes),
    ({ path }) => path,
  );
}

/** Each path goes from its last `after` back to its first `before`. */
export function movesBack(entries: Entry[]): Move[] {
  return [...byPath(entries)].map(([path, steps]) => ({
    path,
    expected: steps.at(-1)?.after ?? null,
    wanted: steps[0]?.before ?? null,
    mixed: hasGap(steps),
  }));
}

/** Whether a step began from something that the one before did not leave, and that was not taken back since. */
function hasGap(steps: FileChange[]): boolean {
  const clean: (FileVersion | null)[] = [steps[0]?.before ?? null];
  let gap = false;
  for (const [index, { before, after }] of steps.entries()) {
    gap ||= index > 0 && !sameVersion(before, steps[index - 1]?.after ?? null);
    if (!gap) clean.push(after);
    else if (clean.some((version) => sameVersion(version, after))) gap = false;
  }
  return gap;
}

/** Whether a file is one of `paths` or lies in one of them. With no paths, every file is. */
export function isUnder(paths: string[] = ['.']): (file: { path: string }) => boolean {
  const folders = paths.map((path) => posix.normalize(`${path}/`));
  return ({ path }) => folders.some((folder) => folder === './' || `${path}/`.startsWith(folder));
}

export function uncoveredIn(entries: Entry[]): Uncovered[] {
  return [
    ...new Map(entries.flatMap(({ uncovered = [] }) => uncovered.map((file) => [file.path, file] as const))).values(),
  ];
}

/** `why` explains a file that does not hold what was expected. */
export function planMoves(ws: Workspace, moves: Move[], uncovered: Uncovered[], why: (path: string) => string): Plan {
  const plan: Plan = { changes: [], conflicts: [], arrived: [], uncovered };
  const leaving = new Set(
    moves
      .filter(({ path, expected, wanted, mixed }) => !wanted && !mixed && holds(ws.root, path, expected))
      .map(({ path }) => path),
  );
  for (const { path, expected, wanted, mixed } of moves.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    if (sameVersion(expected, wanted)) continue;
    const change = changeOf(ws, path, expected, wanted);
    const obstacle = wanted && obstacleTo(ws.root, path, leaving);
    if (holds(ws.root, path, wanted)) plan.arrived.push(change);
    else if (obstacle) plan.conflicts.push({ path, why: `It cannot be written: ${obstacle}.` });
    else if (!holds(ws.root, path, expected)) plan.conflicts.push(conflict(ws, path, wanted, why(path)));
    else if (mixed)
      plan.conflicts.push({ path, why: 'It was also edited outside this chat, between its changes.', change });
    else plan.changes.push(change);
  }
  return plan;
}

function conflict(ws: Workspace, path: string, wanted: FileVersion | null, why: string): Conflict {
  const change = catchProblem(() => changeOf(ws, path, versionOnDisk(ws, path), wanted));
  return change instanceof Problem ? { path, why: change.message } : { path, why, change };
}

export function previewOf({ changes, conflicts, uncovered }: Plan): FilePlan {
  return { changes, conflicts, uncovered };
}

/** Folders made after `since` go with their last file. Files that could not be journalled are put back. */
export function carryOut(
  chat: Chat,
  ws: Workspace,
  plan: Plan,
  how: { by: 'rewind' | 'applied'; conflicts: OnConflict; since: number },
): void {
  if (plan.conflicts.length > 0 && how.conflicts === 'stop') {
    const named = plan.conflicts.slice(0, 10);
    const paths = named.map(({ path }) => path).join(', ');
    throw new Problem(`Nothing was done, because of other changes to ${paths}. Choose to keep or to overwrite them.`);
  }
  const overwritten = how.conflicts === 'overwrite' ? plan.conflicts.flatMap(({ change }) => change ?? []) : [];
  const written = [...plan.changes, ...overwritten];
  const changes = [...written, ...plan.arrived];
  if (changes.length === 0) return;
  applyChanges(ws, written);
  try {
    chat.append({ type: 'files.changed', by: how.by, changes });
  } catch (error) {
    applyChanges(ws, written.map(reversed));
    throw error;
  }
  pruneFolders(ws.root, written, how.since);
}
