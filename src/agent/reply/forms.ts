/** The forms in which model families write a call. They reach Junior as text when the server's parser misses them. */
import { matchAt, type ObjectLiteral, type Read, readFields, readLiteral, skip } from './literal.ts';
import type { Flaw } from './strings.ts';
import { GLM_TAGS, QWEN_TAGS, readTagged } from './tagged.ts';
import { callsIn, flawedCall, type WrittenCall } from './written.ts';

/** `end` is past the last call. After a flaw, nobody can tell where that is. */
export type Found = { calls: WrittenCall[]; end: number } | { flawed: WrittenCall };

/** What announces a call. */
export const OPENERS = [
  '<tool_call>',
  '<tool_calls>',
  '<function_call>',
  '<function_calls>',
  '<function=',
  '<invoke name=',
  '[TOOL_CALLS]',
  '[TOOL_REQUEST]',
  '<|python_tag|>',
  '<|python_start|>',
  '<|tool_call>',
  '<start_function_call>',
  '<|channel|>commentary to=',
  '<|channel|>analysis to=',
  '<|start|>assistant to=',
];

const WRAPPER =
  /(?:\s*(?:<(?:tool|function)_calls?>|<tools>|\[TOOL_(?:CALLS|REQUEST)\]|<\|python_(?:tag|start)\|>|<\|tool_call>|<start_function_call>|```\w*))*\s*/y;
const CLOSER =
  /(?:\s*(?:<\/(?:tool|function)(?:_calls?|s)?>|\[END_TOOL_REQUEST\]|<\|(?:python_end|call|eom_id|eom)\|>|<tool_call\|>|<end_function_call>|```(?=\s*<\/)|[};]))*/y;

type Form = { head: RegExp; body(text: string, at: number): Read<ObjectLiteral> | Flaw };

const braces = (text: string, at: number): Read<ObjectLiteral> | Flaw => readFields(text, at, '}');
const parentheses = (text: string, at: number): Read<ObjectLiteral> | Flaw => readFields(text, at, ')');

/** Each head captures the tool's name. Markers are optional where a server may strip them as special tokens. */
const NAMED_FORMS: Form[] = [
  // Llama 3.1
  { head: /<function=([\w.-]+)>\s*(?=\{)/y, body: braces },
  // Qwen3-Coder and Qwen3.5
  { head: /<(?:function|invoke name)="?([\w.-]+)"?>/y, body: (text, at) => readTagged(text, at, QWEN_TAGS) },
  // gpt-oss
  {
    head: /(?:<\|start\|>)?(?:assistant)?(?:<\|channel\|>)?(?:commentary|analysis)? ?to=(?:functions\.)?([\w.-]+?)(?:\s|<\|\w+\|>|commentary|analysis|json)*(?=\{)/y,
    body: braces,
  },
  // Gemma, and Mistral since v11
  { head: /(?:call:)?([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{)/y, body: braces },
  // GLM
  { head: /([\w.-]+)(?=\s*(?:<arg_key>|<\/tool_call>))/y, body: (text, at) => readTagged(text, at, GLM_TAGS) },
  // Llama's Python
  { head: /([\w.-]+)(?=\()/y, body: parentheses },
];

const PYTHON_LIST = /\[\s*(?=[\w.-]+\()/y;
const JSON_NAME = /\[?\s*\{\s*(?:"type":\s*"function",\s*)?["']?name["']?\s*:\s*["']([\w.-]+)["']/y;

/** Reads the calls that start at `start`, with the markers around them. Undefined when no form starts there. */
export function readCallsAt(text: string, start: number): Found | undefined {
  const found = readBare(text, skip(WRAPPER, text, start));
  return found && 'end' in found ? { ...found, end: skip(CLOSER, text, found.end) } : found;
}

function readBare(text: string, at: number): Found | undefined {
  if (matchAt(PYTHON_LIST, text, at)) return readPythonList(text, skip(PYTHON_LIST, text, at));
  return text[at] === '{' || text[at] === '[' ? readJson(text, at) : readNamed(text, at);
}

function readNamed(text: string, at: number): Found | undefined {
  for (const { head, body } of NAMED_FORMS) {
    const [opening, name] = matchAt(head, text, at) ?? [];
    if (!opening || !name) continue;
    const read = body(text, at + opening.length);
    if ('flaw' in read) return { flawed: flawedCall(name, text, read) };
    return { calls: [{ name, args: read.literal, unclosed: read.unclosed }], end: read.end };
  }
  return undefined;
}

function readJson(text: string, at: number): Found | undefined {
  const read = readLiteral(text, at);
  if ('flaw' in read) return { flawed: flawedCall(matchAt(JSON_NAME, text, at)?.[1] ?? '', text, read) };
  const calls = callsIn(read.literal)?.map((call) => (read.unclosed ? { ...call, unclosed: true } : call));
  // A quote or bracket straight after the value means that an unescaped quote ended a string early.
  if (calls?.[0] && matchAt(/\}*["')]|<\/\w+>"\}/y, text, read.end)) {
    const flaw = { flaw: 'a quote inside a string must be written as \\"', at: read.end, cut: false };
    return { flawed: flawedCall(calls[0].name, text, flaw) };
  }
  return calls && { calls, end: read.end };
}

function readPythonList(text: string, start: number): Found | undefined {
  const calls: WrittenCall[] = [];
  let at = start;
  while (text[at] !== ']') {
    const found = readNamed(text, at);
    if (!found) {
      const flaw = { flaw: 'expected "]"', at, cut: /^[\w.-]*$/.test(text.slice(at)) };
      return { flawed: flawedCall(calls[0]?.name ?? '', text, flaw) };
    }
    if ('flawed' in found) return found;
    calls.push(...found.calls);
    at = skip(/\s*,?\s*/y, text, found.end);
  }
  return { calls, end: at + 1 };
}
