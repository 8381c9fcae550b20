/** A plan as text to edit: a step on each line, and a line for each command of its goal. */
import { numbered } from '../../agent/prompts.ts';
import type { Decision } from '../../protocol/approvals.ts';
import { Problem } from '../../protocol/problem.ts';
import { GoalCommands } from '../../protocol/results.ts';

const GOAL = /^Done when:\s*/i;

export function planText({ steps, goal = [] }: { steps: string[]; goal?: string[] }): string {
  const lines = numbered(steps.map((step) => step.replace(/\s*\n\s*/g, ' ')));
  // A line break ends a command as a semicolon does.
  return [lines, ...goal.map((command) => `Done when: ${command.replaceAll('\n', '; ')}`)].join('\n');
}

export function approvalOf(text: string): Decision {
  const lines = text.split('\n').map((line) => line.trim());
  const steps = lines
    .filter((line) => !GOAL.test(line))
    .map((line) => line.replace(/^(\d+[.)]|[-*])(\s+|$)/, ''))
    .filter(Boolean);
  const goal = GoalCommands.safeParse(
    lines
      .filter((line) => GOAL.test(line))
      .map((line) => line.replace(GOAL, ''))
      .filter(Boolean),
  );
  if (steps.length === 0) throw new Problem('A plan needs at least one step.');
  if (!goal.success) throw new Problem(`Done when: ${goal.error.issues[0]?.message}`);
  return { verdict: 'approve', steps, goal: goal.data };
}
