/** What a constrained reply may be, for a profile that asks for narrowing. Each rule answers a failure that evals showed. */

import { fieldsOf, type JsonObject, type ToolSpec } from '../protocol/tools.ts';
import { isRepeating } from './progress.ts';
import { SHORT_TEXT } from './reply/constrained.ts';
import { goalFails, hasSeenCode, type Task, traitsOf, type Working } from './state.ts';

/** Without `message`, the reply has to be a call. */
export type Offer = { tools: ToolSpec[]; message: boolean };

export function narrowOffer(state: Working): Offer {
  if (repeatsItsWrite(state)) return { tools: [], message: true };
  const tools = state.setup.tools
    .filter((tool) => isAllowed(state, tool))
    .map((tool) => (tool.traits?.intent === 'plan' ? plainPlan(state, tool) : withoutBatch(tool)));
  return { tools: state.cut ? tools : tools.map(withoutPaging), message: !mustCall(state) };
}

const ONE_STEP = { maxItems: 1, items: { type: 'string', maxLength: SHORT_TEXT } };

/** A small model makes up a check that can never pass, and splits one fix into steps such as "find the bug". */
function plainPlan({ task }: Working, tool: ToolSpec): ToolSpec {
  const steps = { ...fieldsOf(fieldsOf(tool.parameters.properties).steps), ...(goalFails(task) && ONE_STEP) };
  return { ...tool, parameters: { ...tool.parameters, properties: { steps } } };
}

/** With two forms of a call on offer, neither's arguments are required, and a small model leaves them out. */
function withoutBatch(tool: ToolSpec): ToolSpec {
  if (!tool.traits?.batch) return tool;
  const { [tool.traits.batch]: batch, ...properties } = fieldsOf(tool.parameters.properties);
  const required = [tool.parameters.required, fieldsOf(fieldsOf(batch).items).required ?? []].flat();
  return { ...tool, parameters: { ...tool.parameters, properties, required } };
}

/** Offered a part of a file to read, a small model reads one line of each. That waits until a result has been cut. */
function withoutPaging(tool: ToolSpec): ToolSpec {
  if (tool.traits?.intent !== 'read') return tool;
  const properties = Object.entries(tool.parameters.properties as Record<string, JsonObject>);
  const kept = properties.filter(([name, { type }]) => type !== 'integer' && name !== 'symbol');
  return { ...tool, parameters: { ...tool.parameters, properties: Object.fromEntries(kept) } };
}

/** A small model repeats the write that finished its step, when all that is left is to say so. */
function repeatsItsWrite(state: Working): boolean {
  const { task, messages } = state;
  const last = messages.at(-1);
  const wrote = last?.role === 'tool' && traitsOf(state, last.call)?.intent === 'change' && task.failedChanges === 0;
  return (
    wrote && isRepeating(task.tally.progress) && task.role === 'executor' && !!task.steps[task.step]?.changes.length
  );
}

/**
 * Left free to, a small model claims a step that it has not begun, and repeats a failed edit's error as its answer. It
 * writes out a report in words, and then has to give it again.
 */
function mustCall({ task, messages, opening }: Working): boolean {
  if (task.role === 'reader') return true;
  if (task.role !== 'executor') return task.role === 'planner' && goalFails(task);
  if (task.failedChanges === 1 && messages.at(-1)?.role === 'tool') return true;
  return (
    opening === messages.length - 1 && (task.steps.length > 0 || task.goal !== undefined) && task.changes.length === 0
  );
}

function isAllowed(state: Working, { readOnly, traits }: ToolSpec): boolean {
  const { task } = state;
  if (traits?.needs === 'repository' && task.noGit) return false;
  // A message ends a step as well, and nothing is gained by a second way.
  if (traits?.intent === 'finish' || (traits?.intent === 'job' && !task.hasJobs)) return false;
  // A model that needs narrowing is no better a guide to another chat than to its own.
  if (traits?.intent === 'explore') return false;
  if (traits?.intent === 'question' && !hasMetTrouble(task)) return false;
  switch (task.role) {
    case 'planner':
      // With the failure and the code before it, it only reads them again.
      if (goalFails(task) && (hasSeenCode(state) || isRepeating(task.tally.progress))) return traits?.intent === 'plan';
      // Offered a command at once, a small model runs the program that it was asked to write.
      if (traits?.intent === 'command') return hasLooked(state);
      return readOnly || ['plan', 'job', 'question'].includes(traits?.intent ?? '');
    case 'executor':
      // It would run the goal, whose output it has.
      if (traits?.intent === 'command' && goalFails(task) && hasSeenCode(state)) return task.changes.length > 0;
      if (traits?.needs === 'look') return hasLooked(state);
      return traits?.intent !== 'plan' || (task.request.planning && hasMetTrouble(task));
    case 'reader':
      // It has the diff. With tools as well, it wanders, and reports no better.
      return traits?.intent === 'report';
    case 'reporter':
    case 'finalizer':
      return false;
  }
}

/** Before it has seen any file, a model can only guess at the text to replace. */
function hasLooked(state: Working): boolean {
  const { messages, task } = state;
  const called = messages.some(
    (message) => message.role === 'tool' && traitsOf(state, message.call)?.intent !== 'plan',
  );
  return called || hasSeenCode(state) || task.request.attachments.length > 0;
}

/** With `plan` always on offer, a small model plans again in place of ending its step. */
function hasMetTrouble(task: Task): boolean {
  // With a goal to reach, it only asks whether to go on. Attempts are the way out.
  return task.corrections.length > 0 || (!goalFails(task) && (task.sentBack.checks > 0 || task.tally.progress.nudged));
}
