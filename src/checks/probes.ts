/** Which runs of the sensors are due, and the record of each. */

import { stripVTControlCharacters } from 'node:util';
import { type CheckLevel, type CheckRun, type Sensor, SensorRole, SYNTAX } from '../protocol/checks.ts';
import type { Blobs } from '../protocol/storage.ts';
import { allFiles, globFilter } from '../workspace/listing.ts';
import { cut, introduced } from './output.ts';
import { type Reading, shownCommand, takesFiles, takesOneFile } from './run.ts';
import { newSyntaxErrors } from './syntax.ts';

/** One run of a sensor that is due, with the files that it is given. */
export type Probe = { sensor: Sensor; paths: string[] };

/** The runs that a set of changed files calls for. A deleted file wakes a sensor but is never handed to it. */
export async function probesFor(
  root: string,
  sensors: Sensor[],
  present: string[],
  deleted: string[] = [],
): Promise<Probe[]> {
  const probes: Probe[] = [];
  for (const sensor of sensors) {
    const filters = await Promise.all((sensor.files ?? []).map((glob) => globFilter(root, { glob })));
    const matches = (path: string): boolean => !filters.length || filters.some((filter) => filter(path));
    const paths = present.filter(matches);
    if (takesOneFile(sensor)) for (const path of paths) probes.push({ sensor, paths: [path] });
    else if (paths.length || (!takesFiles(sensor) && deleted.some(matches))) probes.push({ sensor, paths });
  }
  return probes;
}

/** By measured time where all have been timed, otherwise by kind. A formatter always goes first: it changes the file. */
export function cheapestFirst(
  sensors: Sensor[],
  meanMs: (name: string) => number | undefined = () => undefined,
): Sensor[] {
  const timed = sensors.every(({ name }) => meanMs(name) !== undefined);
  const cost = ({ name, role = 'tests' }: Sensor): number =>
    role === 'format' ? -1 : timed ? (meanMs(name) ?? 0) : SensorRole.options.indexOf(role);
  return sensors.toSorted((a, b) => cost(a) - cost(b));
}

/** The sensors of these levels that only judge, in the order to run them. A formatter would change the files. */
export function judgesAt(levels: CheckLevel[], sensors: Sensor[]): Sensor[] {
  const judges = sensors.filter(({ role }) => role !== 'format');
  return levels.flatMap((level) => cheapestFirst(judges.filter((sensor) => sensor.level === level)));
}

/** The runs that cover the whole folder, in as few processes as each command allows. */
export async function everyProbe(root: string, sensors: Sensor[]): Promise<Probe[]> {
  const files = sensors.some(takesFiles) ? (await allFiles(root, {})).sort() : [];
  const each = sensors.map(async (sensor): Promise<Probe[]> => {
    if (!takesFiles(sensor)) return [{ sensor, paths: [] }];
    const probes = await probesFor(root, [sensor], files);
    const together = probes.length > 0 && !sensor.command.includes('{file}');
    return together ? [{ sensor, paths: probes.flatMap(({ paths }) => paths) }] : probes;
  });
  return (await Promise.all(each)).flat();
}

type CheckOptions = {
  blobs: Blobs;
  /** The most lines in a summary. */
  lines: number;
  /** The same run on the files as they were. It is asked for only after a failure. */
  baseline?(): Promise<Reading | undefined>;
};

export async function runOf(probe: Probe, reading: Reading, options: CheckOptions): Promise<CheckRun> {
  const { sensor, paths } = probe;
  const run = (status: CheckRun['status'], lines: string[]): CheckRun => ({
    sensor: sensor.name,
    level: sensor.level,
    command: shownCommand(sensor, paths),
    ...(takesOneFile(sensor) && paths.length === 1 && { path: paths[0] }),
    status,
    summary: cut(lines, options.lines),
    ...(reading.output.trim() && { full: options.blobs.put(stripVTControlCharacters(reading.output)) }),
    ms: reading.ms,
  });
  if (reading.verdict === 'passed') return run('passed', []);
  if (reading.verdict === 'unable') return run('skipped', reading.lines);
  const before = await options.baseline?.();
  if (before?.verdict !== 'failed') return run('failed', reading.lines);
  const fresh = introduced(reading.lines, before.lines);
  return fresh.length ? run('failed', fresh) : run('inherited', reading.lines);
}

/** Undefined where the file's language is unknown or the file is too long. */
export async function checkSyntax(
  path: string,
  text: string,
  before: () => string | undefined,
): Promise<CheckRun | undefined> {
  const started = performance.now();
  const errors = await newSyntaxErrors(path, text, before);
  if (!errors) return undefined;
  const ms = Math.round(performance.now() - started);
  return {
    sensor: SYNTAX,
    level: 'edit',
    path,
    status: errors.length ? 'failed' : 'passed',
    summary: errors.join('\n'),
    ms,
  };
}
