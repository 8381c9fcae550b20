/** Measures a task's goal, before the work and after it. */

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { allowancesOf } from '../engine/access.ts';
import type { Observed } from '../engine/run.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import { Problem } from '../protocol/problem.ts';
import { type GoalRun, isFailing } from '../protocol/results.ts';
import { netChanges } from '../workspace/journal.ts';
import { copyPlace } from '../workspace/place.ts';
import { lendCargoBuilds } from './build-folders.ts';
import { unapprovedWeakening } from './guard.ts';
import { survey } from './inputs.ts';
import { FAST_MS, slowCheck } from './latest.ts';
import { plainRun } from './probes.ts';
import { runInCopy } from './rewrites.ts';
import { type Reading, runSensor, type Site } from './run.ts';
import { type Checking, inputsNow, lastRuns, outdated, readInPlace, siteOf } from './task-checks.ts';
import { isTestFile } from './weakening.ts';

/** A goal that is no check of the project's has this many times a tool's time. */
const TOOL_TIMES = 5;

function limited({ chat }: Observed, sensor: Sensor): Sensor {
  const isOwn = sensor.name === sensor.command && !sensor.seconds;
  return isOwn ? { ...sensor, seconds: chat.state.limits.toolSeconds * TOOL_TIMES } : sensor;
}

/** With no sandbox, a goal runs only if the user typed it or a person approved it. */
function goalSite(run: Observed): Site {
  const site = siteOf(run);
  const { goal } = run.chat.working.task;
  const isSeen = goal?.from === 'user' || (goal?.from === 'planner' && !run.services.unattended);
  return isSeen ? { ...site, trusts: () => true } : site;
}

function runOf({ chat, place }: Observed, sensor: Sensor, reading: Reading): CheckRun {
  return plainRun(sensor, reading, { blobs: place.workspace.blobs, lines: chat.state.limits.checkLines });
}

async function runNow(run: Observed, sensor: Sensor): Promise<CheckRun> {
  const [site, timed] = [goalSite(run), limited(run, sensor)];
  if (run.place.grant.access === 'read') return runOf(run, sensor, await runSensor(site, timed, [], { own: [] }));
  return runOf(run, sensor, (await readInPlace(run, site, { sensor: timed, paths: [] })).reading);
}

/** What the sensors say now, as far as that can be known without a long wait. */
export async function quickRuns(run: Observed, sensors: Sensor[]): Promise<CheckRun[]> {
  const { place, services } = run;
  // Without an overlay a check may write, which a folder that is open for reading does not allow.
  if (sensors.length === 0 || (place.grant.access === 'read' && !(await place.shell.overlays()))) return [];
  const runs: CheckRun[] = [];
  let left = FAST_MS;
  for (const sensor of sensors) {
    const slow = await slowCheck(services.store, place.grant.folder, place, sensor);
    if (slow?.run) runs.push(slow.run);
    if (slow || left < FAST_MS / 10) continue;
    const brief = { ...sensor, seconds: Math.min(left / 1_000, limited(run, sensor).seconds ?? Infinity) };
    // Nothing is asked this early, and a local server is as closed as it is to a planner's command.
    const site = { ...goalSite(run), allowances: allowancesOf(run, sensor.command), ask: async () => false };
    const { reading } = await readInPlace(run, site, { sensor: brief, paths: [] });
    left -= reading.ms;
    if (!reading.hung && !reading.hindrances?.length) runs.push(runOf(run, sensor, reading));
  }
  run.show(null);
  return runs;
}

function statusOf(runs: CheckRun[]): GoalRun['status'] {
  const failed = runs.filter(({ status }) => status !== 'passed' && status !== 'skipped');
  if (failed.length > 0) return failed.some(({ hung }) => hung) ? 'hung' : 'failed';
  return runs.every(({ status }) => status === 'passed') ? 'passed' : 'unable';
}

/** Puts on record how the goal stood at the start, if `runs` settle that. */
export async function noteBefore(run: Checking, runs: CheckRun[]): Promise<void> {
  const { checks = [] } = run.chat.working.task.goal ?? {};
  const own = runs.filter(({ sensor }) => checks.some(({ name }) => name === sensor));
  const status = statusOf(own);
  if (own.length === 0 || (status === 'passed' && own.length < checks.length)) return;
  const inputs = own.length === checks.length ? await stateOf(run, checks) : undefined;
  run.chat.append({ type: 'goal.ran', run: { when: 'before', status, runs: own, inputs } });
}

async function stateOf(run: Checking, [sensor]: Sensor[]): Promise<string | undefined> {
  return sensor && (await inputsNow(run, { ...sensor, level: 'task' }))('failed');
}

async function runAll(run: Checking, sensors: Sensor[], reuse: boolean): Promise<CheckRun[]> {
  const runs: CheckRun[] = [];
  for (const sensor of sensors) {
    const probe = { sensor, paths: [] };
    const [last] = reuse ? lastRuns(run, probe).filter(({ status }) => status !== 'skipped') : [];
    const standing = last && !(await outdated(run, probe)) ? last : undefined;
    // Whose fault a failure is makes no difference to a goal.
    runs.push(
      standing
        ? { ...standing, status: standing.status === 'passed' ? 'passed' : 'failed' }
        : await runNow(run, sensor),
    );
  }
  run.show(null);
  return runs;
}

/** A step that wrote only tests has made the test that must fail first. From then on the guard protects it. */
export async function measureNewTests(run: Checking): Promise<void> {
  const { goal, steps, step } = run.chat.working.task;
  if (!goal || goal.from === 'checks' || !steps[step]?.changes.length) return;
  const changes = netChanges(run.place.workspace.blobs, run.work.changes);
  if (changes.every(({ path }) => isTestFile(path))) await noteBefore(run, await runAll(run, goal.checks, true));
}

/** The goal's verdict on the files as they are. It is run only if it has none. */
export async function measureGoal(run: Checking): Promise<GoalRun | undefined> {
  const { goal } = run.chat.working.task;
  if (!goal) return undefined;
  const inputs = await stateOf(run, goal.checks);
  if (goal.after?.inputs === inputs) return goal.after;
  const isAsBefore = goal.before?.inputs === inputs && goal.before?.status !== 'passed';
  const runs = isAsBefore && goal.before ? goal.before.runs : await runAll(run, goal.checks, true);
  let after: GoalRun = { when: 'after', status: statusOf(runs), runs };
  // An attempt's pass is confirmed where it lands.
  if (after.status === 'passed' && !run.chat.state.owner) after = { ...after, ...(await doubtsOf(run, goal.checks)) };
  after.inputs = await stateOf(run, goal.checks);
  run.chat.append({ type: 'goal.ran', run: after });
  return after;
}

/** Why a goal that has just passed does not count as passed, if it does not. */
async function doubtsOf(run: Checking, sensors: Sensor[]): Promise<Partial<GoalRun>> {
  await measureBefore(run, sensors);
  const { goal, acted } = run.chat.working.task;
  if (!isFailing(goal?.before)) return {};
  const why = await unapprovedWeakening(run);
  if (why) return { status: 'weakened', why };
  const isUntouched = !acted && ![...(await survey(run, run.work.changes, true)).values()].some(Boolean);
  if (isUntouched) return { status: 'flaky' };
  const again = await runAll(run, sensors, false);
  return statusOf(again) === 'passed' ? {} : { status: 'flaky', runs: again };
}

/**
 * A goal that was too slow to wait for is run on the files as they were, in a copy. So is one whose tests the task
 * wrote after it last ran, since what counts is whether those fail on the old code.
 */
async function measureBefore(run: Checking, sensors: Sensor[]): Promise<void> {
  const { chat, place, services, signal } = run;
  const { before, from } = chat.working.task.goal ?? {};
  const since = run.work.events.slice(
    run.work.events.findLastIndex((one) => one.type === 'goal.ran' && one.run.when === 'before') + 1,
  );
  const changes = netChanges(place.workspace.blobs, run.work.changes);
  const isNewTest = ({ path }: { path: string }): boolean =>
    isTestFile(path) && existsSync(join(place.workspace.root, path));
  const wroteTests =
    from !== 'checks' &&
    changes.some((change) => !isTestFile(change.path)) &&
    since.some((event) => event.type === 'files.changed' && event.by !== 'user' && event.changes.some(isNewTest));
  if ((before && !wroteTests) || changes.length === 0) return;

  run.show({ doing: 'checking', label: 'The goal, on the files as they were' });
  const undone = wroteTests ? changes.filter(({ path }) => !isTestFile(path)) : changes;
  const options = { home: services.store.home, dataFolder: services.dataFolder, signal, temporary: true };
  try {
    const copy = await copyPlace(place, `goal-${randomUUID()}`, () => ({ undone }), options);
    const runs: CheckRun[] = [];
    try {
      await lendCargoBuilds(place.workspace.root, copy.workspace.root, sensors);
      for (const sensor of sensors) {
        const probe = { sensor: limited(run, sensor), paths: [] };
        runs.push(runOf(run, sensor, await runInCopy({ ...goalSite(run), place: copy }, probe)));
      }
    } finally {
      await copy.close();
    }
    chat.append({ type: 'goal.ran', run: { when: 'before', status: statusOf(runs), runs } });
  } catch (error) {
    // With no copy, it stays unknown whether the goal failed before.
    if (signal.aborted || !(error instanceof Problem)) throw error;
  }
}
