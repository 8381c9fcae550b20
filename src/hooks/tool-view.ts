/** Shows Junior's calls to a hook as the calls that its own tool would have made. */

import { resolve } from 'node:path';
import type { Call, JsonObject, ToolResult } from '../protocol/tools.ts';
import { quote } from '../system/processes/quote.ts';
import type { Dialect } from './config.ts';

/** `server` is set for a tool of an outside MCP server. */
export type HookedCall = Call & { server?: string | undefined };

export type ToolView = {
  name: string;
  /** Other names that a matcher may select it by. */
  aliases: string[];
  input: JsonObject;
  /** Turns a hook's `updatedInput` into the call's arguments. Absent where the two forms differ too much. */
  restore?(input: JsonObject): JsonObject;
};

function shellWord(word: unknown): string {
  const text = String(word);
  return /^[\w./@:=+-]+$/.test(text) ? text : quote(text);
}

function bash(...words: unknown[]): ToolView {
  const command = words.filter((word) => word !== undefined).map(shellWord);
  return { name: 'Bash', aliases: [], input: { command: command.join(' ') } };
}

function patch(...lines: string[]): ToolView {
  const command = ['*** Begin Patch', ...lines, '*** End Patch', ''].join('\n');
  return { name: 'apply_patch', aliases: ['Edit', 'Write'], input: { command } };
}

function marked(mark: string, text: unknown): string {
  return text === '' ? mark : mark + String(text).replace(/\n$/, '').replaceAll('\n', `\n${mark}`);
}

function inCodex({ name, args }: Call): ToolView | undefined {
  switch (name) {
    case 'write_file':
      return patch(`*** Add File: ${args.path}`, marked('+', args.content));
    case 'edit_file':
      return patch(`*** Update File: ${args.path}`, '@@', marked('-', args.old_string), marked('+', args.new_string));
    case 'move_file':
      return patch(`*** Update File: ${args.path}`, `*** Move to: ${args.to}`);
    case 'delete_file':
      return patch(`*** Delete File: ${args.path}`);
    default:
      return undefined;
  }
}

function inClaude({ name, args }: Call, root: string): ToolView | undefined {
  const { path, ...rest } = args;
  const absolute = resolve(root, String(path ?? '.'));
  const onFile = (tool: string): ToolView => ({
    name: tool,
    aliases: [],
    input: { file_path: absolute, ...rest },
    restore: ({ file_path, ...input }) => ({ ...args, ...input, path: file_path ?? path }),
  });
  switch (name) {
    case 'read_file':
      return onFile('Read');
    case 'write_file':
      return onFile('Write');
    case 'edit_file':
      return onFile('Edit');
    case 'search':
      return { name: 'Grep', aliases: [], input: { ...rest, path: absolute }, restore: (input) => input };
    case 'list_files':
      return { name: 'Glob', aliases: [], input: { pattern: args.glob ?? '**/*', path: absolute } };
    case 'move_file':
      return bash('mv', path, args.to);
    case 'delete_file':
      return bash('rm', path);
    default:
      return undefined;
  }
}

function inBoth({ name, args, server }: HookedCall, dialect: Dialect): ToolView {
  switch (name) {
    case 'run_command': {
      const milliseconds = dialect === 'claude' && typeof args.timeout === 'number' && { timeout: args.timeout * 1000 };
      return {
        name: 'Bash',
        aliases: [],
        input: { command: args.command, ...milliseconds },
        restore: ({ command }) => ({ ...args, command: command ?? args.command }),
      };
    }
    case 'git_commit':
      return bash('git', 'commit', '-m', args.message);
    case 'git_inspect':
      return bash('git', args.what, args.target);
    default: {
      const bare = server && name.startsWith(`${server}_`) ? name.slice(server.length).replace(/^_+/, '') : name;
      return { name: server ? `mcp__${server}__${bare}` : name, aliases: [], input: args, restore: (input) => input };
    }
  }
}

export function viewCall(call: HookedCall, dialect: Dialect, root: string): ToolView {
  const view = (dialect === 'codex' ? inCodex(call) : inClaude(call, root)) ?? inBoth(call, dialect);
  return { ...view, aliases: [...view.aliases, call.name] };
}

export function viewResult(view: ToolView, result: ToolResult, dialect: Dialect): unknown {
  if (dialect === 'codex') return result.text;
  if (view.name === 'Bash') return { stdout: result.text, stderr: '', interrupted: false };
  return { filePath: view.input.file_path, success: !result.failed, content: result.text };
}
