import type { ChatEvent } from '../protocol/events.ts';
import type { StepView } from '../protocol/timeline.ts';

export type PlanStep = Pick<StepView, 'text' | 'status'>;

/** For a reader that gets a chat's events one at a time: gives the task's steps after each. A proposal shows as to do. */
export function followPlan(): (event: ChatEvent) => PlanStep[] {
  let [steps, position]: [PlanStep[], number] = [[], 0];
  const replaced = (texts: string[]): PlanStep[] => [
    ...steps.slice(0, position),
    ...texts.map((text): PlanStep => ({ text, status: 'todo' })),
  ];
  const marked = (index: number, status: PlanStep['status']): PlanStep[] =>
    steps.map((step, at) => (at === index ? { ...step, status } : step));
  return (event) => {
    if (event.type === 'task.started') [steps, position] = [[], 0];
    else if (event.type === 'approval.requested' && event.approval.kind === 'plan')
      steps = replaced(event.approval.steps);
    else if (event.type === 'approval.decided' && event.decision.verdict === 'approve' && event.decision.steps)
      steps = replaced(event.decision.steps);
    else if (event.type === 'step.started') [steps, position] = [marked(event.index, 'running'), event.index];
    else if (event.type === 'step.ended') steps = marked(event.index, event.failing ? 'failing' : 'done');
    return steps;
  };
}
