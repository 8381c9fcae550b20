/** A small model writes the file and calls that a commit. These tell when a commit is what comes next. */
import type { Call } from '../protocol/tools.ts';
import type { Task, Working } from './state.ts';

const NAMES_COMMIT = /\bcommit\b|коммит|提交/i;
const ONLY_COMMITS = /^(?:git )?commit\b|^(?:сделать |сделай |за)коммит|^提交/i;
/** An order, as in "…and commit it". "Revert the last commit" and "never commit" hold none. */
const ORDERS_COMMIT =
  /(?:\b(?:and|then|please)|[.;]) (?:git )?commit\b(?! messages?\b)|(?:\s(?:и|затем|потом)|[.;]) (?:закоммить|сделай коммит)|(?:并|然后)提交/i;
const FORBIDS_COMMIT =
  /\b(?:not|never|don['’]t|without|no)\b[^.;]{0,200}\bcommit|(?:^|\s)не\s[^.;]{0,200}коммит|(?:不要|别)[^。]{0,200}提交/i;

export function namesCommit(text: string): boolean {
  return NAMES_COMMIT.test(text);
}

export function triesCommit({ name, args }: Call): boolean {
  return name === 'git_commit' || (name === 'run_command' && /\bgit\b.*\bcommit\b/.test(String(args.command)));
}

/** The user asked for a commit, the last step is in hand, and the model has neither tried one nor been reminded. */
export function owesCommit(task: Task): boolean {
  if (task.step < task.steps.length - 1 || !isUncommitted(task) || task.triedCommit || task.reminder) return false;
  const said = [task.request.text, ...task.corrections].join('. ').replace(/\s+/g, ' ');
  return ORDERS_COMMIT.test(said) && !FORBIDS_COMMIT.test(said);
}

/** The reply that follows a reminder to commit, or that opens a step which begins with "Commit". */
export function isAboutToCommit({ task, messages, opening }: Working): boolean {
  const opensCommit = opening === messages.length - 1 && ONLY_COMMITS.test(task.steps[task.step]?.text ?? '');
  return isUncommitted(task) && (opensCommit || task.reminder === 'sent');
}

function isUncommitted({ changes, commits }: Task): boolean {
  return changes.length > 0 && commits.length === 0;
}
