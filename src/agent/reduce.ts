/** Folds a chat's events into its state. Pure: the clock, ids and wording all arrive in the events. */
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import { message, push, quote, tell } from './messages.ts';
import { noteChanges } from './progress.ts';
import { fillPrompt } from './prompts.ts';
import { afterStep, applyDecision } from './reduce-decision.ts';
import { answerPending, applyCompaction, applyFailure, applyNudge, applyReply, applyResult } from './reduce-turn.ts';
import { INITIAL, isWorking, NO_TALLY, newTask, type State, type Task, type Working, withTask } from './state.ts';
import { stepPrompt } from './steps.ts';

const FINISHED_KEPT = 20;

export function replayState(events: ChatEvent[]): State {
  return events.reduce(reduce, INITIAL);
}

export function reduce(state: State, event: ChatEvent): State {
  const { task } = state;
  switch (event.type) {
    case 'chat.opened':
      return { ...state, grant: event.grant, ownGrant: event.own === true };
    case 'chat.configured':
      return { ...state, setup: event.setup };
    case 'chat.rewound': {
      const rewound = { ...state, rewound: state.rewound || event.files !== event.conversation };
      if (!task || task.waiting) return rewound;
      return withTask(
        { ...rewound, task },
        { pause: { reason: 'stopped', message: 'The task was rewound to this point.' } },
      );
    }
    case 'model.chosen': {
      const same = event.model.name === state.model?.name && event.model.context === state.model.context;
      return {
        ...state,
        model: event.model,
        limits: event.limits,
        ...(!same && { density: 1, overflowedAt: undefined }),
      };
    }
    case 'task.started':
      return { ...state, task: newTask(event), queued: [] };
    case 'message.queued':
      return { ...state, queued: [...state.queued, event.text] };
    case 'command.released':
      return { ...state, released: event.command };
    case 'guide.loaded':
      return { ...state, guides: [...state.guides, event.guide] };
    case 'task.paused':
      return task ? withTask({ ...state, task }, { pause: event.pause }) : state;
    case 'task.resumed':
      return task ? resume({ ...state, task }) : state;
    case 'task.finished':
      return task ? finish(state, task, event) : state;
    default:
      return isWorking(state) ? advance(state, event) : state;
  }
}

/** The events that mean something only inside a task. */
function advance(state: Working, event: ChatEvent): State {
  const { task } = state;
  switch (event.type) {
    case 'task.briefed':
      return withTask(opened(quote(state, event.text)), { node: 'model', brief: event.text, noGit: event.noGit });
    case 'request.edited':
      return editRequest(state, event.text);
    case 'message.delivered': {
      const [said, ...queued] = state.queued;
      if (said === undefined || event.refused) return { ...state, queued };
      const told = quote({ ...state, queued }, event.added ? `${event.added}\n\n${said}` : said);
      return withTask(
        told,
        { node: 'model', corrections: [...task.corrections, said] },
        { progress: NO_TALLY.progress },
      );
    }
    case 'model.requested':
      return { ...state, sent: state.messages.length, estimate: event.estimate };
    case 'model.replied':
      return applyReply(state, event);
    case 'model.failed':
      return applyFailure(state, event.failure);
    case 'model.nudged':
      return applyNudge(state, event);
    case 'model.consulted':
      return withTask(
        state,
        {},
        { tokens: task.tally.tokens + (event.usage?.prompt ?? 0) + (event.usage?.output ?? 0) },
      );
    case 'context.compacted':
      return applyCompaction(state, event);
    case 'approval.requested':
      return withTask(state, { waiting: event, decided: undefined });
    case 'approval.decided':
      return task.waiting ? applyDecision(state, task.waiting.approval, event.decision) : state;
    case 'step.started': {
      return withTask(
        opened(tell(state, stepPrompt(state, event.index))),
        { node: 'model', step: event.index, sentBack: { checks: 0, hook: 0 } },
        { stepCalls: 0, progress: NO_TALLY.progress },
      );
    }
    case 'step.ended': {
      const { index, summary, failing, lines } = event;
      const steps = task.steps.map((step, at) => (at === index ? { ...step, summary, failing, lines } : step));
      const reviewed = steps.length > 0 && (task.request.approvals !== 'plan' || failing);
      return reviewed ? withTask(state, { steps, node: 'review-step' }) : afterStep(withTask(state, { steps }));
    }
    case 'task.checked':
      return withTask(state, { node: task.steps.length === 0 ? 'finish' : task.reviewed ? 'answer' : 'review' });
    case 'review.finished':
      return task.node === 'review' ? withTask(state, { node: 'answer', reviewed: true }) : state;
    case 'tool.started': {
      const spent = event.intent.kind === 'command' && event.intent.command === state.released;
      const { snapshot, call } = event;
      const startsJob = snapshot && event.intent.kind === 'command' && call.args.background === true;
      const firstJob = task.firstJob ?? (startsJob ? { snapshot, journalled: task.changes.length } : undefined);
      return withTask(spent ? { ...state, released: undefined } : state, {
        running: event,
        journalled: false,
        firstJob,
      });
    }
    case 'tool.finished':
      return applyResult(state, event);
    case 'files.changed':
      return event.by === 'applied' ? state : applyChanges(state, event);
    case 'check.ran': {
      const { sensor, level, path } = event.run;
      const others = task.checks.filter((run) => run.sensor !== sensor || run.level !== level || run.path !== path);
      return withTask(state, { checks: [...others, event.run] });
    }
    default:
      return state;
  }
}

function editRequest(state: Working, text: string): Working {
  const { request, brief } = state.task;
  // The request stands after whatever the harness put before it, in a paragraph of its own.
  const reword = (old: string): string => `\n${old}\n`.replace(`\n${request.text}\n`, () => `\n${text}\n`).slice(1, -1);
  const at = state.messages.findLastIndex((old) => old.role === 'user' && reword(old.text) !== old.text);
  const messages = state.messages.map((old, index) =>
    index === at ? message({ ...old, text: reword(old.text) }) : old,
  );
  return withTask({ ...state, messages }, { request: { ...request, text }, brief: brief && reword(brief) });
}

function opened(state: Working): Working {
  return { ...state, opening: state.messages.length - 1 };
}

function applyChanges(state: Working, { by, changes }: EventOf<'files.changed'>): State {
  const { task } = state;
  const steps = task.steps.map((step, at) =>
    at === task.step ? { ...step, changes: [...step.changes, ...changes], lines: undefined } : step,
  );
  const seen = { ...state.seen };
  for (const { path, before, after } of changes) {
    // A formatter's rewrite of what the model just wrote must not make the model's next edit stale.
    const tidied = (by === 'check' || by === 'hook') && seen[path] === before?.hash;
    if (after && (by === 'tool' || tidied)) seen[path] = after.hash;
    else if (by === 'tool') delete seen[path];
  }
  const journalled = task.journalled || by === 'tool' || by === 'command';
  const progress = noteChanges(task.tally.progress, changes);
  return withTask({ ...state, seen }, { steps, journalled, changes: [...task.changes, ...changes] }, { progress });
}

/** A user who resumes with new words has stepped in, so the calls that were about to run are dropped. */
function resume(state: State & { task: Task }): State {
  const resumed = withTask({ ...state, compactions: 0 }, { pause: undefined, failure: undefined }, NO_TALLY);
  if (state.queued.length === 0 || !isWorking(resumed) || resumed.task.running || resumed.task.waiting) return resumed;
  return answerPending(resumed, fillPrompt(resumed.setup.prompts, 'skipped'));
}

function finish(state: State, task: Task, { outcome, answer }: EventOf<'task.finished'>): State {
  let settled = state;
  for (const call of task.calls) {
    const text = fillPrompt(state.setup?.prompts ?? {}, call.id === task.running?.call.id ? 'unknown' : 'skipped');
    settled = push(settled, { role: 'tool', call, text });
  }
  const finished = [
    ...state.finished,
    { request: task.request, outcome, answer, briefed: task.node !== 'brief' },
  ].slice(-FINISHED_KEPT);
  return { ...settled, task: undefined, finished, queued: outcome === 'done' ? state.queued : [] };
}
