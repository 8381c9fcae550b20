/**
 * Reads a value written in JSON or close to it: trailing commas, bare keys, raw line breaks, Python's and Gemma's
 * spellings. Repair libraries guess where a string ends and finish what was cut off. This never does, because what it
 * returns gets written to the user's files.
 */
import { tryJson } from '../../protocol/tools.ts';
import { type Flaw, quoteAt, readString } from './strings.ts';

/** A value with the text it was read from, so that `1.10` can still become "1.10". */
export type Literal =
  | { kind: 'scalar'; value: string | number | boolean | null; source: string }
  /** Text between tags, whose type only the schema knows. */
  | { kind: 'untyped'; value: string; source: string }
  | { kind: 'array'; items: Literal[]; source: string }
  | ObjectLiteral;

export type ObjectLiteral = { kind: 'object'; fields: Map<string, Literal>; source: string };

/** `unclosed`: every value was whole, but the last closing brace never came. */
export type Read<Value = Literal> = { literal: Value; end: number; unclosed?: boolean };

const MAX_DEPTH = 100;
const GAP = /(?:\s+|\/\/[^\n]*\n|\/\*[^*]*\*\/)*/y;
const BARE_KEY = /[\p{L}_$][\p{L}\d_$-]*/uy;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const WORD = /(?:true|false|null|True|False|None)\b/y;
const NEXT_KEY = /"\w+"\s*:/y;
const CLOSING_MARK = /$|<\/\w+>|<\|\w+\|>|\[END_|```/y;

export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

export function skip(pattern: RegExp, text: string, at: number): number {
  return at + (matchAt(pattern, text, at)?.[0].length ?? 0);
}

function expected(what: string, text: string, at: number): Flaw {
  return { flaw: `expected ${what}`, at, cut: /^[\w.+-]*$/.test(text.slice(at)) };
}

export function readLiteral(text: string, from = 0, depth = 0): Read | Flaw {
  const at = skip(GAP, text, from);
  if (depth > MAX_DEPTH) return { flaw: 'the value is nested too deeply', at, cut: false };
  if (text[at] === '{') return readFields(text, at, '}', depth);
  if (text[at] === '[') return readItems(text, at, depth);
  const quote = quoteAt(text, at);
  if (quote) {
    const read = readString(text, at, quote);
    if ('flaw' in read) return read;
    return { literal: { kind: 'scalar', value: read.value, source: text.slice(at, read.end) }, end: read.end };
  }
  const source = (matchAt(NUMBER, text, at) ?? matchAt(WORD, text, at))?.[0];
  if (!source) return expected('a value', text, at);
  const value = source === 'None' ? null : JSON.parse(source.toLowerCase());
  return { literal: { kind: 'scalar', value, source }, end: at + source.length };
}

function readItems(text: string, start: number, depth: number): Read | Flaw {
  const items: Literal[] = [];
  let at = skip(GAP, text, start + 1);
  while (text[at] !== ']') {
    const item = readLiteral(text, at, depth + 1);
    if ('flaw' in item) return item;
    items.push(item.literal);
    at = skip(GAP, text, item.end);
    if (text[at] === ',') at = skip(GAP, text, at + 1);
    else if (text[at] !== ']') return expected('"," or "]"', text, at);
  }
  return { literal: { kind: 'array', items, source: text.slice(start, at + 1) }, end: at + 1 };
}

/** Reads `{key: value}`, or with `)` as the closer, Python's `(key=value)`. */
export function readFields(text: string, start: number, closer: '}' | ')', depth = 0): Read<ObjectLiteral> | Flaw {
  const fields = new Map<string, Literal>();
  const upTo = (end: number): Read<ObjectLiteral> => ({
    literal: { kind: 'object', fields, source: text.slice(start, end) },
    end,
  });
  let at = skip(GAP, text, start + 1);
  while (text[at] !== closer) {
    const key = readKey(text, at);
    if ('flaw' in key) return key;
    const field = readLiteral(text, key.end, depth + 1);
    if ('flaw' in field) return field;
    if (fields.has(key.value) && fields.get(key.value)?.source !== field.literal.source) {
      return { flaw: `"${key.value}" is given twice`, at, cut: false };
    }
    fields.set(key.value, field.literal);
    at = skip(GAP, text, field.end);
    if (text[at] === ',') at = skip(GAP, text, at + 1);
    else if (matchAt(CLOSING_MARK, text, at) && /\D$/.test(field.literal.source))
      return { ...upTo(at), unclosed: true };
    else if (text[at] !== closer && !(at > field.end && matchAt(NEXT_KEY, text, at))) {
      return expected(`"," or "${closer}" (a quote inside a string must be written as \\")`, text, at);
    }
  }
  return upTo(at + 1);
}

function readKey(text: string, at: number): { value: string; end: number } | Flaw {
  const quote = quoteAt(text, at);
  const bare = matchAt(BARE_KEY, text, at)?.[0];
  if (!quote && !bare) return expected('a name in quotes', text, at);
  const key = quote ? readString(text, at, quote) : { value: bare ?? '', end: at + (bare?.length ?? 0) };
  if ('flaw' in key) return key;
  const colon = skip(GAP, text, key.end);
  return text[colon] === ':' || text[colon] === '=' ? { ...key, end: colon + 1 } : expected('":"', text, colon);
}

/** The value, when it is all there and the text holds nothing else. */
export function wholeLiteral(text: string): Literal | undefined {
  const read = readLiteral(text);
  return 'flaw' in read || read.unclosed || text.slice(read.end).trim() ? undefined : read.literal;
}

export function stringIn(literal: Literal | undefined): string | undefined {
  return literal && 'value' in literal && typeof literal.value === 'string' ? literal.value : undefined;
}

export function plainValue(literal: Literal): unknown {
  if (literal.kind === 'array') return literal.items.map(plainValue);
  if (literal.kind !== 'object') return literal.value;
  return Object.fromEntries([...literal.fields].map(([key, field]) => [key, plainValue(field)]));
}

export function isStrictJson(text: string): boolean {
  return tryJson(text) !== undefined;
}
