/**
 * The whole agent. `decide` names the next move from the state alone; the engine makes the move and appends what
 * happened; `edgeAfter` says where that leads. Nothing else moves a task.
 *
 *   brief ─► model (planner) ─► [approve plan] ─► next-step ─► model (executor) ⇄ calls ─► check-step ─► [review-step]
 *               │                                     ▲                ▲                       │ failed      │   │
 *               │                                     │                ├───────────────────────┼── rework ───┘   │
 *               │                                     │                └─ stuck ─► attempts ◄──┘ failed again    │
 *               ▼                                     │                            └─► [land] ─► check-step      │
 *             finish ◄─ model (finalizer) ◄─ answer ◄─┼─ review ◄─ check-task ◄─ last step ─┬──── accept ────────┘
 *                                                     └───────────── more steps ────────────┘
 *   An attempt:  model (executor) ⇄ calls ─► check-step ─► check-task ─► finish
 *   On request:  compact ─► finish
 *   A child:  brief ─► model (reader) ⇄ calls ─► [report ─► model (reporter)] ─► check-task ─► finish
 */
import type { Approval, Decision } from '../protocol/approvals.ts';
import type { ChatEvent, EventBody, EventOf } from '../protocol/events.ts';
import type { Call } from '../protocol/tools.ts';
import { backOffMs, isStuck, limitReached, mayAttempt, mustReport, needsRoom } from './limits.ts';
import { loopVerdict } from './progress.ts';
import { fillPrompt, type PromptName } from './prompts.ts';
import {
  goalFails,
  isWorking,
  type Node,
  type Position,
  type Role,
  type State,
  type Task,
  type Working,
} from './state.ts';

export type Move =
  | { do: 'record'; event: EventBody }
  | { do: 'ask'; afterMs: number }
  | { do: 'call'; call: Call }
  | { do: 'deliver'; text: string }
  | { do: 'recover'; started: EventOf<'tool.started'> }
  | { do: 'brief' | 'compact' | 'check-step' | 'attempts' | 'check-task' | 'review' | 'finish' };

/** Undefined when there is no task, or it needs a person. */
export function decide(state: State): Move | undefined {
  if (!isWorking(state) || state.task.pause || state.task.waiting) return undefined;
  const { task, queued } = state;
  if (task.running) return { do: 'recover', started: task.running };
  if (task.calls[0]) return { do: 'call', call: task.calls[0] };
  // Messages typed during a run go in between turns. Once only the answer is left, they make the next task.
  const listens = task.role !== 'finalizer' && (task.node === 'model' || task.node === 'check-step');
  if (listens && queued[0] !== undefined) return { do: 'deliver', text: queued[0].text };

  switch (task.node) {
    case 'model':
      return modelsTurn(state);
    case 'next-step':
      return record({ type: 'step.started', index: task.step });
    case 'review-step': {
      const step = { index: task.step, summary: task.closing, failing: task.steps[task.step]?.failing === true };
      return record({ type: 'approval.requested', approval: { kind: 'step', ...step } });
    }
    case 'answer':
      return nudge(state, 'answer', goalFails(task) ? 'answer-failing' : 'answer');
    case 'report':
      return askForReport(task);
    case 'brief':
    case 'compact':
    case 'check-step':
    case 'attempts':
    case 'check-task':
    case 'review':
    case 'finish':
      return { do: task.node };
  }
}

function modelsTurn(state: Working): Move {
  const { task } = state;
  if (task.role === 'reader' && mustReport(state)) return askForReport(task);
  if (goalFails(task) && mayAttempt(state) && isStuck(state)) return record(roundFor(state, true));
  const pause = limitReached(state);
  if (pause) return record({ type: 'task.paused', pause });
  if (needsRoom(state)) return { do: 'compact' };
  if (task.fault) return nudge(state, 'fault', task.fault);
  if (task.ranAhead) return nudge(state, 'ahead', 'ran-ahead');
  if (state.rewound) return nudge(state, 'rewind', 'rewound');
  if (loopVerdict(task.tally.progress) === 'nudge') return nudge(state, 'loop', 'loop');
  return { do: 'ask', afterMs: backOffMs(task.tally.failures) };
}

export function roundFor({ task, limits }: Working, goal: boolean): EventBody {
  return { type: 'attempts.started', from: task.stepAt, count: limits.attempts - 1, goal };
}

export function startOf({ call, compact, attempt, report, planning }: EventOf<'task.started'>): Position {
  return {
    node: call ? 'finish' : compact ? 'compact' : attempt ? 'model' : 'brief',
    role: report ? 'reader' : planning ? 'planner' : 'executor',
    step: 0,
  };
}

/** Where a reply with no call leads, or one that finishes its step. A planner's is an answer, which a goal may belie. */
const AFTER_CLOSING: Record<Role, Node> = {
  planner: 'check-task',
  executor: 'check-step',
  finalizer: 'finish',
  reader: 'report',
  reporter: 'check-task',
};

type Edge = Partial<Position>;
type Edges = { [Type in EventBody['type']]?: (task: Task, event: EventOf<Type>) => Edge };

/** By the event that moves a task, which is given as it stood before. Any other event leaves it where it is. */
const EDGES: Edges = {
  'task.briefed': () => ({ node: 'model' }),
  'context.compacted': ({ node }) => (node === 'compact' ? { node: 'finish' } : {}),
  'message.delivered': (_, { refused }) => (refused ? {} : { node: 'model' }),
  'model.replied': (task, { reply }) => {
    const ends = task.role === 'reporter' || (!reply.fault && reply.calls.length === 0);
    return { node: ends ? AFTER_CLOSING[task.role] : 'model' };
  },
  'model.nudged': ({ role }, { why }) => ({
    node: 'model',
    role: why === 'answer' ? 'finalizer' : why === 'report' ? 'reporter' : role,
  }),
  'tool.finished': (task, { call, result: { report, finish, failed } }) => {
    if (call.own && task.landing?.recommit && !failed) return { node: 'model' };
    return report ? { node: 'check-task' } : finish && !finish.blocked ? { node: AFTER_CLOSING[task.role] } : {};
  },
  'attempts.started': () => ({ node: 'attempts' }),
  'attempts.ended': () => ({ node: 'check-step' }),
  'attempt.taken': () => ({ node: 'check-step' }),
  'step.started': (_, { index }) => ({ node: 'model', step: index }),
  'step.ended': (task, { failing }) =>
    task.steps.length > 0 && (task.request.approvals !== 'plan' || failing) ? { node: 'review-step' } : afterStep(task),
  'task.checked': ({ steps, reviewed }) => ({ node: steps.length === 0 ? 'finish' : reviewed ? 'answer' : 'review' }),
  'review.finished': ({ node }) => (node === 'review' ? { node: 'answer' } : {}),
  'approval.decided': (task, { decision }) =>
    task.waiting ? (afterDecision(task)[task.waiting.approval.kind]?.[decision.verdict] ?? {}) : {},
};

/** Whoever asked about a call finds the answer in `task.decided`. */
function afterDecision(task: Task): { [Kind in Approval['kind']]?: { [Verdict in Decision['verdict']]?: Edge } } {
  const [rework, end]: [Edge, Edge] = [{ node: 'model', role: 'executor' }, { node: 'finish' }];
  return {
    plan: { approve: { node: 'next-step', role: 'executor' }, revise: { role: 'planner' }, reject: end },
    step: { approve: afterStep(task), revise: rework, reject: end },
    findings: { revise: rework },
    sensors: { revise: task.node === 'check-step' ? rework : {} },
  };
}

function afterStep({ step, steps }: Task): Edge {
  return step + 1 < steps.length ? { node: 'next-step', step: step + 1 } : { node: 'check-task' };
}

export function edgeAfter(task: Task, event: ChatEvent): Edge | undefined {
  return (EDGES[event.type] as ((task: Task, event: ChatEvent) => Edge) | undefined)?.(task, event);
}

const record = (event: EventBody): Move => ({ do: 'record', event });

const askForReport = ({ request }: Task): Move =>
  record({ type: 'model.nudged', why: 'report', text: request.report?.prompt ?? '' });

const nudge = ({ setup }: Working, why: EventOf<'model.nudged'>['why'], prompt: PromptName): Move =>
  record({ type: 'model.nudged', why, text: fillPrompt(setup.prompts, prompt) });
