/** A call as the model wrote it, before its name and arguments are held against a tool. */
import { isStrictJson, type Literal, type ObjectLiteral, readLiteral, stringIn } from './literal.ts';
import type { Flaw } from './strings.ts';

export type WrittenCall =
  /** `mended`: the JSON was not quite valid. `unclosed`: its last brace was missing. */
  | { name: string; args: ObjectLiteral; mended?: boolean; unclosed?: boolean }
  | { name: string; problem: string; cut: boolean };

const NO_ARGUMENTS: ObjectLiteral = { kind: 'object', fields: new Map(), source: '{}' };

const LEADING_JUNK = /^\s*(?:```\w*\s*)?/;
const TRAILING_JUNK = /^(?:[\s\]},;]|```|<\/\w+>|<\|\w+\|>)*$/;

export function flawedCall(name: string, text: string, { flaw, at, cut, tagged }: Flaw): WrittenCall {
  const near = `${text.slice(Math.max(0, at - 30), at)}<HERE>${text.slice(at, at + 20)}`.toWellFormed();
  const [what, fix] = tagged ? ['cannot be read', 'every tag closed'] : ['are not valid JSON', 'one JSON object'];
  return {
    name,
    cut,
    problem: `The arguments ${what}: ${flaw}, at ${near}\nNothing ran. Call ${name} again with ${fix}.`,
  };
}

/** Reads a call's argument text. A server that merged two calls to one tool leaves two objects in it. */
export function readArguments(name: string, text: string): WrittenCall[] {
  if (['', 'null', '[]', '""'].includes(text.trim())) return [{ name, args: NO_ARGUMENTS }];
  const calls = new Map<string, WrittenCall>();
  let at = LEADING_JUNK.exec(text)?.[0].length ?? 0;
  do {
    const read = readLiteral(text, at);
    if ('flaw' in read) return [flawedCall(name, text, { ...read, cut: read.cut && /^\s*["{[]/.test(text.slice(at)) })];
    const encoded = stringIn(read.literal);
    if (encoded !== undefined && at === 0 && !text.slice(read.end).trim()) {
      return readArguments(name, encoded).map((call) => ({ ...call, mended: true }));
    }
    const args = soleItem(read.literal);
    if (args.kind !== 'object' || !(TRAILING_JUNK.test(text.slice(read.end)) || /^\s*\{/.test(text.slice(read.end)))) {
      const where = args.kind === 'object' ? read.end : at;
      return [flawedCall(name, text, { flaw: 'expected one object and nothing else', at: where, cut: false })];
    }
    const mended = args.source !== text.trim() || !isStrictJson(text);
    calls.set(args.source, { name, args, mended, unclosed: read.unclosed });
    at = read.end;
  } while (!TRAILING_JUNK.test(text.slice(at)));
  if (calls.size > 1) calls.delete('{}');
  return [...calls.values()];
}

function soleItem(literal: Literal): Literal {
  return (literal.kind === 'array' && literal.items.length === 1 && literal.items[0]) || literal;
}

const NAME_KEYS = ['name', 'tool', 'tool_name', 'function'];
const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'input'];

/** The calls in `{"name": …, "arguments": …}`, its variants, or a list of them. Undefined for any other value. */
export function callsIn(literal: Literal): WrittenCall[] | undefined {
  if (literal.kind === 'array') {
    const calls = literal.items.map(callsIn);
    return calls.length > 0 && calls.every((call) => call !== undefined) ? calls.flat() : undefined;
  }
  if (literal.kind !== 'object') return undefined;
  const { fields, source } = literal;
  const wrapped = fields.get('tool_calls') ?? fields.get('function');
  if (wrapped && stringIn(wrapped) === undefined) return callsIn(wrapped);
  const nameKey = NAME_KEYS.find((key) => stringIn(fields.get(key)));
  const name = stringIn(fields.get(nameKey ?? ''));
  const argsKey = ARGUMENT_KEYS.find((key) => fields.has(key));
  // With a description it is a tool's definition, which looks much like a call.
  if (!name || (fields.has('description') && argsKey !== 'arguments')) return undefined;
  const beside = [...fields].filter(([key, field]) => key !== nameKey && key !== argsKey && !isEnvelope(key, field));
  const args = fields.get(argsKey ?? '');
  if (args) return readArguments(name, stringIn(args) ?? args.source).map((call) => joined(call, beside));
  return [{ name, args: { kind: 'object', fields: new Map(beside), source } }];
}

function isEnvelope(key: string, field: Literal): boolean {
  if (key === 'type') return /^(function|tool)(_call|_use)?$/.test(stringIn(field) ?? '');
  return ['id', 'call_id', 'tool_call_id', 'index'].includes(key);
}

/** A brace that closed too early leaves arguments beside the rest. */
function joined(call: WrittenCall, beside: [string, Literal][]): WrittenCall {
  if ('problem' in call || beside.length === 0) return call;
  const { name, args } = call;
  const [twice] = beside.find(([key, { source }]) => (args.fields.get(key)?.source ?? source) !== source) ?? [];
  if (twice) return { name, cut: false, problem: `"${twice}" is given twice. Nothing ran. Call ${name} again.` };
  return { ...call, mended: true, args: { ...args, fields: new Map([...args.fields, ...beside]) } };
}
