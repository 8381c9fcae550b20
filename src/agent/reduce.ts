/** Folds a chat's events into its state. Pure: the clock, ids and every word for the model arrive in the events. */
import { wordsOfUser } from '../protocol/approvals.ts';
import type { ChatEvent, EventOf, Told } from '../protocol/events.ts';
import { commitsAfter, type FileChange } from '../protocol/files.ts';
import type { Usage } from '../protocol/model.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { edgeAfter, startOf } from './graph.ts';
import { addNote, addResult, addUserWords, message, withoutReasoning } from './messages.ts';
import { noteChanges } from './progress.ts';
import { applyCompaction, applyFailure, applyNudge, applyReply, applyResult, applyStart } from './reduce-turn.ts';
import {
  INITIAL,
  isWorking,
  NO_TALLY,
  newTask,
  type State,
  type Step,
  type Tally,
  type Task,
  type Working,
  withTask,
} from './state.ts';

const FINISHED_KEPT = 100;
const NOT_SENT_BACK = { sentBack: { checks: 0, hook: 0 }, round: undefined, attempted: false };

export function replayState(events: ChatEvent[]): State {
  return events.reduce(reduce, INITIAL);
}

export function reduce(before: State, event: ChatEvent): State {
  const state = apply(
    'told' in event && isWorking(before) ? (event.told ?? []).reduce(addTold, before) : before,
    event,
  );
  const edge = before.task && edgeAfter(before.task, event);
  return edge && isWorking(state) ? withTask(state, edge) : state;
}

function addTold(state: Working, told: Told): Working {
  if (told.as !== 'result') return (told.as === 'note' ? addNote : addUserWords)(state, told.text);
  const call = state.task.calls.find(({ id }) => id === told.call);
  if (!call) return state;
  const calls = state.task.calls.filter((other) => other !== call);
  return withTask(addResult(state, call, told.text), { calls, decided: undefined });
}

function apply(state: State, event: ChatEvent): State {
  /** For an event that means something only inside a task. */
  const inTask = <Fact>(change: (state: Working, fact: Fact) => State, fact: Fact): State =>
    isWorking(state) ? change(state, fact) : state;
  const amend = (change: Partial<Task>, tally?: Tally): State =>
    isWorking(state) ? withTask(state, change, tally) : state;
  switch (event.type) {
    case 'chat.opened':
      return { ...state, grant: event.grant, ownGrant: event.own === true, owner: event.owner };
    case 'chat.configured':
      return { ...state, setup: event.setup, toolTokens: tokensOfTools(event) };
    case 'chat.inherited': {
      const { seen, turn } = event;
      return {
        ...state,
        messages: event.messages.map(message),
        sent: 0,
        opening: event.messages.length - 1,
        seen,
        turn,
      };
    }
    case 'chat.rewound': {
      const pause = { reason: 'stopped', message: 'The task was rewound to this point.' } as const;
      const stopped = state.task?.waiting ? state : amend({ pause, children: [] });
      return { ...stopped, rewound: state.rewound || event.files !== event.conversation };
    }
    case 'model.chosen': {
      const { model, limits } = event;
      const same = model.name === state.model.name && model.context === state.model.context;
      const messages = model.replayReasoning ? state.messages : state.messages.map(withoutReasoning);
      return { ...state, model, limits, messages, ...(!same && { density: 1, overflowedAt: undefined }) };
    }
    case 'command.released':
      return { ...state, released: { command: event.command, cwd: event.cwd } };
    case 'access.decided':
      return inTask(applyAccess, event);
    case 'guide.loaded':
      return { ...state, guides: [...state.guides, event.guide] };
    case 'message.queued':
      return { ...state, queued: [...state.queued, { text: event.text, images: event.images }] };
    case 'message.delivered':
      return inTask(deliver, event);

    case 'task.started':
      return { ...state, task: newTask(event, startOf(event)), queued: [], compactions: 0 };
    case 'task.briefed':
      return inTask(applyBrief, event);
    case 'request.edited':
      return inTask(editRequest, event.text);
    case 'task.paused':
      return amend({ pause: event.pause });
    case 'task.resumed':
      return { ...amend({ pause: undefined, failure: undefined }, NO_TALLY), compactions: 0 };
    case 'task.finished':
      return inTask(finish, event);
    case 'approval.requested':
      return amend({ waiting: event, decided: undefined });
    case 'approval.decided':
      return inTask(applyDecision, event);
    case 'step.started':
      return inTask(startStep, event);
    case 'step.ended': {
      const { index, summary, failing, lines } = event;
      return amend({
        steps: state.task?.steps.map((step, at) => (at === index ? { ...step, summary, failing, lines } : step)),
      });
    }
    case 'review.finished':
      return amend({ reviewed: true });
    case 'child.started':
      return amend({ children: [...(state.task?.children ?? []), event.child] });
    case 'child.finished': {
      const children = state.task?.children.filter((child) => child !== event.child);
      const taskCalls = (state.task?.tally.taskCalls ?? 0) + (event.calls ?? 0);
      return inTask((working, usage) => withTask(spend(working, usage), { children }, { taskCalls }), event.usage);
    }

    case 'goal.set':
      return amend({ goal: event.goal.checks.length > 0 ? event.goal : undefined });
    case 'goal.ran':
      return amend({ goal: state.task?.goal && { ...state.task.goal, [event.run.when]: event.run } });
    case 'attempts.started':
      return inTask(startRound, event);
    case 'attempt.taken':
      return amend({ landing: event, attempted: true, calls: [event.call], waiting: undefined, decided: undefined });

    case 'model.requested':
      return { ...state, sent: state.messages.length, estimate: event.estimate };
    case 'model.replied':
      return inTask(applyReply, event);
    case 'model.failed':
      return inTask(applyFailure, event.failure);
    case 'model.nudged':
      return inTask(applyNudge, event);
    case 'model.consulted':
      return inTask(spend, event.usage);
    case 'context.compacted':
      return inTask(applyCompaction, event);
    case 'tool.started':
      return inTask(applyStart, event);
    case 'tool.finished':
      return inTask(applyResult, event);
    case 'files.changed':
      return event.by === 'applied' ? state : inTask(applyChanges, event);
    case 'write.refused':
      return amend({ refusedWrites: [...new Set([...(state.task?.refusedWrites ?? []), ...event.paths])] });
    case 'refs.moved':
      return event.by === 'rewind'
        ? state
        : amend({ commits: commitsAfter(state.task?.commits ?? [], event), journalled: true, acted: true });
    case 'check.ran': {
      const { sensor, level, path } = event.run;
      const others = state.task?.checks.filter(
        (run) => run.sensor !== sensor || run.level !== level || run.path !== path,
      );
      return amend({ checks: [...(others ?? []), event.run] });
    }

    case 'task.checked':
    case 'attempt.ended':
    case 'attempts.ended':
    case 'hook.ran':
    case 'task.reopened':
    case 'model.stopped':
    case 'review.started':
    case 'review.dismissed':
    case 'review.reopened':
    case 'review.sent':
    case 'notice.raised':
      return state;
  }
}

function tokensOfTools({ setup }: EventOf<'chat.configured'>): number {
  return estimateTokens(JSON.stringify(setup.tools.map(({ traits: _, ...sent }) => sent)));
}

function applyBrief(state: Working, briefed: EventOf<'task.briefed'>): Working {
  const { text, cut, noGit, hasJobs, evidence = [], seen, at } = briefed;
  const told = addUserWords(state, text, briefed.images);
  const known = { evidence: [...state.evidence, ...evidence], seen: { ...state.seen, ...seen } };
  return withTask(
    { ...told, ...known, opening: told.messages.length - 1 },
    { brief: text, cut, noGit, hasJobs, stepAt: at },
  );
}

function applyAccess(state: Working, { targets, scope, command }: EventOf<'access.decided'>): Working {
  const { open, refused, once } = state.task.access;
  // What one command needs may come to light over several runs.
  const earlier = once && once.command === command ? once.targets : [];
  const access = {
    open: scope === 'task' ? [...open, ...targets] : open,
    refused: scope === 'refused' ? [...refused, ...targets] : refused,
    once: scope === 'once' && command ? { command, targets: [...earlier, ...targets] } : once,
  };
  return withTask(state, { access });
}

function startStep(state: Working, { at }: EventOf<'step.started'>): Working {
  const opened = { ...state, opening: state.messages.length - 1 };
  return withTask(opened, { ...NOT_SENT_BACK, stepAt: at }, { stepCalls: 0, progress: NO_TALLY.progress });
}

/** Whatever had the model stuck is left behind with its try. */
function startRound(state: Working, round: EventOf<'attempts.started'>): Working {
  const { taskCalls, tokens, compactedForBudget } = state.task.tally;
  const unstuck = { waiting: undefined, decided: undefined, fault: undefined, batchInvalid: false, ranAhead: false };
  return withTask(
    state,
    { ...unstuck, round, attempted: true },
    { ...NO_TALLY, taskCalls, tokens, compactedForBudget },
  );
}

function spend(state: Working, usage: Usage | undefined): Working {
  return withTask(state, {}, { tokens: state.task.tally.tokens + (usage?.prompt ?? 0) + (usage?.output ?? 0) });
}

function deliver(state: Working, { added, refused, cut }: EventOf<'message.delivered'>): State {
  const [said, ...queued] = state.queued;
  if (said === undefined || refused) return { ...state, queued };
  const { text, recalled } = cut ?? { text: said.text, recalled: said.text };
  const told = addUserWords({ ...state, queued }, added ? `${added}\n\n${text}` : text, said.images);
  return withTask(told, { corrections: [...state.task.corrections, recalled] }, { progress: NO_TALLY.progress });
}

function editRequest(state: Working, text: string): Working {
  const { request, brief, cut = request.text } = state.task;
  // The request stands after whatever the harness put before it, in a paragraph of its own.
  const reword = (old: string): string => `\n${old}\n`.replace(`\n${cut}\n`, () => `\n${text}\n`).slice(1, -1);
  const at = state.messages.findLastIndex((old) => old.role === 'user' && reword(old.text) !== old.text);
  const messages = state.messages.map((old, index) =>
    index === at ? message({ ...old, text: reword(old.text) }) : old,
  );
  return withTask(
    { ...state, messages },
    { request: { ...request, text }, brief: brief && reword(brief), cut: undefined },
  );
}

function applyDecision(before: Working, { decision }: EventOf<'approval.decided'>): Working {
  const { waiting, corrections, steps, step } = before.task;
  if (!waiting) return before;
  const { approval } = waiting;
  const words = wordsOfUser(decision);
  // An answer means little without its question.
  const said = words && approval.kind === 'question' ? `${approval.question}\n${words}` : words;
  const state = withTask(
    before,
    {
      waiting: undefined,
      decided: { approval, decision },
      ...(approval.kind === 'call' && decision.verdict === 'reject' && { refusedWrites: [] }),
      rejected: decision.verdict === 'reject' && (approval.kind === 'plan' || approval.kind === 'step'),
      ...(said && { corrections: [...corrections, said], ...NOT_SENT_BACK }),
    },
    said ? { stepCalls: 0, progress: NO_TALLY.progress } : {},
  );
  if (approval.kind !== 'plan') return state;
  if (decision.verdict !== 'approve') return withTask(state, { draft: approval.steps });
  // A new plan replaces the step in hand and those after it. What that step changed stays on its successor.
  const carried = steps[step]?.changes ?? [];
  const planned = (decision.steps ?? approval.steps).map((text, at) => ({ text, changes: at === 0 ? carried : [] }));
  return withTask(state, { steps: [...steps.slice(0, step), ...planned], draft: undefined });
}

/** An undo belongs to the step whose work it takes back. Where that was another task's, it is no part of this one. */
function applyUndo(state: Working, undone: FileChange[]): State {
  const { task } = state;
  const touched = new Set(task.changes.map(({ path }) => path));
  const changes = undone.filter(({ path }) => touched.has(path));
  const lastStep = new Map(task.steps.flatMap((step, at) => step.changes.map(({ path }) => [path, at] as const)));
  const byStep = Map.groupBy(changes, ({ path }) => lastStep.get(path));
  const steps = task.steps.map((step, at) => withChanges(step, byStep.get(at) ?? []));
  return withTask(state, { steps, changes: [...task.changes, ...changes] });
}

function withChanges(step: Step, changes: FileChange[]): Step {
  return changes.length > 0 ? { ...step, changes: [...step.changes, ...changes], lines: undefined } : step;
}

function applyChanges(state: Working, { by, changes: all }: EventOf<'files.changed'>): State {
  const { task } = state;
  const changes = all.filter(({ ignored }) => !ignored);
  if (by === 'user' || by === 'unknown') return state;
  if (by === 'rewind') return applyUndo(state, changes);
  if (by === 'switch') return withTask(state, { journalled: true });
  const steps = task.steps.map((step, at) => (at === task.step ? withChanges(step, changes) : step));
  const seen = { ...state.seen };
  for (const { path, before, after } of changes) {
    // A formatter's rewrite of what the model just wrote must not make the model's next edit stale.
    const tidied = (by === 'check' || by === 'hook') && seen[path] === before?.hash;
    // An edit or a rename keeps what others wrote meanwhile, and the model has still not seen that.
    if (after && before && Object.hasOwn(seen, path) && seen[path] !== before.hash) continue;
    if (after && (by === 'tool' || tidied)) seen[path] = after.hash;
    else if (by === 'tool') delete seen[path];
  }
  const journalled = task.journalled || by === 'tool' || by === 'command';
  const progress = noteChanges(task.tally.progress, changes);
  return withTask({ ...state, seen }, { steps, journalled, changes: [...task.changes, ...changes] }, { progress });
}

function finish(state: Working, { outcome, answer }: EventOf<'task.finished'>): State {
  const { request, report, node } = state.task;
  const finished = [
    ...state.finished,
    { request, outcome, answer, report, briefed: node !== 'brief' && !request.compact },
  ];
  return {
    ...state,
    task: undefined,
    finished: finished.slice(-FINISHED_KEPT),
    queued: outcome === 'done' ? state.queued : [],
  };
}
