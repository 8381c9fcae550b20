/**
 * Constrained calls, for a model with no tool template: the system prompt lists the tools, and a schema makes each
 * reply `{"name":…,"arguments":{…}}` or `{"message":"…"}`.
 */
import { type Call, type JsonObject, pathArguments, type ToolSpec } from '../../protocol/tools.ts';
import { readCallsAt } from './forms.ts';
import { stringIn, wholeLiteral } from './literal.ts';
import { type Shape, shapesOf } from './schema.ts';
import { readString, unescapeString } from './strings.ts';
import type { Content } from './text-calls.ts';

/**
 * llama.cpp copies a pattern into its grammar as the raw text between the quotes, so the pattern must be anchored and
 * must itself keep out what JSON would have to escape.
 */
const RELATIVE_PATH = { type: 'string', pattern: '^[^/~ "\\\\\\x00-\\x1f][^:"\\\\\\x00-\\x1f]*$' };
const MAX_DEPTH = 4;
/** A bound is spelled out in the grammar, so only small ones are passed on. */
export const SHORT_TEXT = 240;

export function closedObject(properties: JsonObject, required = Object.keys(properties)): JsonObject {
  return { type: 'object', properties, required, additionalProperties: false };
}

/** With `message: false`, the model has to call one of the tools. */
export function replySchema(tools: ToolSpec[], { message }: { message: boolean }): JsonObject {
  const calls = tools.map((tool) =>
    closedObject({ name: { const: tool.name }, arguments: portable({ type: 'object', ...tool.parameters }, tool) }),
  );
  return { anyOf: message || calls.length === 0 ? [...calls, closedObject({ message: { type: 'string' } })] : calls };
}

/** Only the keywords that every server can turn into a grammar. The full schema is still checked before a call runs. */
function portable(schema: unknown, tool: ToolSpec, depth = 0, isPath = false): JsonObject {
  const alternatives = shapesOf(schema, tool.parameters).map(
    ({ type, choices, items, maxItems, maxLength, properties, required }) => {
      if (choices) return { enum: choices };
      if (type === 'string' && isPath) return RELATIVE_PATH;
      if (type === 'string' && !tool.server && Number(maxLength) <= SHORT_TEXT) return { type, maxLength };
      if (type === undefined || depth > MAX_DEPTH) return type ? { type } : {};
      const single = maxItems === 1 && { minItems: 1, maxItems };
      if (type === 'array')
        return items ? { type, items: portable(items, tool, depth + 1, isPath), ...single } : { type };
      const names = Object.keys(properties);
      if (type !== 'object' || (names.length === 0 && depth > 0)) return { type };
      const fields = names.map((name) => {
        const ownPath = pathArguments(tool.traits).includes(name);
        return [name, portable(properties[name], tool, depth + 1, ownPath)];
      });
      const needed = names.filter((name) => required.includes(name));
      return closedObject(Object.fromEntries(fields), needed);
    },
  );
  return alternatives.length > 1 ? { anyOf: alternatives } : { ...alternatives[0] };
}

/** One line a tool: `read_file(path, offset?: integer): Read a file.` An argument with no type is a string. */
export function listTools(tools: ToolSpec[]): string {
  const lines = tools.map(({ name, description, parameters }) => {
    const [shape] = shapesOf(parameters, parameters);
    return `${name}(${shape ? listFields(shape, parameters, 0) : ''}): ${description.replace(/\s+/g, ' ').trim()}`;
  });
  return lines.join('\n');
}

function listFields({ properties, required }: Shape, root: JsonObject, depth: number): string {
  const fields = Object.entries(properties).map(([name, schema]) => {
    const type = typeName(schema, root, depth + 1);
    return `${name}${required.includes(name) ? '' : '?'}${type === 'string' ? '' : `: ${type}`}`;
  });
  return fields.join(', ');
}

function typeName(schema: unknown, root: JsonObject, depth: number): string {
  const names = shapesOf(schema, root).map((shape) => {
    if (shape.choices) return shape.choices.map((choice) => JSON.stringify(choice)).join('|');
    if (depth < MAX_DEPTH && shape.type === 'array') return `${typeName(shape.items, root, depth + 1)}[]`;
    if (depth < MAX_DEPTH && shape.type === 'object') return `{${listFields(shape, root, depth)}}`;
    return shape.type ?? 'any';
  });
  return [...new Set(names)].join('|');
}

/** An earlier reply as the schema has the model write it. A reply with calls has no room for text. */
export function spellReply(text: string, calls: Call[]): string {
  if (calls.length === 0) return JSON.stringify({ message: text });
  return calls.map(({ name, args }) => JSON.stringify({ name, arguments: args })).join('\n');
}

/** The message so far, when the content starts as one. */
export function messageSoFar(content: string): string | undefined {
  const start = /^\s*\{\s*"message"\s*:\s*(?=")/.exec(content)?.[0].length;
  if (start === undefined) return undefined;
  const read = readString(content, start, '"');
  if ('value' in read) return read.value;
  const whole = content.slice(start + 1).replace(/\\\\|\\(?:u[\da-f]{0,3})?$/gi, (end) => (end === '\\\\' ? end : ''));
  return (unescapeString(whole, '"') ?? whole).replace(/[\ud800-\udbff]$/, '');
}

/** Undefined when the server did not hold the model to the schema. */
export function readConstrained(content: string): Content | undefined {
  if (!/^\s*\{/.test(content)) return undefined;
  const whole = wholeLiteral(content);
  const message =
    whole?.kind === 'object' && whole.fields.size === 1 ? stringIn(whole.fields.get('message')) : undefined;
  if (message !== undefined) return { text: message.trim() && message, reasoning: '', calls: [] };
  const partial = messageSoFar(content);
  if (partial !== undefined) return { text: partial, reasoning: '', calls: [], fault: 'malformed' };
  const found = readCallsAt(content, 0);
  if (found && 'flawed' in found) return { text: '', reasoning: '', calls: [found.flawed] };
  return found && !content.slice(found.end).trim() ? { text: '', reasoning: '', calls: found.calls } : undefined;
}
