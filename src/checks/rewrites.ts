/** Runs a sensor so that it rewrites no file but those that it may. */

import { randomUUID } from 'node:crypto';
import type { Entry, Watch } from '../engine/watch.ts';
import type { Sensor } from '../protocol/checks.ts';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import { loadShellParser } from '../system/shell-line.ts';
import { applyChanges, changeOf, holds, reversed } from '../workspace/journal.ts';
import { allFiles } from '../workspace/listing.ts';
import { copyPlace } from '../workspace/place.ts';
import type { Probe } from './probes.ts';
import { programsOf } from './programs.ts';
import { type Overlay, type Reading, runSensor, type Site } from './run.ts';

type Terms = {
  /** The files that it may rewrite, as they are now. */
  own?: Map<string, FileVersion>;
  /** The files that it creates go too, unless git ignores them. */
  traceless?: boolean;
  /** Where a copy is made, if one is needed. */
  home: string;
  dataFolder?: string;
  /** Hears what the check has left in the folder, also when it was stopped. */
  onChanges?(left: Entry[]): void;
  watch?(): Promise<Watch>;
  onNotice?(text: string): void;
};

/** A build folder that is kept is a mount point, which cannot be deleted. */
const BUSY = /Device or resource busy|\bEBUSY\b/;

/** A build's output must stay for the checks after it, and may lie anywhere. */
async function fitsOverlay({ place }: Site, sensor: Sensor): Promise<boolean> {
  await loadShellParser();
  const builds = programsOf(place.workspace.root, sensor).some(
    ({ name, args }) =>
      args.includes('clean') || (name.endsWith('tsc') && args.some((arg) => /^(-b|--build)$/.test(arg))),
  );
  return sensor.role !== 'build' && !builds && (await place.shell.overlays());
}

/** For a copy, where a rewrite harms nobody, but would mislead the next check. */
export async function runInCopy(site: Site, { sensor, paths }: Probe): Promise<Reading> {
  const reading = (await fitsOverlay(site, sensor)) && (await runSensor(site, sensor, paths, { own: [] }));
  return reading && !isHampered(reading) ? reading : runSensor(site, sensor, paths);
}

/** One reading for each of `batches`, which are the files of one run each. */
export async function runGuarded(site: Site, sensor: Sensor, batches: string[][], terms: Terms): Promise<Reading[]> {
  if (!(await fitsOverlay(site, sensor))) return runInPlace(site, sensor, batches, terms);
  const { own = new Map<string, FileVersion>(), onChanges } = terms;
  const readings = await runEach(site, sensor, batches, { own: [...own.keys()] });
  if (readings.some(isHampered)) return runInPlace(site, sensor, batches, terms);

  const { workspace } = site.place;
  const written = readings.flatMap(({ written = [] }) => [...written]);
  const changes = written.flatMap(([path, bytes]) => {
    const before = own.get(path);
    const hash = workspace.blobs.put(bytes);
    return before && before.hash !== hash ? changeOf(workspace, path, before, { ...before, hash }) : [];
  });
  onChanges?.([{ type: 'files.changed', by: 'check', changes: changes.filter((change) => applies(site, change)) }]);
  return readings;
}

async function runEach(site: Site, sensor: Sensor, batches: string[][], overlay?: Overlay): Promise<Reading[]> {
  const readings: Reading[] = [];
  for (const paths of batches) readings.push(await runSensor(site, sensor, paths, overlay));
  return readings;
}

const isHampered = ({ verdict, output }: Reading): boolean => verdict !== 'passed' && BUSY.test(output);

/** False where the file has been saved since: that version stays. */
function applies({ place }: Site, change: FileChange): boolean {
  return !(catchProblem(() => applyChanges(place.workspace, [change])) instanceof Problem);
}

/**
 * What the check is known to have rewritten is put back. Where it is not known who changed a file, the check runs again
 * in a copy, and the file is put back only if the check writes the very same bytes there.
 */
async function runInPlace(site: Site, sensor: Sensor, batches: string[][], terms: Terms): Promise<Reading[]> {
  const { place, signal } = site;
  const { own, home, dataFolder, onChanges, onNotice, watch = () => watchPlainly(site) } = terms;
  const [watching, sources] = await Promise.all([watch(), allFiles(place.workspace.root, {})]);
  const isSource = new Set(sources);
  const isForeign = ({ path, before, ignored }: FileChange): boolean =>
    before ? isSource.has(path) && !own?.has(path) : terms.traceless === true && !ignored;
  /** Those that were put back, and those that the check does not write, which are the user's. */
  const settled = new Set<FileChange>();

  async function sortOut(changes: FileChange[], unsure: FileChange[]): Promise<void> {
    const options = { home, dataFolder, signal, temporary: true };
    const copy = await copyPlace(place, `rewrite-${randomUUID()}`, () => ({ undone: changes }), options);
    try {
      await runEach({ ...site, place: copy, onOutput: undefined }, sensor, batches);
      for (const change of unsure) {
        const leaves = (version: FileVersion | null): boolean => holds(copy.workspace.root, change.path, version);
        if (leaves(change.after) ? applies(site, reversed(change)) : leaves(change.before)) settled.add(change);
      }
    } finally {
      await copy.close();
    }
  }

  async function putBack(entries: Entry[]): Promise<void> {
    const by = (author: Entry['by']): FileChange[] =>
      entries.flatMap((entry) => (entry.by === author ? entry.changes : []));
    const [known, unsure] = [by('check').filter(isForeign), by('unknown').filter(isForeign)];
    try {
      // A folder is emptied before it goes.
      for (const change of known.sort((a, b) => b.path.length - a.path.length))
        if (applies(site, reversed(change))) settled.add(change);
      const all = entries.flatMap(({ changes }) => changes);
      if (unsure.length > 0 && !signal?.aborted) await sortOut(all, unsure);
    } catch (error) {
      if (signal?.aborted || !(error instanceof Problem)) throw error;
    } finally {
      onChanges?.(entries.map((entry) => ({ ...entry, changes: entry.changes.filter((one) => !settled.has(one)) })));
    }
    const left = [...known, ...unsure].filter((change) => !settled.has(change)).map(({ path }) => path);
    if (left.length > 0)
      onNotice?.(
        `${sensor.name} may have rewritten ${left.join(', ')}. That was not undone, in case you saved it meanwhile.`,
      );
  }

  return runEach(site, sensor, batches).finally(() => watching.end(putBack));
}

/** Outside a chat, nothing tells who changed a file. */
async function watchPlainly({ place: { snapshots }, signal }: Site): Promise<Watch> {
  const snapshot = await snapshots.take({ signal });
  return {
    snapshot,
    async end(journal) {
      const { changes, uncovered } = await snapshots.changesSince(snapshot);
      await journal([{ type: 'files.changed', by: 'unknown', changes, uncovered }]);
    },
  };
}
