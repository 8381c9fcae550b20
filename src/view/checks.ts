import { type CheckRun, latestRuns, SYNTAX } from '../protocol/checks.ts';
import type { ChatEvent } from '../protocol/events.ts';
import type { ChecksView } from '../protocol/timeline.ts';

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

/** `events` must hold all of the latest task. */
export function checksOf(events: ChatEvent[]): ChecksView {
  const start = events.findLast(({ type }) => type === 'task.started')?.id ?? 0;
  const task = events.filter(({ id }) => id >= start);
  const ran = task.filter((event) => event.type === 'check.ran');
  const latest = latestRuns(ran.map(({ run }) => run));
  const earlier = ran.filter(({ run }) => run.status === 'failed' && !latest.includes(run));
  const finished = task.find((event) => event.type === 'task.finished');
  const review = task.filter((event) => event.type === 'review.finished').findLast(({ skipped }) => !skipped);
  const dismissed = review && task.some(({ id, type }) => id > review.id && type === 'review.dismissed');
  const state = dismissed ? 'dismissed' : review && finished && review.id > finished.id ? 'open' : 'answered';
  return {
    runs: finished ? latestRuns(finished.checks) : latest,
    earlier: earlier.slice(-EARLIER_SHOWN).map(({ id, run }) => ({ id, run })),
    changedFiles: task.some(({ type }) => type === 'files.changed'),
    review: review ? { findings: review.findings, failure: review.failure, state } : null,
  };
}
