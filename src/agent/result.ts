/** A task's result, from what Junior ran. The model's words have no part in it. */
import { type CheckRun, GIT_HOOKS, SYNTAX } from '../protocol/checks.ts';
import { goalWords, isFailing, namesOf, type TaskResult } from '../protocol/results.ts';
import type { Task } from './state.ts';

export type Measured = { result: TaskResult; why: string };

/** `checks` are the latest runs, Stop hooks among them. `changed` says that some file is not as the task found it. */
export function resultOf(task: Task, checks: CheckRun[], changed: boolean): Measured {
  if (task.request.compact) return { result: 'answered', why: 'The conversation was folded into notes.' };
  const { before, after } = task.goal ?? {};
  // A grammar can be wrong about a file, and a hook that refused a commit may have refused what was there before.
  const judges = checks.filter(({ sensor }) => sensor !== SYNTAX);
  const broken = judges.filter(({ status, sensor }) => status === 'failed' && sensor !== GIT_HOOKS);
  if (after && isFailing(after)) return { result: 'failing', why: goalWords(after) };
  if (broken.length > 0) return { result: 'failing', why: `Still failing after the changes: ${namesOf(broken)}.` };

  const worked = changed || task.commits.length > 0 || task.acted;
  if (!worked && task.steps.length > 0)
    return { result: 'nothing-done', why: 'The plan changed no file and nothing in git, and ran no command.' };

  const doubts = doubtsOf(checks);
  if (after?.status === 'passed' && isFailing(before))
    return {
      result: 'verified',
      why: sentences(`The goal failed before, and passes now: ${namesOf(after.runs)}.`, doubts),
    };
  if (after?.status === 'unable') return { result: 'unchecked', why: sentences(goalWords(after), doubts) };
  if (!changed && task.commits.length === 0 && task.steps.length === 0 && !after)
    return { result: 'answered', why: 'No plan was made, and no file was changed.' };

  const passed = [
    ...(after?.runs ?? []),
    ...judges.filter(({ status, level }) => status === 'passed' && level !== 'edit'),
  ];
  const passing = passed.length > 0 && `Passing: ${namesOf(passed)}.`;
  if (!passing || doubts.length > 0)
    return { result: 'unchecked', why: sentences(passing, doubts) || 'No check covers this work.' };
  return {
    result: 'checked',
    why: sentences(passing, before?.status === 'passed' ? ['The goal passed before too.'] : []),
  };
}

const sentences = (first: string | false, rest: string[]): string => [first, ...rest].filter(Boolean).join(' ');

/** The checks that should have vouched for the change, and do not. */
function doubtsOf(checks: CheckRun[]): string[] {
  const kinds: [string, (run: CheckRun) => boolean][] = [
    ['Could not run', ({ unable }) => unable === true],
    ['Failing as before the task', ({ status, level }) => status === 'inherited' && level !== 'edit'],
    ['Failing for an unknown cause', ({ status }) => status === 'unknown'],
    ['Failing', ({ status }) => status === 'failed'],
  ];
  return kinds.flatMap(([label, fits]) => (checks.some(fits) ? `${label}: ${namesOf(checks.filter(fits))}.` : []));
}
