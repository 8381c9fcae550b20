import type { FileChange } from '../protocol/files.ts';
import type { Call, Intent, JsonObject, ToolResult } from '../protocol/tools.ts';
import type { Run } from './run.ts';

/** An opinion on a call. Deny beats ask, and ask beats allow; allow never lifts what only a person may approve. */
export type Opinion = {
  deny?: string;
  ask?: string;
  allow?: boolean;
  /** Arguments to use instead. The call is prepared and judged again with them. */
  args?: JsonObject;
};

/**
 * Guides, sensors and hooks watch a task at these moments, and record what they do with `run.chat.append`.
 *
 * At `briefing`, `stepEnding`, `taskEnding` and `compacting`, one that appends `model.nudged` (sending the agent back),
 * `approval.requested`, `task.paused` or `task.finished` takes the turn: those after it are not asked. The moment
 * comes again after the approval or the pause, with the answer in `task.decided`.
 */
export type Observer = {
  /** Returns text to add to the user's request. */
  briefing?(run: Run): Promise<string | undefined>;
  /** A message typed during the task is about to reach the model. */
  hearing?(run: Run, text: string): Promise<{ added?: string; refused?: boolean }>;
  beforeCall?(run: Run, call: Call, intent: Intent): Promise<Opinion | undefined>;
  /** The user is about to be asked. Only `deny` and `allow` count. */
  asking?(run: Run, call: Call, intent: Intent): Promise<Opinion | undefined>;
  /** The call ran, and its changes are in the journal. Returns the result for the model. */
  afterCall?(
    run: Run,
    made: { call: Call; intent: Intent; changes: FileChange[] },
    result: ToolResult,
  ): Promise<ToolResult>;
  /** The model ended a step, or a task with no plan. `failing` shows the step as such. */
  stepEnding?(run: Run): Promise<{ failing: boolean } | undefined>;
  taskEnding?(run: Run): Promise<void>;
  compacting?(run: Run): Promise<void>;
};
