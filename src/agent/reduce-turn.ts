/** How one turn changes the state: the model's reply, its calls' results, and the harness's interventions. */
import type { EventOf } from '../protocol/events.ts';
import type { Failure } from '../protocol/model.ts';
import { triesCommit } from './commits.ts';
import { densityAfter, isUndercounted, nearsBudget, smallerWindow } from './context.ts';
import { isFailedChange, withHint } from './hints.ts';
import { message, NOTHING_SAID, push, tell } from './messages.ts';
import { effectKey, noteCall } from './progress.ts';
import { type Node, type Role, type Working, withTask } from './state.ts';

/** Where a reply with no call leads. A planner's is the answer to a question. */
const AFTER_CLOSING: Record<Role, Node> = { planner: 'finish', executor: 'check-step', finalizer: 'finish' };

export function applyReply(state: Working, { reply, usage, timing }: EventOf<'model.replied'>): Working {
  const { task, model } = state;
  const { text, calls, fault } = reply;
  const closes = !fault && calls.length === 0;
  // Reasoning that went nowhere is not worth its tokens again.
  const reasoning = model.replayReasoning && (closes || calls.length > 0) ? reply.reasoning : '';
  const kept = fault === 'runaway' || fault === 'malformed' ? '' : text;
  const replied = push(state, {
    role: 'assistant',
    text: kept || (calls.length > 0 ? '' : NOTHING_SAID),
    reasoning,
    calls,
  });
  const counted = usage && !isUndercounted(usage.prompt, state.estimate);
  return withTask(
    {
      ...replied,
      turn: state.turn + 1,
      compactions: 0,
      last: { usage, timing },
      density: densityAfter(state, usage?.prompt),
    },
    {
      node: closes ? AFTER_CLOSING[task.role] : 'model',
      brief: undefined,
      closing: closes ? text : task.closing,
      calls,
      batch: calls.length,
      batchInvalid: false,
      fault,
      failure: undefined,
      decided: undefined,
      planForced: false,
      reminder: task.reminder && 'answered',
    },
    {
      stepCalls: task.tally.stepCalls + 1,
      taskCalls: task.tally.taskCalls + 1,
      tokens: task.tally.tokens + (counted ? usage.prompt : state.estimate) + (usage?.output ?? 0),
      faults: fault ? task.tally.faults + 1 : 0,
      badReplies: task.batchInvalid ? task.tally.badReplies : 0,
      failures: 0,
    },
  );
}

export function applyResult(state: Working, finished: EventOf<'tool.finished'>): Working {
  const { call, result, outcome } = finished;
  const { task } = state;
  const invalid = outcome === 'invalid';
  const missedPlan = task.role === 'planner' && (outcome === 'refused' || (invalid && call.name === 'plan'));
  const seen = result.seen && !task.journalled ? { ...state.seen, ...result.seen } : state.seen;
  const key = effectKey(call);
  const progress = noteCall(task.tally.progress, call, outcome === 'cached' ? undefined : result.text);
  return withTask(
    { ...push(state, { role: 'tool', call, text: withHint(state, finished, progress) }), seen },
    {
      calls: task.calls.filter(({ id }) => id !== call.id),
      batchInvalid: task.batchInvalid || invalid,
      running: undefined,
      journalled: false,
      decided: undefined,
      planMisses: task.planMisses + Number(missedPlan),
      failedChanges: isFailedChange(task, finished) ? task.failedChanges + 1 : 0,
      triedCommit: task.triedCommit || (task.role === 'executor' && triesCommit(call)),
      commits: result.commit ? [...task.commits, result.commit] : task.commits,
      unknown:
        outcome === 'unknown'
          ? [...task.unknown, key]
          : task.unknown.filter((other) => outcome !== 'ran' || other !== key),
    },
    {
      badReplies: task.tally.badReplies + Number(invalid && !task.batchInvalid),
      progress,
    },
  );
}

/** Gives every call that has no result the same one, so that history stays valid. */
export function answerPending(state: Working, text: string): Working {
  const answered = state.task.calls.reduce((next, call) => push(next, { role: 'tool', call, text }), state);
  return withTask(answered, { calls: [], decided: undefined });
}

export function applyFailure(state: Working, failure: Failure): Working {
  const failed = withTask(state, { failure }, { failures: state.task.tally.failures + 1 });
  if (failure.kind !== 'overflow') return failed;
  // Either the window is smaller than the server first said, or the text is denser than was guessed.
  const smaller = failure.context !== undefined && failure.context < (state.overflowedAt ?? state.model.context);
  if (smaller) return { ...failed, overflowedAt: failure.context };
  if (failure.context === undefined) return { ...failed, overflowedAt: smallerWindow(state) };
  return { ...failed, density: state.density * 1.3 };
}

export function applyNudge(state: Working, { why, text }: EventOf<'model.nudged'>): Working {
  const { tally, sentBack } = state.task;
  const told = withTask(tell(state, text), { node: 'model' });
  switch (why) {
    case 'fault':
      return withTask(told, { fault: undefined });
    case 'loop':
      return withTask(told, {}, { progress: { ...tally.progress, nudged: true } });
    case 'plan':
      return withTask(told, { planForced: true, planMisses: 0 }, { progress: { ...tally.progress, nudged: true } });
    case 'checks':
    case 'hook':
      return withTask(told, { sentBack: { ...sentBack, [why]: sentBack[why] + 1 } });
    case 'commit':
      return withTask(told, { reminder: 'sent' });
    case 'rewind':
      return { ...told, rewound: false };
    case 'answer':
      return withTask(told, { role: 'finalizer' });
  }
}

export function applyCompaction(state: Working, { text, notes, kept }: EventOf<'context.compacted'>): Working {
  const messages = [message({ role: 'user', text }), ...state.messages.slice(state.messages.length - kept)];
  return withTask(
    { ...state, messages, sent: 0, opening: 0, guides: [], compactions: state.compactions + 1 },
    { notes, failure: undefined },
    { compactedForBudget: nearsBudget(state) },
  );
}
