/** Keeps the last run of each slow check, so that a task on the same files need not wait for it. */
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { maskedRun } from '../engine/masking.ts';
import { CheckRun, type Sensor } from '../protocol/checks.ts';
import type { RecordTable } from '../protocol/storage.ts';
import type { Store } from '../store/store.ts';
import { statOf } from '../system/files.ts';
import { allFiles } from '../workspace/listing.ts';
import type { Place } from '../workspace/place.ts';
import { plainRun } from './probes.ts';
import { type Reading, takesFiles } from './run.ts';

/** How long a task's first request waits for its checks, all told. */
export const FAST_MS = 5_000;
/** Installed packages and running services are no part of the files, and change now and then. */
const KEPT_MS = 3_600_000;

/** With no `tree`, all that is known is that the check is slow. */
const Latest = z.object({ at: z.number(), tree: z.string().optional(), run: CheckRun.optional() });
type Latest = z.infer<typeof Latest>;

const table = (store: Store): RecordTable<Latest> => store.records('slow-check', Latest);
const keyOf = (folder: string, { command, dir }: Sensor): string => JSON.stringify([folder, dir, command]);

/** Undefined if a file was saved `since`. */
async function treeOf({ workspace: { root } }: Place, since = Infinity): Promise<string | undefined> {
  const stamps = (await allFiles(root, {})).sort().map((path) => {
    const { size = 0, mtimeMs = 0 } = statOf(join(root, path)) ?? {};
    return { path, size, saved: Math.round(mtimeMs) };
  });
  return stamps.some(({ saved }) => saved >= since) ? undefined : hash('sha1', JSON.stringify(stamps), 'base64');
}

/** For a run that has just ended. */
export async function keepReading(
  store: Store,
  folder: string,
  place: Place,
  sensor: Sensor,
  reading: Reading,
): Promise<void> {
  if (takesFiles(sensor)) return;
  const [key, at] = [keyOf(folder, sensor), Date.now()];
  if (reading.ms < FAST_MS) return void (!reading.hung && table(store).get(key) && table(store).delete(key));
  if (reading.hung || reading.verdict === 'unable' || reading.hindrances?.length) return table(store).put(key, { at });
  const room = { blobs: place.workspace.blobs, lines: store.settings.get().limits.checkLines };
  const run = maskedRun(folder, plainRun(sensor, reading, room));
  table(store).put(key, { at, tree: await treeOf(place, at - reading.ms), run });
}

/** Undefined for a check that is not known to be slow. It has a `run` if that was made on these very files. */
export async function slowCheck(
  store: Store,
  folder: string,
  place: Place,
  sensor: Sensor,
): Promise<{ run?: CheckRun } | undefined> {
  const latest = table(store).get(keyOf(folder, sensor));
  const stands = latest?.tree && Date.now() - latest.at < KEPT_MS && latest.tree === (await treeOf(place));
  return latest && (stands && latest.run ? { run: { ...latest.run, sensor: sensor.name } } : {});
}
