/** Every reason for which the harness stops a task, in one place and outside the model's reach. */
import type { Pause } from '../protocol/events.ts';
import type { FailureKind } from '../protocol/model.ts';
import { countOf } from '../protocol/sizes.ts';
import { isCrowded, LEAST_REPLY, nearsBudget, roomForReply, sizeOf, windowOf } from './context.ts';
import { loopVerdict } from './progress.ts';
import { hasSeenCode, type Working } from './state.ts';

const CORRECTIONS = 2;
const MOST_COMPACTIONS = 2;

/** How often a failed request is sent again. A silent, loading or busy server has had its time already. */
const RETRIES: Record<FailureKind, number> = {
  dropped: 4,
  unreachable: 2,
  loading: 0,
  busy: 0,
  unsupported: 6,
  overflow: 5,
  silent: 0,
  unauthorized: 0,
  'wrong-model': 0,
  'no-tools': 0,
  refused: 0,
};

export function backOffMs(failures: number): number {
  return failures === 0 ? 0 : Math.min(15_000, 250 * 2 ** failures);
}

export function needsRoom(state: Working): boolean {
  if (nearsBudget(state) && !state.task.tally.compactedForBudget) return true;
  return state.compactions < MOST_COMPACTIONS && (state.task.failure?.kind === 'overflow' || isCrowded(state));
}

/** Nobody can resume a child that is stuck, so it is asked for what it has. */
export function mustReport(state: Working): boolean {
  const { request, tally, failure } = state.task;
  const stuck = loopVerdict(tally.progress) !== undefined || (!failure && limitReached(state) !== undefined);
  return stuck || state.turn >= (request.report?.calls ?? 0);
}

/** Each step has one round of attempts, unless the user asks for more. */
export function mayAttempt({ task, limits, owner, grant }: Working): boolean {
  return limits.attempts > 1 && task.role === 'executor' && !task.attempted && !owner && grant?.access !== 'read';
}

/** More of this conversation is unlikely to help. */
export function isStuck(state: Working): boolean {
  const { failure, failedChanges, tally, changes } = state.task;
  const reason = failure ? undefined : limitReached(state)?.reason;
  if (reason === 'loop' || reason === 'stalled' || reason === 'bad-calls') return true;
  // A very small model that has been shown the code, and does not edit it at once, wanders.
  if (state.model.narrow && hasSeenCode(state) && tally.stepCalls >= (changes.length > 0 ? 6 : 2)) return true;
  // Work that is under way is given the time to find its feet.
  return changes.length === 0 && (loopVerdict(tally.progress) !== undefined || failedChanges > CORRECTIONS);
}

export function limitReached(state: Working): Pause | undefined {
  const { limits, task } = state;
  const { tally, failure } = task;
  if (failure && tally.failures > RETRIES[failure.kind]) {
    const reason = failure.kind === 'silent' ? 'stalled' : failure.kind === 'overflow' ? 'context' : 'model';
    return {
      reason,
      message: failure.message,
      detail: failure.detail,
      terminal: failure.terminal,
      failure: failure.kind,
    };
  }
  if (task.fault === 'thinking-limit' && tally.faults > 1) {
    return {
      reason: 'stalled',
      message: `The model stalled: it thought past the limit of ${countOf(limits.thinkingTokens)} tokens again.`,
    };
  }
  if (tally.faults > CORRECTIONS) {
    return {
      reason: 'stalled',
      message: `The model stalled: ${tally.faults} replies in a row had no usable call or answer.`,
    };
  }
  if (task.batchInvalid && tally.badReplies > CORRECTIONS) {
    const detail = state.messages.at(-1)?.text;
    return { reason: 'bad-calls', message: `The model made invalid calls ${tally.badReplies} times in a row.`, detail };
  }
  if (loopVerdict(tally.progress) === 'pause') {
    return { reason: 'loop', message: 'The model is in a loop: it repeats the same calls and gets nothing new.' };
  }
  if (tally.stepCalls >= limits.callsPerStep) {
    return {
      reason: 'step-limit',
      message: `This step reached its limit of ${countOf(limits.callsPerStep)} model calls.`,
    };
  }
  if (tally.taskCalls >= limits.callsPerTask) {
    return {
      reason: 'task-limit',
      message: `This task reached its limit of ${countOf(limits.callsPerTask)} model calls.`,
    };
  }
  if (tally.tokens >= limits.tokenBudget && tally.compactedForBudget) {
    return { reason: 'over-budget', message: `This task is over its budget of ${countOf(limits.tokenBudget)} tokens.` };
  }
  if (state.compactions >= MOST_COMPACTIONS && roomForReply(state) < Math.min(LEAST_REPLY, limits.outputTokens)) {
    const sizes = `about ${countOf(sizeOf(state))} tokens, and the model's context holds ${countOf(windowOf(state))}`;
    return {
      reason: 'context',
      message: `The request and the tools alone take ${sizes}. Shorten the request, or use a larger context.`,
    };
  }
  return undefined;
}
