/** What a constrained reply may be at this moment. Each narrowing answers a failure that evals showed. */
import type { Offer } from '../protocol/model.ts';
import { CUT_MARK, type ToolSpec } from '../protocol/tools.ts';
import { isAboutToCommit } from './commits.ts';
import { isRepeating } from './progress.ts';
import { isQuestion, namesFile, needsOnlyAnswer } from './request.ts';
import type { Task, Working } from './state.ts';

export function offerOf(state: Working): Offer {
  // Offered `offset` and `limit`, a small model reads one line of every file. They wait until a result has been cut.
  const paging = state.messages.some(({ text }) => text.includes(CUT_MARK));
  if (hasOnlyToSaySo(state)) return { tools: [], message: true, paging };
  const tools = state.setup.tools.filter((tool) => isAllowed(state, tool)).map(({ name }) => name);
  return { tools, message: !mustCall(state), paging };
}

/** A small model reads a question's answer over and over, and repeats the write that finished its step. */
function hasOnlyToSaySo({ task, messages }: Working): boolean {
  if (!isRepeating(task.tally.progress)) return false;
  const step = task.steps[task.step];
  if (!step) return needsOnlyAnswer(task);
  const last = messages.at(-1);
  const rewrote = last?.role === 'tool' && last.call.name === 'write_file' && task.failedChanges === 0;
  return rewrote && task.role === 'executor' && step.changes.length > 0;
}

/** Left free to, a small model claims work that it has not begun, and repeats a failed edit's error as its answer. */
function mustCall({ task, messages, opening }: Working): boolean {
  if (task.role === 'finalizer') return false;
  if (task.failedChanges === 1 && messages.at(-1)?.role === 'tool') return true;
  if (opening !== messages.length - 1) return false;
  return task.steps.length > 0 ? task.changes.length === 0 : namesFile(task);
}

function isAllowed(state: Working, tool: ToolSpec): boolean {
  const { task } = state;
  if (tool.name === 'git_inspect' && task.noGit) return false;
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
