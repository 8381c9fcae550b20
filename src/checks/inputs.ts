/** What a check's verdict rests on, as a hash: while it stays the same, the check need not run again. */
import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Observed } from '../engine/run.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import type { FileChange } from '../protocol/files.ts';
import { statOf } from '../system/files.ts';
import { holds } from '../workspace/journal.ts';
import { allFiles } from '../workspace/listing.ts';
import { watchedBy } from './probes.ts';

/** The folder's files, each with a mark that is empty while it is as the task found it. */
export type Survey = Map<string, string>;

/** With `whole`, it also sees what the user has saved beside the task, at the cost of a look at every file. */
export async function survey({ chat, place }: Observed, changes: FileChange[], whole: boolean): Promise<Survey> {
  const { root } = place.workspace;
  const { request } = chat.working.task;
  const stampOf = (path: string, since: number): string => {
    const { mtimeMs = 0, size } = statOf(join(root, path)) ?? {};
    return mtimeMs >= since ? `${mtimeMs} ${size}` : '';
  };
  const marks: Survey = new Map(
    (whole ? await allFiles(root, {}) : []).map((path) => [path, stampOf(path, request.at)]),
  );
  for (const [path, own] of Map.groupBy(changes, ({ path }) => path)) {
    const [before, after] = [own[0]?.before ?? null, own.at(-1)?.after ?? null];
    if (!holds(root, path, before)) marks.set(path, holds(root, path, after) ? String(after?.hash) : stampOf(path, 0));
    else if (before) marks.set(path, '');
  }
  return marks;
}

/**
 * Gives the hash for a verdict, on one file or on all. A failure may also be mended by another file, or by a command
 * such as an install, so it rests on more than a pass does. `commands` tells the last such command from others.
 */
export async function inputsOf(
  root: string,
  sensor: Sensor,
  marks: Survey,
  commands: number | null,
): Promise<(status: CheckRun['status'], path?: string) => string> {
  const watches = await watchedBy(root, sensor);
  const digest = (value: unknown): string => hash('sha256', JSON.stringify([sensor, value])).slice(0, 16);
  const changed = [...marks].filter(([, mark]) => mark).sort();
  const watched = digest([changed.filter(([path]) => watches(path)), [...marks.keys()].filter(watches).length]);
  const everything = digest([changed, commands]);
  return (status, path) => {
    if (status === 'failed' || status === 'skipped') return everything;
    return path === undefined ? watched : digest(marks.get(path));
  };
}
