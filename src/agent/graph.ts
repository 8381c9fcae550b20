/**
 * The whole agent. `decide` names the next move from the state alone; the engine makes the move and appends what
 * happened; `reduce` folds that in.
 *
 *   brief ─► model (planner) ─► [approve plan] ─► next-step ─► model (executor) ⇄ calls ─► check-step ─► [review-step]
 *               │                                     ▲                ▲                       │ failed      │   │
 *               ▼                                     │                └───────────────────────┴── rework ───┘   │
 *             finish ◄─ model (finalizer) ◄─ answer ◄─┼─ review ◄─ check-task ◄─ last step ─┬──── accept ────────┘
 *                                                     └───────────── more steps ────────────┘
 */
import type { EventBody, EventOf } from '../protocol/events.ts';
import type { Call } from '../protocol/tools.ts';
import { owesCommit } from './commits.ts';
import { isCrowded, nearsBudget } from './context.ts';
import { backOffMs, limitReached, MOST_COMPACTIONS } from './limits.ts';
import { loopVerdict } from './progress.ts';
import { fillPrompt, type PromptName } from './prompts.ts';
import { isWorking, type State, type Working } from './state.ts';

export type Move =
  | { do: 'rest' }
  | { do: 'record'; event: EventBody }
  | { do: 'ask'; afterMs: number }
  | { do: 'call'; call: Call }
  | { do: 'deliver'; text: string }
  | { do: 'recover'; started: EventOf<'tool.started'> }
  | { do: 'brief' | 'compact' | 'check-step' | 'check-task' | 'review' | 'finish' };

const PLAN_MISSES = 2;

export function decide(state: State): Move {
  if (!isWorking(state) || state.task.pause || state.task.waiting) return { do: 'rest' };
  const { task } = state;
  if (task.running) return { do: 'recover', started: task.running };
  if (task.calls[0]) return { do: 'call', call: task.calls[0] };

  switch (task.node) {
    case 'model':
      return deliver(state) ?? modelsTurn(state);
    case 'next-step':
      return record({ type: 'step.started', index: task.step });
    case 'check-step':
      return deliver(state) ?? (owesCommit(task) ? nudge(state, 'commit', 'commit-owed') : { do: 'check-step' });
    case 'review-step': {
      const failing = task.steps[task.step]?.failing === true;
      return record({
        type: 'approval.requested',
        approval: { kind: 'step', index: task.step, summary: task.closing, failing },
      });
    }
    case 'answer':
      return nudge(state, 'answer', 'answer');
    case 'brief':
    case 'check-task':
    case 'review':
    case 'finish':
      return { do: task.node };
  }
}

function modelsTurn(state: Working): Move {
  const { task } = state;
  const pause = limitReached(state);
  if (pause) return record({ type: 'task.paused', pause });
  if (needsRoom(state)) return { do: 'compact' };
  if (task.fault) return nudge(state, 'fault', task.fault);
  if (state.rewound) return nudge(state, 'rewind', 'rewound');
  const circling = loopVerdict(task.tally.progress) === 'nudge';
  if (task.role === 'planner' && (circling || task.planMisses >= PLAN_MISSES)) return nudge(state, 'plan', 'plan-now');
  if (circling) return nudge(state, 'loop', 'loop');
  return { do: 'ask', afterMs: backOffMs(task.tally.failures) };
}

function needsRoom(state: Working): boolean {
  if (nearsBudget(state) && !state.task.tally.compactedForBudget) return true;
  return state.compactions < MOST_COMPACTIONS && (state.task.failure?.kind === 'overflow' || isCrowded(state));
}

/** Messages typed during a run go in between turns. Once only the answer is left, they make the next task. */
function deliver(state: Working): Move | undefined {
  const [text] = state.queued;
  return text !== undefined && state.task.role !== 'finalizer' ? { do: 'deliver', text } : undefined;
}

function nudge(state: Working, why: EventOf<'model.nudged'>['why'], prompt: PromptName): Move {
  return record({ type: 'model.nudged', why, text: fillPrompt(state.setup.prompts, prompt) });
}

function record(event: EventBody): Move {
  return { do: 'record', event };
}
