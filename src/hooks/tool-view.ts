/** Shows Junior's calls to a hook as the calls that its own tool would have made. */

import { resolve } from 'node:path';
import {
  type Call,
  fieldsOf,
  type HookForm,
  type JsonObject,
  type ToolResult,
  type ToolSpec,
} from '../protocol/tools.ts';
import { quote } from '../system/processes/program.ts';
import type { Dialect } from './matcher.ts';

/** `tool` is absent where no tool has the call's name. */
export type HookedCall = Call & { tool: ToolSpec | undefined };

export type ToolView = {
  name: string;
  /** Other names that a matcher may select it by. */
  aliases: string[];
  input: JsonObject;
  /** Turns a hook's `updatedInput` into the call's arguments. Absent where the two forms differ too much. */
  restore?(input: JsonObject): JsonObject;
};

function asCommand(words: string[], args: JsonObject): ToolView {
  const command = words
    .map((word) => (word.startsWith('{') ? args[word.slice(1, -1)] : word))
    .filter((word) => word !== undefined)
    .map(String)
    .map((word) => (/^[\w./@:=+-]+$/.test(word) ? word : quote(word)));
  return { name: 'Bash', aliases: [], input: { command: command.join(' ') } };
}

/** The first line names the file. The others are repeated for each of `items`. */
function asPatch([first = '', ...others]: string[], args: JsonObject, items: JsonObject[]): ToolView {
  function fill(line: string, values: JsonObject): string {
    const text = line.replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]));
    return /^[+-]/.test(line) ? text.replace(/\n$/, '').replaceAll('\n', `\n${line[0]}`) : text;
  }
  const hunks = (items.length > 0 ? items : [args]).flatMap((values) => others.map((line) => fill(line, values)));
  const filled = [fill(first, args), ...hunks];
  const command = ['*** Begin Patch', ...filled, '*** End Patch', ''].join('\n');
  return { name: 'apply_patch', aliases: ['Edit', 'Write'], input: { command } };
}

/** A guard that reads one edit's text gets that of all the edits. */
function withBatchJoined(args: JsonObject, items: JsonObject[]): JsonObject {
  const names = new Set(items.flatMap((item) => Object.keys(item).filter((name) => typeof item[name] === 'string')));
  return {
    ...args,
    ...Object.fromEntries([...names].map((name) => [name, items.map((item) => item[name]).join('\n')])),
  };
}

function inForm(form: HookForm, { args, tool }: HookedCall, root: string): ToolView {
  const batch = args[tool?.traits?.batch ?? ''];
  const items = Array.isArray(batch) ? batch.map(fieldsOf) : [];
  if ('patch' in form) return asPatch(form.patch, args, items);
  const shown = withBatchJoined(args, items);
  if ('command' in form) return asCommand(form.command, args);
  const { name, renamed, defaults } = form;
  const rename = (fields: JsonObject, names: [string, string][]): JsonObject =>
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [new Map(names).get(key) ?? key, value]));
  const there = Object.entries(renamed ?? {});
  const back = there.map(([own, other]): [string, string] => [other, own]);
  const paths = (tool?.traits?.paths ?? []).map((key) => [key, resolve(root, String(args[key] ?? '.'))]);
  return {
    name,
    aliases: items.length > 0 ? [`Multi${name}`] : [],
    input: rename({ ...defaults, ...shown, ...Object.fromEntries(paths) }, there),
    restore(input) {
      const own = Object.entries(rename(input, back)).filter(
        ([key, value]) => key in args || value !== { ...defaults, ...shown }[key],
      );
      return renamed ? { ...args, ...Object.fromEntries(own) } : input;
    },
  };
}

function asItIs({ name, args, tool }: HookedCall, dialect: Dialect): ToolView {
  if (tool?.traits?.intent === 'command') {
    const milliseconds = dialect === 'claude' && typeof args.timeout === 'number' && { timeout: args.timeout * 1000 };
    return {
      name: 'Bash',
      aliases: [],
      input: { command: args.command, ...milliseconds },
      restore: ({ command }) => ({ ...args, command: command ?? args.command }),
    };
  }
  return { name: tool?.realName ?? name, aliases: [], input: args, restore: (input) => input };
}

export function viewCall(call: HookedCall, dialect: Dialect, root: string): ToolView {
  const forms = call.tool?.traits?.hooks;
  const form = forms?.[dialect] ?? forms?.both;
  const view = form ? inForm(form, call, root) : asItIs(call, dialect);
  return { ...view, aliases: [...view.aliases, call.name] };
}

export function viewResult(view: ToolView, result: ToolResult, dialect: Dialect): unknown {
  if (view.name.startsWith('mcp__')) {
    const content = [{ type: 'text', text: result.text }];
    return dialect === 'codex' ? { content, isError: result.failed === true } : content;
  }
  if (dialect === 'codex') return result.text;
  if (view.name === 'Bash') return { stdout: result.text, stderr: '', interrupted: false };
  return { filePath: view.input.file_path, success: !result.failed, content: result.text };
}

/** A result in any of the forms above, as the model reads it. */
export function textOfResult(result: unknown): string {
  if (typeof result === 'string') return result;
  if (Array.isArray(result)) return result.map(textOfResult).join('\n');
  const { stdout, stderr, content, text } = fieldsOf(result);
  if (typeof stdout === 'string') return [stdout, stderr].filter(Boolean).join('\n');
  const inner = content ?? text;
  return inner === undefined ? JSON.stringify(result) : textOfResult(inner);
}
