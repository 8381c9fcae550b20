import { type CheckRun, latestRuns } from '../protocol/checks.ts';
import type { ChatEvent } from '../protocol/events.ts';
import type { ChecksView } from '../protocol/timeline.ts';

const EARLIER_SHOWN = 50;

export const CHECK_STATUSES: Record<CheckRun['status'], string> = {
  passed: 'passed',
  failed: 'failed',
  inherited: 'failed before the task',
  skipped: 'skipped',
};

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
