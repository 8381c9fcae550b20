/** The second and fourth levels: the checks that can send the agent back. */

import { fillPrompt, type PromptName } from '../agent/prompts.ts';
import { isLastStep } from '../agent/state.ts';
import type { Verdict } from '../engine/run.ts';
import type { CheckLevel, CheckRun, Sensor } from '../protocol/checks.ts';
import { loadShellParser } from '../system/shell-line.ts';
import { netChanges } from '../workspace/journal.ts';
import { lintEdited } from './after-edit.ts';
import { useOfSensors } from './history.ts';
import { nextTry } from './next-try.ts';
import { type Judged, standIns, widestFirst } from './overlap.ts';
import { cheapestFirst, isDocument, type Probe, probesFor, repeatedRun, skippedRun } from './probes.ts';
import { judgesEachFile } from './run.ts';
import { type Checking, failureText, lastRuns, outdated, runProbe, sensorsOf } from './task-checks.ts';
import { workOf } from './work.ts';

/** A command can change thousands of files, and these sensors start a process, or record a verdict, for each. */
const MOST_FILE_RUNS = 40;
const MOST_FILES = 500;
const FAILURES_TOLD = 3;
const NAMES_TOLD = 3;

export async function checkStep(ending: Omit<Checking, 'work'>): Promise<Verdict | undefined> {
  if (sensorsOf(ending).length === 0) return undefined;
  const notes = await lintEdited(ending);
  const run = { ...ending, work: await workOf(ending) };
  const woken = await wake(run, cheapestFirst(sensorsOf(run)));
  const at = (...levels: CheckLevel[]): Probe[] => woken.filter(({ sensor }) => levels.includes(sensor.level));
  // A linter also owes a look at what commands wrote and at what the model left unfixed. A formatter only retries.
  const owed = at('edit').flatMap((probe) => {
    if (probe.sensor.role !== 'format') return probe;
    const failing = lastRuns(run, probe).filter(({ status }) => status === 'failed');
    return failing.length > 0 ? { ...probe, paths: failing.flatMap(({ path }) => path ?? []) } : [];
  });
  // The task's checks come next after the last step, so one that includes a step's check runs now, in its stead.
  const pool = isLastStep(run.chat.working.task) ? at('step', 'task') : at('step');
  const probes = [...owed, ...widestFirst(run.place.workspace.root, at('step'), pool)];
  notes.push(...(await runAll(run, probes, woken, 'all')));
  return verdictOn(run, probes, [...notes, ...unformatted(run, at('edit'))]);
}

/** Names the files that a formatter was not given, because a command wrote them without naming them. */
function unformatted(run: Checking, probes: Probe[]): string[] {
  const formatters = probes.filter(({ sensor }) => sensor.role === 'format' && judgesEachFile(sensor));
  const byCommands = new Set(
    run.work.events
      .flatMap((event) => (event.type === 'files.changed' && event.by === 'command' ? event.changes : []))
      .map(({ path }) => path),
  );
  return [...Map.groupBy(formatters, ({ sensor }) => sensor)].flatMap(([sensor, own]) => {
    const isLeft = (path: string): boolean =>
      byCommands.has(path) && lastRuns(run, { sensor, paths: [path] }).length === 0;
    const left = own.flatMap(({ paths }) => paths).filter(isLeft);
    const text = fillPrompt(run.chat.working.setup.prompts, 'check-unformatted', {
      sensor: sensor.name,
      files: someOf(left),
    });
    return left.length > 0 && !run.checks.told.has(text) && run.checks.told.add(text) ? text : [];
  });
}

const someOf = (names: string[], count: number = names.length): string =>
  [...names.slice(0, NAMES_TOLD), ...(count > NAMES_TOLD ? [`${count - NAMES_TOLD} more`] : [])].join(', ');

export async function checkTask(ending: Omit<Checking, 'work'>): Promise<Verdict | undefined> {
  const sensors = sensorsOf(ending);
  const own = sensors.filter(({ level }) => level === 'task');
  if (own.length === 0 || !isLastStep(ending.chat.working.task)) return undefined;
  const run = { ...ending, work: await workOf(ending) };
  const use = own.length > 1 ? useOfSensors(run.services.store, run.place.grant.folder) : [];
  const ordered = cheapestFirst(own, (name) => use.find(({ sensor }) => sensor === name)?.meanMs);
  const woken = await wake(run, [...sensors.filter((sensor) => !own.includes(sensor)), ...ordered]);
  const due = woken.filter(({ sensor }) => own.includes(sensor));
  const probes = widestFirst(run.place.workspace.root, due, due);
  return verdictOn(run, probes, await runAll(run, probes, woken, 'until-failure'));
}

/** The runs that the task's changes call for. */
async function wake(run: Checking, all: Sensor[]): Promise<Probe[]> {
  const sensors = all.filter(({ level }) => level !== 'health');
  if (sensors.length === 0) return [];
  await loadShellParser();
  const { root, blobs } = run.place.workspace;
  // A file that was put back as it was still has a failure to clear.
  const hasFailure = run.chat.working.task.checks.some(({ status }) => status === 'failed');
  const owed = new Set(netChanges(blobs, run.work.changes).map(({ path }) => path));
  const latest = [...new Map(run.work.changes.map(({ path, after }) => [path, after]))].filter(
    ([path]) => hasFailure || owed.has(path),
  );
  const present = latest.filter(([, after]) => after && !after.link).map(([path]) => path);
  const deleted = latest.filter(([, after]) => !after).map(([path]) => path);
  const written = new Set(run.work.written.map(({ path }) => path));
  const each = sensors.map((sensor) =>
    probesFor(root, [sensor], sensor.level === 'edit' ? present.filter((path) => written.has(path)) : present, deleted),
  );
  return (await Promise.all(each)).flat();
}

/** Whether the probe got its verdicts after the task's last change, while the work was still in the folder. */
function ranOnWork({ work }: Checking, { sensor }: Probe): boolean {
  const changed = work.events.findLast(
    (event) => event.type === 'files.changed' && (event.by === 'tool' || event.by === 'command'),
  );
  return work.events.some(
    (event) => event.type === 'check.ran' && event.run.sensor === sensor.name && event.id > (changed?.id ?? 0),
  );
}

/** Runs what has no verdict yet, unless others of `woken` have done its work. Gives the notes on what was rewritten. */
async function runAll(
  run: Checking,
  probes: Probe[],
  woken: Probe[],
  extent: 'all' | 'until-failure',
): Promise<string[]> {
  const notes: string[] = [];
  function skip(skipped: CheckRun): void {
    const isKnown = ({ sensor, summary }: CheckRun): boolean =>
      sensor === skipped.sensor && summary === skipped.summary;
    if (!run.chat.working.task.checks.some(isKnown)) run.chat.append({ type: 'check.ran', run: skipped });
  }

  let failed: string | undefined;
  let fileRuns = 0;
  const isTooMuch = ({ sensor, paths }: Probe): boolean =>
    sensor.command.includes('{file}')
      ? ++fileRuns > MOST_FILE_RUNS
      : judgesEachFile(sensor) && paths.length > MOST_FILES;
  for (const probe of probes) {
    const { sensor } = probe;
    const { away } = run.work;
    if (away.length > 0) {
      const why = `The folder is on another branch now, without the task's changes to ${someOf(away)}.`;
      const hasVerdict = judgesEachFile(sensor) ? lastRuns(run, probe).length > 0 : ranOnWork(run, probe);
      if (!hasVerdict) skip({ ...skippedRun(sensor, why), unable: true });
      continue;
    }
    const due = await outdated(run, probe);
    const sameAs = due && !judgesEachFile(sensor) ? await standInsFor(run, sensor, woken) : [];
    if (sameAs.length > 0) skip(repeatedRun(sensor, sameAs));
    else if (due && failed) skip(skippedRun(sensor, `It waits for ${failed} to pass.`));
    else if (due && isTooMuch(due))
      skip({
        ...skippedRun(sensor, 'Too many files changed to run it on each.'),
        unable: true,
      });
    else if (due) notes.push(...(await runProbe(run, due)));
    if (extent === 'until-failure') failed ??= lastRuns(run, probe).find(({ status }) => status === 'failed')?.sensor;
  }
  run.show(null);
  return notes;
}

async function standInsFor(run: Checking, sensor: Sensor, woken: Probe[]): Promise<string[]> {
  const { root, blobs } = run.place.workspace;
  const changed = netChanges(blobs, run.work.changes).filter(({ path }) => !isDocument(path));
  const others = [...Map.groupBy(woken, (probe) => probe.sensor)].map(([other, probes]) => {
    const probe = { sensor: other, paths: probes.flatMap(({ paths }) => paths) };
    const statuses = lastRuns(run, probe).map(({ status }) => status);
    const status: Judged['status'] = statuses.find((one) => one !== 'passed') ?? statuses[0] ?? 'skipped';
    const onAllChanges = judgesEachFile(other) && changed.every(({ path }) => probe.paths.includes(path));
    return { ...probe, status, onAllChanges };
  });
  // Whether a verdict still stands costs a look at the folder, so it is asked only of those that would serve.
  for (let judged = others; ; ) {
    const names = standIns(root, sensor, judged);
    const named = judged.filter((other) => names.includes(other.sensor.name));
    const stale = await Promise.all(named.map((other) => outdated(run, other)));
    if (!stale.some(Boolean)) return names;
    judged = judged.filter((other) => !stale[named.indexOf(other)]);
  }
}

function verdictOn(run: Checking, probes: Probe[], notes: string[]): Verdict | undefined {
  const { task, setup } = run.chat.working;
  // That a part of the goal still fails as it did is for the goal to tell.
  const isGoals = ({ sensor, status }: CheckRun): boolean =>
    status === 'inherited' && task.goal?.checks.some(({ name }) => name === sensor) === true;
  const runs = [...new Set(probes.flatMap((probe) => lastRuns(run, probe)))].filter((one) => !isGoals(one));
  const failures = runs.filter(({ status }) => status === 'failed');
  if (failures.length > 0) {
    const told = [...new Set(failures.map((failure) => failureText(run, failure)))];
    const rest = told.length > FAILURES_TOLD ? [namesIn(run, 'checks-failing', failures.slice(FAILURES_TOLD))] : [];
    const all = [...new Set([...notes, ...told.slice(0, FAILURES_TOLD), ...rest])].join('\n\n');
    const text = fillPrompt(setup.prompts, 'checks-failed', { failures: all });
    const next = nextTry(run, { failures, text, goal: task.goal !== undefined && isLastStep(task) });
    if (next) return next;
  }
  const news = runs.filter(({ sensor, path, status, inputs, summary }) => {
    const key = JSON.stringify([sensor, path, status, status === 'passed' ? inputs : summary]);
    return !run.checks.told.has(key) && run.checks.told.add(key);
  });
  const text = [...new Set([...notes, ...newsOf(run, news)])].filter(Boolean).join('\n');
  return text || failures.length > 0 ? { do: 'go-on', text, failing: failures.length > 0 } : undefined;
}

function newsOf(run: Checking, runs: CheckRun[]): string[] {
  const having = (status: CheckRun['status']): CheckRun[] => runs.filter((one) => one.status === status);
  const isClean = ({ sensor }: CheckRun): boolean =>
    runs.every((one) => one.sensor !== sensor || one.status === 'passed');
  return [
    namesIn(run, 'checks-passed', having('passed').filter(isClean)),
    namesIn(run, 'checks-inherited', having('inherited')),
    namesIn(run, 'checks-failing', having('failed')),
    ...having('unknown').map((one) => failureText(run, one)),
    ...having('skipped').map(({ sensor, summary }) =>
      fillPrompt(run.chat.working.setup.prompts, 'check-skipped', { sensor, why: summary }),
    ),
  ];
}

function namesIn({ chat }: Checking, prompt: PromptName, runs: CheckRun[]): string {
  const named = runs.map(({ sensor, failing }) =>
    failing ? `${sensor} (${failing.count}: ${someOf(failing.first, failing.count)})` : sensor,
  );
  const sensors = [...new Set(named)].join(', ');
  return sensors && fillPrompt(chat.working.setup.prompts, prompt, { sensors });
}
