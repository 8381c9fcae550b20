/** How a step is put to the model. Told only "Commit a.py", a small model writes the file again and calls that done. */
import { word } from './prompts.ts';
import type { Working } from './state.ts';

const NAMES_COMMIT = /\bcommit\b|коммит|提交/i;
const ONLY_COMMITS = /^(?:git )?commit\b|^(?:сделать |сделай |за)коммит|^提交/i;

export function stepPrompt({ task, setup }: Working, index: number): string {
  const step = task.steps[index]?.text ?? '';
  const prompt = word(setup.prompts, 'step', { number: index + 1, count: task.steps.length, step });
  return NAMES_COMMIT.test(step) ? `${prompt} ${word(setup.prompts, 'step-commit')}` : prompt;
}

/** The first reply of a step that begins with "Commit", while the task has changes and no commit. */
export function isAboutToCommit({ task, messages, opening }: Working): boolean {
  const due = task.changes.length > 0 && task.commits.length === 0;
  return due && opening === messages.length - 1 && ONLY_COMMITS.test(task.steps[task.step]?.text ?? '');
}
