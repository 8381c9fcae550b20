/** What follows a failure: the model is sent back, the step starts again in attempts, or the failure stands. */
import { mayAttempt } from '../agent/limits.ts';
import type { Verdict } from '../engine/run.ts';
import type { CheckRun } from '../protocol/checks.ts';
import type { Checking } from './task-checks.ts';

/** `text` sends the model back. It is `idle` if it has changed nothing, and so has nothing to rework. */
type Setback = { failures: CheckRun[]; text: string; goal: boolean; idle?: boolean };

export function nextTry(run: Checking, { failures, text, goal, idle }: Setback): Verdict | undefined {
  const state = run.chat.working;
  const { task, limits, grant } = state;
  if (task.attempted || grant?.access === 'read') return undefined;
  const rounds = task.sentBack.checks;
  const mayRework = rounds < (task.request.attempt?.reworks ?? limits.reworkRounds);
  const now = {
    names: failures.map(({ sensor }) => sensor).join(),
    count: failures.reduce((sum, { failing }) => sum + (failing?.count ?? 1), 0),
  };
  const last = run.checks.sentBack;
  // A rework that got somewhere is worth another.
  const hasHeadway = rounds === 0 || (last !== undefined && (last.names !== now.names || now.count < last.count));
  const stands = standsBy(run, failures);
  if (mayAttempt(state) && (idle || !mayRework || !hasHeadway) && (goal || !stands)) return { do: 'retry', goal };
  if (!mayRework || stands) return undefined;
  run.checks.sentBack = now;
  return { do: 'send-back', why: 'checks', text };
}

/** The model was sent back for these failures, has used its tools since, and has chosen to change nothing. */
function standsBy({ work: { events }, chat }: Checking, failures: CheckRun[]): boolean {
  const at = events.findLastIndex((event) => event.type === 'model.nudged' && event.why === 'checks');
  if (at < 0 || chat.working.task.sentBack.checks === 0) return false;
  const [before, since] = [events.slice(0, at), events.slice(at)];
  const wasTold = ({ sensor }: CheckRun): boolean =>
    before
      .flatMap((event) => (event.type === 'check.ran' ? event.run : event.type === 'goal.ran' ? event.run.runs : []))
      .some((old) => old.sensor === sensor && old.status === 'failed');
  const changed = since.some(
    (event) =>
      event.type === 'files.changed' && event.by !== 'check' && event.by !== 'user' && event.changes.length > 0,
  );
  return (
    !changed &&
    failures.every(wasTold) &&
    since.some((event) => event.type === 'tool.finished' && event.outcome === 'ran' && !event.result.failed)
  );
}
