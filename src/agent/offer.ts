/** What a constrained reply may be at this moment. Each narrowing answers a failure that evals showed. */
import { CUT_MARK, type ToolSpec } from '../protocol/tools.ts';
import { isAboutToCommit } from './commits.ts';
import { isRepeating } from './progress.ts';
import type { Task, Working } from './state.ts';

/** Without `message`, the reply has to be a call. */
export type Offer = { tools: ToolSpec[]; message: boolean };

/** `notes.md` or `src/App.tsx`, and not `Node.js`, `e.g.` or `2.4.1`. */
const FILE_NAME = /(?<![\w.])(?![A-Z][a-z]+\.js\b)[\w-]{2,}\.[a-z][a-z\d]{0,4}\b(?![.(]\w|\()/;

/** Not "Can you…?", which asks for work. */
const QUESTION =
  /^(?:what|which|who|how|where|when|why|что|как|кто|где|когда|почему|сколько).*\?$|(?:什么|多少|谁|哪).*[?？]$/is;

export function offerOf(state: Working): Offer {
  if (isRereadingAnswer(state.task)) return { tools: [], message: true };
  const tools = state.setup.tools.filter((tool) => isAllowed(state, tool)).map((tool) => narrowed(state, tool));
  return { tools, message: !mustCall(state) };
}

/** Asked a question, a small model reads the file that holds the answer over and over. */
function isRereadingAnswer(task: Task): boolean {
  return isQuestion(task) && task.changes.length === 0 && isRepeating(task.tally.progress);
}

function isQuestion({ request, corrections }: Task): boolean {
  return corrections.length === 0 && QUESTION.test(request.text);
}

/** Left free to, a small model claims work that it has not begun, and repeats a failed edit's error as its answer. */
function mustCall({ task, messages, opening }: Working): boolean {
  if (task.role === 'finalizer') return false;
  if (task.failedChanges === 1 && messages.at(-1)?.role === 'tool') return true;
  if (opening !== messages.length - 1) return false;
  return task.steps.length > 0 ? task.changes.length === 0 : FILE_NAME.test(task.request.text);
}

function isAllowed(state: Working, tool: ToolSpec): boolean {
  const { task } = state;
  switch (task.role) {
    case 'planner':
      // A planner that repeats itself has read all that it will: what is left is to plan or to answer.
      return tool.name === 'plan' ? !isQuestion(task) : tool.readOnly && !isRepeating(task.tally.progress);
    case 'executor':
      if (isAboutToCommit(state)) return tool.name === 'git_commit' || tool.name === 'git_inspect';
      if (tool.name === 'edit_file') return hasLooked(state);
      return tool.name !== 'plan' || (task.request.planning && hasMetTrouble(task));
    case 'finalizer':
      return false;
  }
}

/** Before it has seen any file, a model can only guess at the text to replace. */
function hasLooked({ seen, messages, task }: Working): boolean {
  const called = messages.some((message) => message.role === 'tool' && message.call.name !== 'plan');
  return called || Object.keys(seen).length > 0 || task.request.attachments.length > 0;
}

/** With `plan` always on offer, a small model plans again in place of ending its step. */
function hasMetTrouble({ corrections, sentBack, tally }: Task): boolean {
  return corrections.length > 0 || sentBack.checks > 0 || tally.progress.nudged;
}

/** Offered `offset` and `limit`, a small model reads one line of every file. They wait until a result has been cut. */
function narrowed({ messages }: Working, tool: ToolSpec): ToolSpec {
  if (tool.name !== 'read_file' || messages.some(({ text }) => text.includes(CUT_MARK))) return tool;
  return { ...tool, parameters: { ...tool.parameters, properties: { path: { type: 'string' } } } };
}
