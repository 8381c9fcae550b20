import type { ChatEvent } from '../protocol/events.ts';
import { linesIn } from '../protocol/files.ts';
import type { Attempt } from '../protocol/results.ts';
import type { RoundView } from '../protocol/timeline.ts';

const STATES: Record<Attempt['state'], string> = {
  passed: 'Passed',
  failed: 'Failed',
  unchanged: 'No change',
  duplicate: 'Duplicate',
  barred: 'Ruled out',
  stopped: 'Stopped',
};

/** With no check, an attempt has only not failed. */
export function stateOf({ state, checks }: Attempt): string {
  return state === 'passed' && !checks.some(({ status }) => status === 'passed') ? 'Unchecked' : STATES[state];
}

export function attemptLine(attempt: Attempt): string {
  const { number, changes, why } = attempt;
  const { added, removed } = linesIn(changes);
  const size = changes.length > 0 ? ` (+${added} −${removed})` : '';
  return `Attempt ${number}: ${stateOf(attempt).toLowerCase()}${size}. ${why ?? ''}`.trim();
}

/** Brings a round up to date with one of the events that follow its start. */
export function followRound(round: RoundView, event: ChatEvent): void {
  const others = (number: number): RoundView['attempts'] => round.attempts.filter((one) => one.number !== number);
  if (event.type === 'child.started' && event.attempt) {
    round.attempts = [...others(event.attempt.number), { ...event.attempt, child: event.child, began: event.at }];
  } else if (event.type === 'attempt.ended') {
    const { number } = event.attempt;
    const started = round.attempts.find((one) => one.number === number) ?? { number, began: round.from };
    round.attempts = [...others(number), { ...started, end: event.attempt }];
  } else if (['attempts.ended', 'attempt.taken', 'task.finished'].includes(event.type)) {
    round.running = false;
  }
  round.attempts.sort((a, b) => a.number - b.number);
}

/** The events that `standingIn` reads. */
export const STANDING_EVENTS = ['attempts.started', 'attempt.taken', 'tool.finished'] as const;

/** The last of a round's attempts to have landed, or else its first. Null once one of another round has taken its place. */
export function standingIn(events: ChatEvent[], round: number): number | null {
  const steps = new Map(events.flatMap((event) => (event.type === 'attempts.started' ? [[event.at, event.from]] : [])));
  let standing: number | null = 1;
  events.forEach((event, at) => {
    if (event.type !== 'attempt.taken' || event.at < round || steps.get(event.round) !== steps.get(round)) return;
    const end = events[at + 1];
    if (end?.type === 'tool.finished' && !end.result.failed) standing = event.round === round ? event.number : null;
  });
  return standing;
}
