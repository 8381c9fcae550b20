/** Decides whether a handler hears of a moment, and what it reads on its standard input. */
import type { JsonObject, ToolResult } from '../protocol/tools.ts';
import { fitOf } from './condition.ts';
import type { Definition, HookEvent } from './config.ts';
import type { Dialect } from './matcher.ts';
import { compileMatcher } from './matcher.ts';
import { type HookedCall, type ToolView, viewCall, viewResult } from './tool-view.ts';

export type Moment =
  | { event: 'SessionStart'; source: 'startup' | 'resume' | 'compact' }
  | { event: 'UserPromptSubmit'; prompt: string }
  | { event: 'PreToolUse' | 'PermissionRequest'; call: HookedCall }
  | { event: 'PostToolUse'; call: HookedCall; result: ToolResult }
  | { event: 'PreCompact'; trigger: 'auto' | 'manual' }
  | { event: 'Stop'; active: boolean; message: string };

export type Session = {
  chat: string;
  task: string;
  model: string;
  permissionMode: 'default' | 'acceptEdits' | 'plan';
};

/** `partial` says that the handler's condition covers only some of what the call does. */
export type Payload = { input: JsonObject; tool?: ToolView; partial?: boolean };

/** Claude Code has an event of its own for a failed call. Codex reports a failed command, and no other failure. */
function eventOf(moment: Moment, dialect: Dialect): HookEvent | undefined {
  if (moment.event !== 'PostToolUse' || !(moment.result.failed || moment.result.exitCode)) return moment.event;
  if (dialect === 'claude') return 'PostToolUseFailure';
  return moment.call.tool?.traits?.intent === 'command' ? 'PostToolUse' : undefined;
}

function particulars(moment: Moment, { dialect, event }: Definition, root: string): Payload & { names: string[] } {
  switch (moment.event) {
    case 'SessionStart':
      return { names: [moment.source], input: { source: moment.source } };
    case 'UserPromptSubmit':
      return { names: [''], input: { prompt: moment.prompt } };
    case 'PreCompact':
      return {
        names: [moment.trigger],
        input: { trigger: moment.trigger, ...(dialect === 'claude' && { custom_instructions: '' }) },
      };
    case 'Stop':
      return { names: [''], input: { stop_hook_active: moment.active, last_assistant_message: moment.message } };
    case 'PreToolUse':
    case 'PermissionRequest':
    case 'PostToolUse': {
      const tool = viewCall(moment.call, dialect, root);
      const input: JsonObject = { tool_name: tool.name, tool_use_id: moment.call.id, tool_input: tool.input };
      if (moment.event === 'PostToolUse') {
        if (event === 'PostToolUseFailure') input.error = moment.result.text;
        else input.tool_response = viewResult(tool, moment.result, dialect);
      }
      return { names: [tool.name, ...tool.aliases], input, tool };
    }
  }
}

/** Undefined when the handler is not for this moment. */
export function payloadFor(
  definition: Definition,
  moment: Moment,
  session: Session,
  root: string,
): Payload | undefined {
  const { dialect, event, matcher, condition } = definition;
  if (event !== eventOf(moment, dialect)) return undefined;
  const { names, input, tool } = particulars(moment, definition, root);
  if (!names.some((name) => compileMatcher(matcher, dialect)?.(name))) return undefined;
  const fit = !condition ? 'wholly' : tool ? fitOf(condition, tool, root) : 'no';
  if (fit === 'no') return undefined;
  return {
    tool,
    partial: fit === 'partly',
    input: {
      session_id: session.chat,
      // Claude Code's scripts expect a string. An empty one names no file, which they already handle.
      transcript_path: dialect === 'codex' ? null : '',
      cwd: root,
      hook_event_name: event,
      model: session.model,
      permission_mode: session.permissionMode,
      [dialect === 'codex' ? 'turn_id' : 'prompt_id']: session.task,
      ...input,
    },
  };
}
