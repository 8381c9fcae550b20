import { type Reading, readReply } from '../../../src/agent/reply/read.ts';
import type { RawReply } from '../../../src/protocol/model.ts';
import type { ToolSpec } from '../../../src/protocol/tools.ts';
import { traitsOf } from '../../../src/tools/own-tools.ts';

const string = { type: 'string' };
const integer = { type: 'integer' };

export function tool(name: string, properties: object, required: string[], more: Partial<ToolSpec> = {}): ToolSpec {
  return {
    name,
    description: 'Does it.',
    parameters: { type: 'object', properties, required },
    readOnly: false,
    traits: more.server ? undefined : traitsOf({ name }),
    ...more,
  };
}

export const TOOLS = [
  tool('read_file', { path: string, offset: integer, limit: integer }, ['path'], { readOnly: true }),
  tool('list_files', { path: string }, [], { readOnly: true }),
  tool('write_file', { path: string, content: string }, ['path', 'content']),
  tool('edit_file', { path: string, old_string: string, new_string: string, replace_all: { type: 'boolean' } }, [
    'path',
  ]),
  tool('delete_file', { path: string }, ['path']),
  tool('git_inspect', { what: { type: 'string', enum: ['status', 'diff'] } }, ['what'], { readOnly: true }),
  tool('git_commit', { message: string, paths: { type: 'array', items: string } }, ['message']),
];

export function read(raw: Partial<RawReply>, reading: Partial<Reading> = {}) {
  return readReply(
    { content: '', reasoning: '', calls: [], finish: 'stop', timing: { firstTokenMs: 0, totalMs: 0 }, ...raw },
    { tools: TOOLS, calls: 'native', maxTokens: 1_000, turn: 7, ...reading },
  );
}

export function readCall(name: string, text: string, reading: Partial<Reading> = {}) {
  return read({ calls: [{ name, arguments: text }], finish: 'tool_calls' }, reading);
}

export function made(reply: ReturnType<typeof read>) {
  return reply.calls.map(({ name, args }) => [name, args]);
}

type Args = Record<string, string | number>;
const json = JSON.stringify;
const pairs = (args: Args, spell: (key: string, value: string | number) => string, between = '') =>
  Object.entries(args)
    .map(([key, value]) => spell(key, value))
    .join(between);
const qwen = (name: string, args: Args) =>
  `<function=${name}>\n${pairs(args, (key, value) => `<parameter=${key}>\n${value}\n</parameter>\n`)}</function>`;
const gemma = (name: string, args: Args, quote: string) =>
  `call:${name}{${pairs(args, (key, value) => `${key}:${typeof value === 'string' ? quote + value + quote : value}`, ',')}}`;
const python = (name: string, args: Args) => `[${name}(${pairs(args, (key, value) => `${key}=${json(value)}`, ', ')})]`;

/** Forms that a marker announces. */
export const MARKED: Record<string, (name: string, args: Args) => string> = {
  Hermes: (name, args) => `<tool_call>\n${json({ name, arguments: args })}\n</tool_call>`,
  'Qwen XML': (name, args) => `<tool_call>\n${qwen(name, args)}\n</tool_call>`,
  'Qwen XML with no outer tag': qwen,
  GLM: (name, args) =>
    `<tool_call>${name}\n${pairs(args, (key, value) => `<arg_key>${key}</arg_key>\n<arg_value>${value}</arg_value>\n`)}</tool_call>`,
  'old Mistral': (name, args) => `[TOOL_CALLS]${json([{ name, arguments: args }])}`,
  'new Mistral': (name, args) => `[TOOL_CALLS]${name}[CALL_ID]abc123xyz[ARGS]${json(args)}`,
  'Llama 3 with its tag': (name, args) => `<|python_tag|>${json({ name, parameters: args })}`,
  'Llama 3.1': (name, args) => `<function=${name}>${json(args)}</function>`,
  'Llama 4': (name, args) => `<|python_start|>${python(name, args)}<|python_end|>`,
  'gpt-oss': (name, args) =>
    `<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${json(args)}<|call|>`,
  'gpt-oss, recipient first': (name, args) =>
    `<|start|>assistant to=functions.${name}<|channel|>commentary json<|message|>${json(args)}<|call|>`,
  'Gemma 4': (name, args) => `<|tool_call>${gemma(name, args, '<|"|>')}<tool_call|>`,
  FunctionGemma: (name, args) => `<start_function_call>${gemma(name, args, '<escape>')}<end_function_call>`,
  'LM Studio': (name, args) => `[TOOL_REQUEST]${json({ name, arguments: args })}[END_TOOL_REQUEST]`,
};

/** Forms with no marker, or whose marker the server stripped. */
export const BARE: typeof MARKED = {
  JSON: (name, args) => json({ name, arguments: args }),
  'fenced JSON': (name, args) => `\`\`\`json\n${json({ name, arguments: args }, null, 2)}\n\`\`\``,
  "OpenAI's own": (name, args) => json({ type: 'function', function: { name, arguments: json(args) } }),
  Python: python,
  'stripped Mistral': (name, args) => `${name}${json(args)}`,
  'stripped gpt-oss': (name, args) => `commentary to=functions.${name} json${json(args)}`,
};
