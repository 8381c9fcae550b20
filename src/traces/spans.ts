/** Reads a task's trace off its events. */

import { gist } from '../agent/clip.ts';
import { latestRuns } from '../protocol/checks.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import { isFailing, resultOfPause } from '../protocol/results.ts';
import type { Span, TaskTotals, Trace } from '../protocol/traces.ts';
import type { Store } from '../store/store.ts';
import { resultLines } from '../view/checks.ts';
import { verdictOf } from '../view/findings.ts';

/** A review of a change in git is traced as a task is. */
type Start = Pick<ChatEvent, 'type' | 'id' | 'at'> & { text: string; planning?: boolean };

/** The events of one task. `line` is all of the chat up to the task's end. */
export type TaskEvents = { started: Start; events: ChatEvent[]; line: ChatEvent[] };

export function tasksIn(line: ChatEvent[]): Start[] {
  return line.flatMap((event): Start | [] => {
    if (event.type === 'review.started') return { ...event, text: `Review of ${event.subject}` };
    return event.type === 'task.started' ? event : [];
  });
}

export function eventsOf(line: ChatEvent[], started: Start): TaskEvents {
  const next = line.findIndex((event) => event.type === 'task.started' && event.id > started.id);
  const upToEnd = next < 0 ? line : line.slice(0, next);
  return { started, events: upToEnd.filter(({ id }) => id >= started.id), line: upToEnd };
}

export function traceOf(store: Store, task: TaskEvents): Trace {
  const spans = spansOf(store, task);
  const text = task.events.findLast((event) => event.type === 'request.edited')?.text ?? task.started.text;
  return {
    task: task.started.id,
    title: text,
    spans,
    totals: totalsOf(task, spans),
    context: task.line.findLast((event) => event.type === 'model.chosen')?.model.context ?? 0,
    overridden: task.line.findLast((event) => event.type === 'chat.configured')?.setup.overridden ?? [],
  };
}

function spansOf(store: Store, { started, line }: TaskEvents): Span[] {
  const spans: Span[] = [];
  let stage = started.planning ? 'Planning' : 'Work';
  let modelName = '';
  let requested: ChatEvent | undefined;
  let began: EventOf<'tool.started'> | undefined;
  let asked: EventOf<'approval.requested'> | undefined;
  const measured = (call?: EventOf<'model.replied' | 'model.consulted'>): NonNullable<Span['model']> => ({
    name: modelName,
    usage: call?.usage,
    firstTokenMs: call?.timing.firstTokenMs,
    repairs: 0,
    aside: false,
  });

  for (const event of line) {
    if (event.type === 'model.chosen') modelName = event.model.name;
    if (event.id < started.id) continue;
    const add = (
      kind: Span['kind'],
      name: string,
      failed: boolean,
      since: ChatEvent | number,
      model?: Span['model'],
    ): void => {
      const [id, ms] = typeof since === 'number' ? [event.id, since] : [since.id, event.at - since.at];
      spans.push({ id, last: event.id, kind, name, stage, start: event.at - ms, ms, failed, model });
    };
    switch (event.type) {
      case 'step.started':
        stage = `Step ${event.index + 1}`;
        break;
      case 'task.checked':
        stage = 'Finish';
        break;
      case 'model.requested':
        requested = event;
        break;
      case 'model.replied': {
        const { reply, timing } = event;
        const name = reply.fault ?? (reply.calls.map((call) => call.name).join(', ') || 'answer');
        const model = { ...measured(event), repairs: reply.repairs.length };
        add('model', name, reply.fault !== undefined, requested ?? timing.totalMs, model);
        requested = undefined;
        break;
      }
      case 'model.failed':
      case 'task.paused':
        if (requested)
          add('model', 'failure' in event ? event.failure.kind : event.pause.reason, true, requested, measured());
        requested = undefined;
        break;
      case 'model.consulted':
        add('model', event.purpose, false, event.timing.totalMs, { ...measured(event), aside: true });
        break;
      case 'tool.finished':
        add('tool', event.call.name, event.result.failed === true, event.ms);
        separateFromChecks(spans, began?.call.id === event.call.id ? began : undefined);
        break;
      case 'tool.started':
        began = event;
        break;
      case 'check.ran':
        add('check', event.run.sensor, event.run.status === 'failed', event.run.ms);
        break;
      case 'goal.ran': {
        // A check of the project's has its own span.
        const own = event.run.runs.filter((run) => run.inputs === undefined);
        const ms = own.reduce((sum, run) => sum + run.ms, 0);
        add('check', `goal, ${event.run.when}`, isFailing(event.run), ms);
        break;
      }
      case 'hook.ran':
        add('hook', event.run.event, event.run.status === 'failed' || event.run.status === 'blocked', event.run.ms);
        break;
      case 'approval.requested':
        asked = event;
        break;
      case 'approval.decided':
        if (asked) add('approval', `${asked.approval.kind}: ${event.decision.verdict}`, false, asked);
        break;
      case 'child.started': {
        const own = store.lineOf(event.child);
        const ofChild = tasksIn(own).flatMap((task) => spansOf(store, eventsOf(own, task)));
        for (const { model, ...span } of ofChild)
          spans.push({ ...span, stage: event.label, model: model && { ...model, aside: true } });
        break;
      }
      case 'chat.opened':
      case 'chat.configured':
      case 'chat.inherited':
      case 'goal.set':
      case 'attempts.started':
      case 'attempt.ended':
      case 'attempts.ended':
      case 'attempt.taken':
      case 'chat.rewound':
      case 'task.started':
      case 'task.briefed':
      case 'task.resumed':
      case 'task.finished':
      case 'request.edited':
      case 'message.queued':
      case 'message.delivered':
      case 'model.chosen':
      case 'model.nudged':
      case 'context.compacted':
      case 'command.released':
      case 'access.decided':
      case 'step.ended':
      case 'files.changed':
      case 'write.refused':
      case 'refs.moved':
      case 'child.finished':
      case 'guide.loaded':
      case 'review.started':
      case 'review.finished':
      case 'task.reopened':
      case 'model.stopped':
      case 'review.dismissed':
      case 'review.reopened':
      case 'review.sent':
      case 'notice.raised':
        break;
      default:
        event satisfies never;
    }
  }
  return spans;
}

/**
 * The time on record for a call includes its hooks and the checks of its edit, which have spans of their own. The last
 * span, the call's, keeps only its own time, and moves in front of those that came after it `began`.
 */
function separateFromChecks(spans: Span[], began: ChatEvent | undefined): void {
  const call = spans.pop();
  if (!call) return;
  const first = spans.findLastIndex(
    ({ kind, start, ms }) => !['check', 'hook'].includes(kind) || start + ms <= call.start,
  );
  const inside = spans.slice(first + 1);
  const after = began ? inside.filter(({ id }) => id > began.id) : [];
  const timeOf = (some: Span[]): number => some.reduce((sum, { ms }) => sum + ms, 0);
  const own = { start: call.start + timeOf(inside) - timeOf(after), ms: Math.max(0, call.ms - timeOf(inside)) };
  spans.splice(spans.length - after.length, 0, { ...call, ...own });
}

function totalsOf({ started, events }: TaskEvents, spans: Span[]): TaskTotals {
  const finished = events.findLast((event) => event.type === 'task.finished');
  const last = events.at(-1);
  const review = started.type === 'review.started' && events.find((event) => event.type === 'review.finished');
  const ended = review ? (review.failure ? 'failed' : 'done') : finished?.outcome;
  const checks =
    finished?.checks ?? latestRuns(events.flatMap((event) => (event.type === 'check.ran' ? event.run : [])));
  const calls = spans.flatMap(({ model }) => model ?? []);
  return {
    outcome: ended ?? (last?.type === 'task.paused' ? last.pause.reason : 'unfinished'),
    result: finished?.result ?? (last?.type === 'task.paused' ? resultOfPause(last.pause) : null),
    model: calls.at(-1)?.name ?? '',
    modelCalls: calls.length,
    toolCalls: spans.filter(({ kind }) => kind === 'tool').length,
    tokens: calls.reduce((sum, { usage }) => sum + (usage ? usage.prompt + usage.output : 0), 0),
    // Waiting for a person is not the task's time.
    ms: spans.reduce((sum, { kind, ms }) => sum + (kind === 'approval' ? 0 : ms), 0),
    answer: gist(review ? verdictOf(review) : (finished?.answer ?? ''), 400),
    files: finished?.files.map(({ path }) => path) ?? [],
    checks: resultLines(checks),
    failing: finished?.result === 'failing' || checks.some(({ status }) => status === 'failed'),
  };
}
