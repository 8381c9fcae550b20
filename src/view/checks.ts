import type { ChecksAndReview } from '../protocol/chats.ts';
import { type CheckRun, latestRuns, SYNTAX } from '../protocol/checks.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import { isOwnWork } from './changes.ts';
import { FINDING_EVENTS, findingsOf } from './findings.ts';

const EARLIER_SHOWN = 50;

export const CHECK_STATUSES: Record<CheckRun['status'], string> = {
  passed: 'passed',
  failed: 'failed',
  inherited: 'failed before the task',
  unknown: 'fails, cause unknown',
  skipped: 'skipped',
};

export function statusOf({ status, unable }: Pick<CheckRun, 'status' | 'unable'>): string {
  return unable ? 'could not run' : CHECK_STATUSES[status];
}

export function checkLine(run: CheckRun): string {
  const { sensor, path, status, summary } = run;
  if (status === 'skipped') return `${sensor}: ${statusOf(run)}. ${summary.replaceAll('\n', ' ')}`;
  return `${sensor}${path ? ` on ${path}` : ''}: ${statusOf(run)}`;
}

/** A finished task's checks, for a terminal. One that follows each edit has a line for each file only where it failed. */
export function resultLines(checks: CheckRun[]): string[] {
  const isWrong = ({ status, unable }: CheckRun): boolean => unable || status === 'failed' || status === 'unknown';
  const lines = checks.flatMap((run) => {
    if (run.level !== 'edit' || isWrong(run)) return checkLine(run);
    const isOutdone = (other: CheckRun): boolean =>
      other.sensor === run.sensor && (isWrong(other) || (other.status === 'inherited' && run.status === 'passed'));
    const isQuiet = run.sensor === SYNTAX || run.status === 'skipped' || checks.some(isOutdone);
    return isQuiet ? [] : checkLine({ ...run, path: undefined });
  });
  return [...new Set(lines)];
}

/** The Stop hooks that did not pass when the last step of `events` ended, as failed checks. */
export function failingHooks(events: ChatEvent[]): CheckRun[] {
  const ends = events.filter((event) => event.type === 'step.ended');
  const [from, end] = [ends.at(-2)?.id ?? 0, ends.at(-1)];
  const ran = events.filter((event) => event.type === 'hook.ran').filter(({ id }) => end && id > from && id < end.id);
  const latest = new Map(ran.flatMap(({ run }) => (run.event === 'Stop' ? [[run.command, run] as const] : [])));
  // A hook may also block in order to end the step, which is no failure.
  const failing = [...latest.values()].filter(
    ({ status }) => status === 'failed' || (status === 'blocked' && end?.failing),
  );
  return failing.map(({ command, output, ms }, index) => ({
    sensor: index === 0 ? 'Stop hook' : `Stop hook ${index + 1}`,
    level: 'step',
    command,
    status: 'failed',
    summary: `$ ${command}\n${output}`.trim(),
    ms,
  }));
}

/** A task's ending as a person is shown it. `events` are the task's own. */
export function withFailingHooks(ending: EventOf<'task.finished'>, events: ChatEvent[]): EventOf<'task.finished'> {
  return { ...ending, checks: [...ending.checks, ...failingHooks(events)] };
}

/** The events that `checksOf` reads. */
export const CHECK_EVENTS = [
  ...FINDING_EVENTS,
  'task.finished',
  'check.ran',
  'goal.ran',
  'hook.ran',
  'step.ended',
] as const;

/** Where each check last stood in the whole chat, so that a question after a task hides nothing. */
export function checksOf(events: ChatEvent[]): ChecksAndReview {
  const tasks: CheckRun[][] = [[]];
  for (const event of events) {
    if (event.type === 'task.started') tasks.push([]);
    if (event.type === 'check.ran') tasks.at(-1)?.push(event.run);
    if (event.type === 'task.finished') tasks.splice(-1, 1, [...event.checks]);
  }
  const ran = events.filter((event) => event.type === 'check.ran');
  const latest = new Set(latestRuns(ran.map(({ run }) => run)));
  const earlier = ran.filter(({ run }) => run.status === 'failed' && !latest.has(run));
  // Stop hooks run at the end of every step, so only the latest counts.
  const hooks = failingHooks(events).map((run) => ({ run, ofEarlierTask: false }));
  const current = new Set(tasks.findLast((runs) => runs.length > 0));
  const reviews = events.filter((event) => event.type === 'review.finished').filter(({ skipped }) => !skipped);
  const scope = events.find((event) => event.type === 'review.started');
  const firstTask = events.find(({ type }) => type === 'task.started')?.id ?? Infinity;
  const runs = latestRuns(tasks.flat()).map((run) => ({ run, ofEarlierTask: !current.has(run) }));
  const goal = events.findLast((event) => event.type === 'goal.ran');
  const isGoalOld = events.some(({ type, id }) => type === 'task.started' && id > (goal?.id ?? 0));
  const ofGoal = goal?.run.runs.filter(({ sensor }) => !runs.some(({ run }) => run.sensor === sensor)) ?? [];
  return {
    runs: [...runs, ...ofGoal.map((run) => ({ run, ofEarlierTask: isGoalOld })), ...hooks],
    earlier: earlier.slice(-EARLIER_SHOWN).map(({ id, run }) => ({ id, run })),
    changedFiles: events.some((event) => event.type === 'files.changed' && isOwnWork(event)),
    scope: scope ?? null,
    reviewOfScope: reviews.find(({ id }) => id < firstTask) ?? null,
    review: reviews.at(-1) ?? null,
    findings: findingsOf(events),
  };
}
