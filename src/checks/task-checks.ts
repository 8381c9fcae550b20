/** Runs a task's sensors and records what they say. What it keeps only saves work, and may be lost in a restart. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { noticeOnce, showOutput } from '../engine/recording.ts';
import { hostsOpenIn } from '../engine/rules.ts';
import type { Observed } from '../engine/run.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import type { FileVersion } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import { netChanges } from '../workspace/journal.ts';
import { copyPlace, type Place } from '../workspace/place.ts';
import { decodeText } from '../workspace/text.ts';
import { type Probe, runOf } from './probes.ts';
import { recordOf, trySensorsFile } from './records.ts';
import { type Reading, runSensor, type Site, takesFiles, takesOneFile } from './run.ts';

const TEXT_LIMIT = 2 ** 21;

export type TaskChecks = {
  /** The state of the files in which each probe last found nothing new. */
  settled: Map<string, string>;
  /** The project as it was before the task. One copy serves, since a file that changes later was copied before it did. */
  baseline?: Place;
  baselineReadings: Map<string, Reading>;
};

export type Checking = Observed & { checks: TaskChecks };

/** Read afresh each time, so that the user's edit counts at once. */
export function sensorsOf(run: Observed): Sensor[] {
  const { file, problem } = trySensorsFile(run.place.grant.folder);
  if (problem) noticeOnce(run, `${problem} Until then, only syntax is checked.`);
  return file?.sensors ?? [];
}

/** Null for no file, and for one that is not text of a readable length. */
export function textAt(blobs: Blobs, version: FileVersion | null | undefined): string | null {
  const bytes = version && !version.link ? blobs.get(version.hash) : undefined;
  return (bytes && bytes.length <= TEXT_LIMIT ? decodeText(bytes)?.text : null) ?? null;
}

/** A probe's name, and the state of the files that it looks at. */
function markOf({ chat }: Observed, { sensor, paths }: Probe): [string, string] {
  const { changes } = chat.working.task;
  const key = `${sensor.name}\0${sensor.command}`;
  if (!takesOneFile(sensor)) return [key, String(changes.length)];
  return [`${key}\0${paths[0]}`, changes.findLast(({ path }) => path === paths[0])?.after?.hash ?? ''];
}

/** Whether the probe already found nothing new in the files as they are. */
export function isSettled(run: Checking, probe: Probe): boolean {
  const [key, state] = markOf(run, probe);
  return run.checks.settled.get(key) === state;
}

export function settle(run: Checking, probe: Probe): void {
  run.checks.settled.set(...markOf(run, probe));
}

export async function runProbe(run: Checking, probe: Probe): Promise<CheckRun> {
  const { chat, services, place, signal } = run;
  const { folder } = place.grant;
  const label = probe.sensor.name;
  const site: Site = {
    place,
    trusts: (command) => !services.unattended && recordOf(services.store, folder).accepted.includes(command),
    hosts: hostsOpenIn(folder, services.settings().rules),
    signal,
  };

  async function baseline(): Promise<Reading | undefined> {
    run.show({ doing: 'checking', label: `${label}, on the files as they were` });
    try {
      return await readBaseline(run, site, probe);
    } catch (error) {
      if (signal.aborted || !(error instanceof Problem)) throw error;
      noticeOnce(run, `Old failures cannot be told from new ones, so all of them count. ${error.message}`);
      return undefined;
    }
  }

  const onOutput = showOutput(run, { doing: 'checking', label });
  const reading = await runSensor({ ...site, onOutput }, probe.sensor, probe.paths);
  const checked = await runOf(probe, reading, {
    blobs: place.workspace.blobs,
    lines: chat.state.limits.checkLines,
    baseline,
  });
  chat.append({ type: 'check.ran', run: checked });
  return checked;
}

async function readBaseline(run: Checking, site: Site, { sensor, paths }: Probe): Promise<Reading | undefined> {
  const { chat, checks, place, signal } = run;
  const { store, dataFolder } = run.services;
  const { changes, request } = chat.working.task;
  const undone = netChanges(store.blobs, changes);
  const created = new Set(undone.filter(({ before }) => !before).map(({ path }) => path));
  const old = takesFiles(sensor) ? paths.filter((path) => !created.has(path)) : [];
  if (takesFiles(sensor) && !old.length) return undefined;
  const key = JSON.stringify([sensor.command, old]);
  const known = checks.baselineReadings.get(key);
  if (known) return known;

  const options = { home: store.home, dataFolder, signal, temporary: true };
  checks.baseline ??= await copyPlace(place, `before-${chat.id}-${request.id}`, () => ({ undone }), options);
  const { root } = checks.baseline.workspace;
  const present = old.filter((path) => existsSync(join(root, path)));
  const reading = await runSensor({ ...site, place: checks.baseline }, sensor, present);
  checks.baselineReadings.set(key, reading);
  return reading;
}
