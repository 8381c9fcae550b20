/** Runs a sensor so that it rewrites no file but those that it may. */
import { randomUUID } from 'node:crypto';
import type { Sensor } from '../protocol/checks.ts';
import type { FileChange, FileVersion, Uncovered } from '../protocol/files.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import { applyChanges, changeOf, holds, reversed } from '../workspace/journal.ts';
import { allFiles } from '../workspace/listing.ts';
import { copyPlace } from '../workspace/place.ts';
import type { Probe } from './probes.ts';
import { programsOf } from './programs.ts';
import { type Reading, runSensor, type Site } from './run.ts';

/** `changes` are what the check has left in the folder. `warning` is for the user. */
export type Guarded = { reading: Reading; changes: FileChange[]; uncovered: Uncovered[]; warning?: string };

type Terms = {
  /** The files that it may rewrite, as they are now. */
  own: Map<string, FileVersion>;
  /** Where a copy is made, if one is needed. */
  home: string;
  dataFolder?: string;
};

/** A build folder that is kept is a mount point, which cannot be deleted. */
const BUSY = /Device or resource busy|\bEBUSY\b/;

/** A build's output must stay for the checks after it, and may lie anywhere. */
export async function fitsOverlay({ place }: Site, sensor: Sensor): Promise<boolean> {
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

export async function runGuarded(site: Site, probe: Probe, terms: Terms): Promise<Guarded> {
  if (!(await fitsOverlay(site, probe.sensor))) return runInPlace(site, probe, terms);
  const reading = await runSensor(site, probe.sensor, probe.paths, { own: [...terms.own.keys()] });
  if (isHampered(reading)) return runInPlace(site, probe, terms);

  const { workspace } = site.place;
  const changes = [...(reading.written ?? [])].flatMap(([path, bytes]) => {
    const before = terms.own.get(path);
    const hash = workspace.blobs.put(bytes);
    return before && before.hash !== hash ? changeOf(workspace, path, before, { ...before, hash }) : [];
  });
  return { reading, changes: changes.filter((change) => applies(site, change)), uncovered: [] };
}

const isHampered = ({ verdict, output }: Reading): boolean => verdict === 'failed' && BUSY.test(output);

/** False where the file has been saved since: that version stays. */
function applies({ place }: Site, change: FileChange): boolean {
  return !(catchProblem(() => applyChanges(place.workspace, [change])) instanceof Problem);
}

/**
 * A snapshot shows which other files changed meanwhile, but not who changed them. So the check runs again in a copy,
 * and a file is put back only if the check writes the very same bytes there.
 */
async function runInPlace(site: Site, probe: Probe, { own, home, dataFolder }: Terms): Promise<Guarded> {
  const { place, signal } = site;
  const { sensor, paths } = probe;
  const [snapshot, sources] = await Promise.all([place.snapshots.take({ signal }), allFiles(place.workspace.root, {})]);
  const reading = await runSensor(site, sensor, paths);
  const { changes, uncovered } = await place.snapshots.changesSince(snapshot);
  const isSource = new Set(sources);
  const foreign = changes.filter(({ path, before }) => before && isSource.has(path) && !own.has(path));
  if (foreign.length === 0) return { reading, changes, uncovered };

  const left: FileChange[] = [];
  try {
    const options = { home, dataFolder, signal, temporary: true };
    const copy = await copyPlace(place, `rewrite-${randomUUID()}`, () => ({ undone: changes }), options);
    try {
      await runSensor({ ...site, place: copy, onOutput: undefined }, sensor, paths);
      for (const change of foreign) {
        const { path, before, after } = change;
        if (holds(copy.workspace.root, path, after)) applies(site, reversed(change));
        else if (!holds(copy.workspace.root, path, before)) left.push(change);
      }
    } finally {
      await copy.close();
    }
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    left.push(...foreign);
  }
  const names = left.map(({ path }) => path).join(', ');
  return {
    reading,
    changes: changes.filter((change) => left.includes(change) || !foreign.includes(change)),
    uncovered,
    warning: names && `While ${sensor.name} ran, ${names} changed. You may have saved it too, so it was not put back.`,
  };
}
