import { namesCommit } from './commits.ts';
import { fillPrompt } from './prompts.ts';
import type { Working } from './state.ts';

export function stepPrompt({ task, setup }: Working, index: number): string {
  const step = task.steps[index]?.text ?? '';
  const prompt = fillPrompt(setup.prompts, 'step', { number: index + 1, count: task.steps.length, step });
  return namesCommit(step) ? `${prompt} ${fillPrompt(setup.prompts, 'step-commit')}` : prompt;
}
