/** Runs a task's sensors and records what they say. What it keeps only saves work, and may be lost in a restart. */

import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { fillPrompt } from '../agent/prompts.ts';
import { allowancesOf, heldConnections, withTargets } from '../engine/access.ts';
import { journalNews, notice, noticeOnce, showOutput } from '../engine/recording.ts';
import type { Observed } from '../engine/run.ts';
import { watch } from '../engine/watch.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import { localPortOf } from '../system/sandbox/ports.ts';
import { netChanges, unifiedDiff } from '../workspace/journal.ts';
import { copyPlace, type Place } from '../workspace/place.ts';
import { decodeText } from '../workspace/text.ts';
import { type Baseline, type Blame, blame, type Edited } from './blame.ts';
import { lendCargoBuilds } from './build-folders.ts';
import type { Failure } from './failures.ts';
import { inputsOf, survey } from './inputs.ts';
import { keepReading } from './latest.ts';
import { cut } from './output.ts';
import { type Probe, runOf } from './probes.ts';
import { recordOf, trySensorsFile } from './records.ts';
import { runGuarded, runInCopy } from './rewrites.ts';
import { judgesEachFile, type Reading, type Site, shownCommand, takesFiles } from './run.ts';

import type { Work } from './work.ts';

const TEXT_LIMIT = 2 ** 21;
const MIXED = 'This is new since the task began, but may come from the commits that git took in.';

export type TaskChecks = {
  /** The project as it was before the task. One copy serves, since a file that changes later was copied before it did. */
  baseline?: Place | Problem;
  baselineReadings: Map<string, Reading>;
  /** Edited files that wait for the last edit of their reply. */
  unlinted: Set<string>;
  /** The event of the last command that may have changed what a failing check finds. */
  lastCommand: number | null;
  /** What the model has heard of the checks at the end of a step, so that it does not hear it twice. */
  told: Set<string>;
  /** The checks of which it is settled whether they are part of the goal. */
  sorted: Set<string>;
  /** What failed when the model was last sent back. */
  sentBack?: { names: string; count: number };
};

/** `work` is as it stood when this round of checks began, with what the checks have rewritten since. */
export type Checking = Observed & { checks: TaskChecks; work: Work };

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

export function failureText({ chat }: Observed, { sensor, summary, status }: CheckRun): string {
  const prompt = status === 'unknown' ? 'check-unknown' : 'check-found';
  return fillPrompt(chat.working.setup.prompts, prompt, { sensor, summary });
}

/** The task's latest verdicts on what the probe covers. */
export function lastRuns({ chat }: Observed, { sensor, paths }: Probe): CheckRun[] {
  const own = chat.working.task.checks.filter((run) => run.sensor === sensor.name && run.level === sensor.level);
  return own.filter(({ path }) => path === undefined || paths.includes(path));
}

export async function inputsNow(run: Checking, sensor: Sensor): ReturnType<typeof inputsOf> {
  const marks = await survey(run, run.work.changes, sensor.level !== 'edit');
  return inputsOf(run.place.workspace.root, sensor, marks, run.checks.lastCommand);
}

/** The part of a probe that has no verdict on the files as they are; undefined if there is none. */
export async function outdated(run: Checking, probe: Probe): Promise<Probe | undefined> {
  const last = lastRuns(run, probe).filter(({ inputs }) => inputs);
  if (last.length === 0) return probe;
  const inputs = await inputsNow(run, probe.sensor);
  const standing = last.filter((old) => old.inputs === inputs(old.status, old.path)).map(({ path }) => path);
  if (!judgesEachFile(probe.sensor)) return standing.length > 0 ? undefined : probe;
  const paths = probe.paths.filter((path) => !standing.includes(path));
  return paths.length > 0 ? { ...probe, paths } : undefined;
}

/** Puts the verdicts on record. Gives what to tell the model of the files that the check rewrote. */
export async function runProbe(run: Checking, probe: Probe): Promise<string[]> {
  const { chat, place } = run;
  const { sensor, paths } = probe;
  const { blobs } = place.workspace;
  const edited = netChanges(blobs, run.work.written);
  const own = new Map(
    edited.flatMap(({ path, after }) =>
      after && !after.link && (!judgesEachFile(sensor) || paths.includes(path)) ? [[path, after] as const] : [],
    ),
  );

  // Taken first, so that a file which is saved during the run is checked again.
  let inputs = await inputsNow(run, sensor);
  const site = siteOf(run);
  const { reading, changes } = await readInPlace(run, site, probe, own);
  for (const list of [run.work.written, run.work.changes]) list.push(...changes.filter(({ path }) => own.has(path)));
  if (changes.length > 0) inputs = await inputsNow(run, sensor);

  const room = { blobs, lines: chat.state.limits.checkLines };
  const editOf = editsIn(blobs, netChanges(blobs, run.work.changes), sensor);
  const found = reading.verdict === 'failed' ? blame(reading, await baselineOf(run, site, probe), editOf) : undefined;
  const blamed: Blame | undefined =
    found?.status === 'failed' && run.work.isMixed ? { ...found, status: 'unknown', why: MIXED } : found;
  const runs = judgesEachFile(sensor)
    ? paths.map((path) => {
        const [part, share] = shareOf(path, paths, reading, blamed, editOf);
        return runOf({ sensor, paths: [path] }, part, room, share);
      })
    : [runOf(probe, reading, room, blamed)];
  const isSaid = ({ unable, summary }: CheckRun): boolean =>
    unable === true && chat.working.task.checks.some((old) => old.sensor === sensor.name && old.summary === summary);
  if (runs.every(isSaid)) return [];
  chat.append(
    ...runs.map((one) => ({ type: 'check.ran', run: { ...one, inputs: inputs(one.status, one.path) } }) as const),
  );
  return changes
    .filter(({ path }) => own.has(path))
    .map((change) => {
      const diff = cut(unifiedDiff(blobs, change).split('\n').slice(2), room.lines);
      return fillPrompt(chat.working.setup.prompts, 'check-formatted', { path: change.path, diff });
    });
}

export function siteOf(run: Observed): Site {
  const { place, services, signal } = run;
  const trusts = (command: string): boolean => recordOf(services.store, place.grant.folder).accepted.includes(command);
  return { place, trusts, allowances: allowancesOf(run), signal };
}

/**
 * Runs a sensor in the task's place, where it may rewrite only its `own` files. With none given, it leaves no new file
 * either. What it is allowed is added to `site`.
 */
export async function readInPlace(
  run: Observed,
  site: Site,
  { sensor, paths }: Probe,
  own?: Map<string, FileVersion>,
): Promise<{ reading: Reading; changes: FileChange[] }> {
  const { store, dataFolder } = run.services;
  const ended = new AbortController();
  const held = heldConnections(run, shownCommand(sensor, paths), AbortSignal.any([run.signal, ended.signal]));
  // The baseline gets what this run was allowed, and asks for nothing more.
  async function ask(target: string): Promise<boolean> {
    const allowed = await held(target);
    if (allowed) site.allowances = withTargets(site.allowances, [target]);
    return allowed;
  }
  const doing = { doing: 'checking', label: sensor.name } as const;
  const changes: FileChange[] = [];
  const [reading] = await runGuarded(
    { ...site, onOutput: showOutput(run, doing), ask: site.ask ?? ask },
    sensor,
    [paths],
    {
      own,
      traceless: !own,
      home: store.home,
      dataFolder,
      onNotice: (text) => notice(run, text),
      watch: () => watch(run, { by: 'check', named: [...(own?.keys() ?? [])] }).finally(() => run.show(doing)),
      onChanges(entries) {
        changes.push(...entries.flatMap((entry) => (entry.by === 'check' ? entry.changes : [])));
        journalNews(run, entries);
      },
    },
  ).finally(() => ended.abort());
  if (!reading) throw new Error('A run gave no reading.');
  if (!run.chat.state.owner) await keepReading(store, run.place.grant.folder, run.place, sensor, reading);
  return { reading, changes };
}

/** One file's part in a run over many. What names none of them is held against each. */
function shareOf(
  path: string,
  paths: string[],
  reading: Reading,
  blamed: Blame | undefined,
  editOf: (path: string) => Edited | undefined,
): [Reading, Blame | undefined] {
  const part = { ...reading, ms: Math.round(reading.ms / paths.length) };
  const fileOf = (one: Failure): string => (one.kind === 'diagnostic' && editOf(one.path)?.path) || '';
  if (!blamed?.failures.length || !blamed.all.every((one) => paths.includes(fileOf(one)))) return [part, blamed];
  const isOwn = (one: Failure): boolean => fileOf(one) === path;
  const [counted, all] = [blamed.failures.filter(isOwn), blamed.all.filter(isOwn)];
  if (all.length === 0) return [{ ...part, verdict: 'passed' }, undefined];
  const share: Blame =
    counted.length > 0 ? { ...blamed, failures: counted } : { ...blamed, status: 'inherited', failures: all };
  return [part, { ...share, blocks: share.failures.map(({ lines }) => lines) }];
}

/** Finds a changed file by a path that a tool printed: from the top, from the sensor's folder or from a package's. */
function editsIn(blobs: Blobs, changes: FileChange[], { dir = '.' }: Sensor): (path: string) => Edited | undefined {
  const known = new Map<FileChange, Edited>();
  const sourceOf = (change: FileChange): FileChange =>
    (!change.before && changes.find(({ before, after }) => !after && before?.hash === change.after?.hash)) || change;
  const present = changes.filter(({ after }) => after);
  return (printed) => {
    const isNamed = (exactly: boolean) => (change: FileChange) =>
      [change.path, sourceOf(change).path].some((path) =>
        exactly ? path === posix.join(dir, printed) || path === printed : path.endsWith(`/${printed}`),
      );
    const change = present.find(isNamed(true)) ?? present.find(isNamed(false));
    if (!change) return undefined;
    const { path: from, before } = sourceOf(change);
    const edited = known.get(change) ?? {
      path: change.path,
      from,
      before: before && (textAt(blobs, before) ?? ''),
      after: textAt(blobs, change.after) ?? '',
    };
    known.set(change, edited);
    return edited;
  };
}

async function baselineOf(run: Checking, site: Site, { sensor, paths }: Probe): Promise<Baseline> {
  const { chat, checks, place, signal } = run;
  const { store, dataFolder } = run.services;
  const { request } = chat.working.task;
  const undone = netChanges(store.blobs, run.work.changes);
  const editOf = editsIn(store.blobs, undone, { ...sensor, dir: '.' });
  const oldName = (path: string): string[] => (editOf(path)?.before === null ? [] : [editOf(path)?.from ?? path]);
  const old = takesFiles(sensor) ? paths.flatMap(oldName) : [];
  if (takesFiles(sensor) && !old.length)
    return { reading: { verdict: 'passed', lines: [], output: '', ms: 0 }, faithful: true };

  run.show({ doing: 'checking', label: `${sensor.name}, on the files as they were` });
  const options = { home: store.home, dataFolder, signal, temporary: true };
  async function makeCopy(): Promise<Place | Problem> {
    try {
      const made = await copyPlace(place, `before-${chat.id}-${request.id}`, () => ({ undone }), options);
      await lendCargoBuilds(place.workspace.root, made.workspace.root, sensorsOf(run));
      return made;
    } catch (error) {
      if (signal.aborted || !(error instanceof Problem)) throw error;
      return error;
    }
  }
  checks.baseline ??= await makeCopy();
  const copy = checks.baseline;
  if (copy instanceof Problem) return { missing: copy.message };
  const key = JSON.stringify([sensor.command, sensor.dir, old]);
  const present = old.filter((path) => existsSync(join(copy.workspace.root, path)));
  const reading =
    checks.baselineReadings.get(key) ?? (await runInCopy({ ...site, place: copy }, { sensor, paths: present }));
  if (reading.verdict !== 'unable') checks.baselineReadings.set(key, reading);
  // A server on this machine, such as a dev server, may be running today's code.
  return { reading, faithful: !site.allowances.hosts.some(localPortOf) && (await copy.faithful()) };
}
