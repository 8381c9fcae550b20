/** What the user's answer to each kind of approval does to the task. */
import type { Approval, Decision } from '../protocol/approvals.ts';
import { push, quote } from './messages.ts';
import { fillPrompt, numbered } from './prompts.ts';
import { answerPending } from './reduce-turn.ts';
import { NO_TALLY, type Working, withTask } from './state.ts';

export function applyDecision(before: Working, approval: Approval, decision: Decision): Working {
  const said = saidIn(decision);
  const state = withTask(
    before,
    {
      waiting: undefined,
      decided: { approval, decision },
      ...(said && { corrections: [...before.task.corrections, said], sentBack: { checks: 0, hook: 0 } }),
    },
    said ? { stepCalls: 0, progress: NO_TALLY.progress } : {},
  );
  const { prompts } = state.setup;
  switch (approval.kind) {
    case 'plan':
      return decidePlan(state, approval.steps, decision);
    case 'step':
      if (decision.verdict === 'approve') return afterStep(state);
      if (decision.verdict === 'revise') return rework(state, fillPrompt(prompts, 'step-rework', { feedback: said }));
      return withTask(quote(state, fillPrompt(prompts, 'step-undone')), { node: 'finish', rejected: true });
    case 'findings':
      return decision.verdict === 'revise' ? rework(state, fillPrompt(prompts, 'findings', { feedback: said })) : state;
    // Whoever asked finds the answer in `decided`.
    case 'call':
    case 'sensors':
      return state;
  }
}

/** The user's own words in a decision. */
export function saidIn(decision: Decision): string {
  if (decision.verdict === 'approve') return '';
  return decision.verdict === 'revise' ? decision.feedback : (decision.reason ?? '');
}

export function afterStep(state: Working): Working {
  const { step, steps } = state.task;
  return withTask(state, step + 1 < steps.length ? { node: 'next-step', step: step + 1 } : { node: 'check-task' });
}

function rework(state: Working, text: string): Working {
  return withTask(quote(state, text), { node: 'model', role: 'executor' });
}

function decidePlan(state: Working, proposed: string[], decision: Decision): Working {
  const { task, setup } = state;
  const answer = (text: string): Working => {
    const [call, ...others] = task.calls;
    const answered = call ? push(state, { role: 'tool', call, text }) : state;
    return answerPending(withTask(answered, { calls: others }), fillPrompt(setup.prompts, 'skipped'));
  };
  switch (decision.verdict) {
    case 'approve': {
      const texts = decision.steps ?? proposed;
      const edited = numbered(texts) !== numbered(proposed);
      // A new plan replaces the step in hand and those after it. What that step changed stays on its successor.
      const carried = task.steps[task.step]?.changes ?? [];
      const steps = [
        ...task.steps.slice(0, task.step),
        ...texts.map((text, at) => ({ text, changes: at === 0 ? carried : [] })),
      ];
      const approved = answer(
        fillPrompt(setup.prompts, edited ? 'plan-edited' : 'plan-approved', { steps: numbered(texts) }),
      );
      return withTask(approved, { steps, draft: undefined, role: 'executor', node: 'next-step' });
    }
    case 'revise':
      return withTask(answer(fillPrompt(setup.prompts, 'plan-revise', { feedback: decision.feedback })), {
        draft: proposed,
        role: 'planner',
      });
    case 'reject':
      return withTask(answer(fillPrompt(setup.prompts, 'plan-rejected', { reason: saidIn(decision) })), {
        node: 'finish',
        rejected: true,
      });
  }
}
