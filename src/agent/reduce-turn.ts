/** How one turn changes the state: the model's reply, its calls' results, and the harness's interventions. */

import type { EventOf } from '../protocol/events.ts';
import { commitsAfter } from '../protocol/files.ts';
import { withImages } from '../protocol/images.ts';
import type { Failure } from '../protocol/model.ts';
import { mayChangeUnseen } from '../protocol/tools.ts';
import { densityAfter, isUndercounted, nearsBudget, smallerWindow } from './context.ts';
import { addMessage, addNote, addResult, message } from './messages.ts';
import { callKey, effectKey, noteCall } from './progress.ts';
import { NO_TALLY, traitsOf, type Working, withTask } from './state.ts';

export function applyReply(state: Working, { reply, kept, usage, timing }: EventOf<'model.replied'>): Working {
  const { task } = state;
  const { text, reasoning, calls, fault } = reply;
  const replied = addMessage(state, {
    role: 'assistant',
    text: kept?.text ?? text,
    reasoning: kept?.reasoning ?? reasoning,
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
      brief: undefined,
      closing: !fault && calls.length === 0 ? text : task.closing,
      calls,
      batch: calls.length,
      batchInvalid: false,
      batchFailed: false,
      fault,
      failure: undefined,
      decided: undefined,
      lastFault: fault,
      ranAhead: reply.ranAhead,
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

export function applyStart(state: Working, started: EventOf<'tool.started'>): Working {
  const { task } = state;
  const { snapshot, call, intent } = started;
  const spent = intent.kind === 'command' && intent.command === state.released?.command;
  const startsJob = snapshot && intent.kind === 'command' && call.args.background === true;
  const hasJobs = task.hasJobs || Boolean(startsJob);
  const refusedWrites = snapshot && intent.kind === 'command' ? [] : task.refusedWrites;
  const changed = { running: started, journalled: false, hasJobs, refusedWrites };
  return withTask(spent ? { ...state, released: undefined } : state, changed);
}

export function applyResult(state: Working, { call, result, outcome }: EventOf<'tool.finished'>): Working {
  const { task } = state;
  const invalid = outcome === 'invalid';
  const seen = result.seen && !task.journalled ? { ...state.seen, ...result.seen } : state.seen;
  const kind = traitsOf(state, call)?.intent;
  const key = effectKey(call, kind);
  // A write's second answer differs from its first ("already applied"), and is no news.
  const findsOut = outcome !== 'cached' && (kind === undefined || ['read', 'explore', 'command', 'job'].includes(kind));
  const progress = noteCall(task.tally.progress, call, findsOut ? result : undefined);
  const ranOnce = outcome === 'ran' && task.access.once?.command === String(call.args.command).trim();
  const spent = ranOnce && !result.blocked;
  const failedChange = kind === 'change' && outcome === 'ran' && result.failed;
  const landed = call.own && !result.failed ? task.landing : undefined;
  const intent = task.running?.call.id === call.id ? task.running.intent : undefined;
  const acts = intent !== undefined && mayChangeUnseen(intent);
  return withTask(
    { ...addResult(state, call, result.text, result.images), seen, cut: state.cut || result.cut === true },
    {
      calls: task.calls.filter(({ id }) => id !== call.id),
      batchInvalid: task.batchInvalid || invalid,
      batchFailed: task.batchFailed || result.failed === true,
      closing: result.finish?.summary ?? landed?.summary ?? task.closing,
      landing: undefined,
      acted: task.acted || (acts && !result.failed),
      access: spent ? { ...task.access, once: undefined } : task.access,
      running: undefined,
      journalled: false,
      decided: undefined,
      failedChanges: failedChange ? task.failedChanges + 1 : 0,
      held: result.held ? { [callKey(call)]: state.turn, ...task.held } : task.held,
      report: result.report ?? task.report,
      commits: result.commit ? commitsAfter(task.commits, { commits: [result.commit], replaced: [] }) : task.commits,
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
  const told = addNote(state, text);
  switch (why) {
    case 'fault':
      return withTask(told, { fault: undefined });
    case 'ahead':
      return withTask(told, { ranAhead: false });
    case 'loop':
      return withTask(told, {}, { progress: { ...tally.progress, nudged: true } });
    case 'checks':
    case 'hook':
      return withTask(told, { sentBack: { ...sentBack, [why]: sentBack[why] + 1 } });
    case 'rewind':
      return { ...told, rewound: false };
    case 'answer':
    case 'reminder':
      return told;
    case 'report':
      return withTask(told, { fault: undefined }, NO_TALLY);
  }
}

export function applyCompaction(state: Working, { text, notes, kept, images }: EventOf<'context.compacted'>): Working {
  const messages = [
    message({ role: 'user', text, ...withImages(images) }),
    ...state.messages.slice(state.messages.length - kept),
  ];
  return withTask(
    { ...state, messages, sent: 0, opening: 0, guides: [], evidence: [], compactions: state.compactions + 1 },
    { notes, failure: undefined },
    { compactedForBudget: nearsBudget(state) },
  );
}
