/** Which runs of the sensors are due, and the record of each. */

import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { type CheckLevel, type CheckRun, type Sensor, SensorRole, SYNTAX } from '../protocol/checks.ts';
import { storeOutput } from '../protocol/masks.ts';
import type { Blobs } from '../protocol/storage.ts';
import { allFiles, globFilter } from '../workspace/listing.ts';
import { type Blame, blame as blameOf } from './blame.ts';
import { cut, cutEach } from './output.ts';
import { judgesEachFile, type Reading, shownCommand, takesFiles } from './run.ts';
import { newSyntaxErrors } from './syntax.ts';
import { isTestFile } from './weakening.ts';

/** One run of a sensor that is due, with the files that it is given. */
export type Probe = { sensor: Sensor; paths: string[] };

const DOCUMENT = /\.(md|mdx|markdown|rst|adoc)$|(^|\/)(README|LICEN[CS]E|CHANGE(LOG|S)|NOTES?|AUTHORS)(\.txt)?$/i;
const PROGRAM = /\.([cm]?[jt]sx?|vue|svelte|pyi?|go|rs|php|java|kt|[cf]s|rb|swift)$/;

export function isDocument(path: string): boolean {
  return DOCUMENT.test(path) && !isTestFile(path);
}

/** Whether a change to a file wakes the sensor. Tests that watch a language also watch the data that it may read. */
export async function watchedBy(root: string, sensor: Sensor): Promise<(path: string) => boolean> {
  const { files = [], role } = sensor;
  const base = posix.join(sensor.dir ?? '.', '/').replace(/^\.\//, '');
  const globs = await Promise.all(files.map(async (glob) => ({ glob, matches: await globFilter(root, { glob }) })));
  const readsData = role === 'tests' && !takesFiles(sensor) && files.some((glob) => glob.startsWith('*.'));
  return (path) => {
    const inside = path.startsWith(base);
    if (takesFiles(sensor) && !inside) return false;
    if (inside && (files.length === 0 || (readsData && !PROGRAM.test(path) && !isDocument(path)))) return true;
    return globs.some(({ glob, matches }) => (inside || glob.includes('/')) && matches(path));
  };
}

/** The runs that a set of changed files calls for. A deleted file wakes a sensor but is never handed to it. */
export async function probesFor(
  root: string,
  sensors: Sensor[],
  present: string[],
  deleted: string[] = [],
): Promise<Probe[]> {
  const probes: Probe[] = [];
  for (const sensor of sensors) {
    const watches = await watchedBy(root, sensor);
    const paths = present.filter(watches);
    if (sensor.command.includes('{file}')) for (const path of paths) probes.push({ sensor, paths: [path] });
    else if (paths.length || (!takesFiles(sensor) && deleted.some(watches))) probes.push({ sensor, paths });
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
  const each = sensors.map((sensor) =>
    takesFiles(sensor) ? probesFor(root, [sensor], files) : [{ sensor, paths: [] }],
  );
  return (await Promise.all(each)).flat();
}

/** `lines` is the most that a summary may have. */
type Room = { blobs: Blobs; lines: number };

/** With no `blame`, any failure counts. */
export function runOf({ sensor, paths }: Probe, reading: Reading, room: Room, blame?: Blame): CheckRun {
  const { verdict, output, ms, hindrances = [] } = reading;
  const blocks = verdict === 'passed' ? [] : (blame?.blocks ?? [reading.lines]);
  const isListed = blame !== undefined && blocks[0] === blame.failures[0]?.lines;
  const names = (blame?.failures ?? []).map((one) =>
    one.kind === 'test' ? one.id : `${one.path}:${one.line} ${one.rule}`.trim(),
  );
  const causes = verdict === 'failed' ? hindrances : [];
  return {
    sensor: sensor.name,
    level: sensor.level,
    command: shownCommand(sensor, paths),
    ...(judgesEachFile(sensor) && paths.length === 1 && { path: paths[0] }),
    ...(verdict === 'unable' ? { status: 'skipped', unable: true } : { status: blame?.status ?? verdict }),
    ...(reading.hung && { hung: true }),
    summary: [blame?.why, isListed ? cutEach(blocks, room.lines) : cut(blocks.flat(), room.lines), ...causes]
      .filter(Boolean)
      .join('\n'),
    ...(names.length > 0 && { failing: { count: names.length, first: names.slice(0, 3) } }),
    ...(output.trim() && { full: storeOutput(room.blobs, stripVTControlCharacters(output)) }),
    ms,
  };
}

/** For a run that is judged by itself. Every failure counts, and is listed. */
export function plainRun(sensor: Sensor, reading: Reading, room: Room): CheckRun {
  const clean = { reading: { verdict: 'passed', lines: [], output: '', ms: 0 } satisfies Reading, faithful: true };
  const all = reading.verdict === 'failed' ? blameOf(reading, clean, () => undefined) : undefined;
  return runOf({ sensor, paths: [] }, reading, room, all);
}

export function skippedRun(sensor: Sensor, summary: string): CheckRun {
  const { name, level } = sensor;
  return { sensor: name, level, command: shownCommand(sensor, []), status: 'skipped', summary, ms: 0 };
}

export function repeatedRun(sensor: Sensor, sameAs: string[]): CheckRun {
  return { ...skippedRun(sensor, `It would repeat ${sameAs.join(' and ')}.`), sameAs };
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
