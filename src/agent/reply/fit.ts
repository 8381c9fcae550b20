/** Gives arguments the names and types that the tool's schema asks for, wherever nothing is lost by it. */
import type { Repair } from '../../protocol/model.ts';
import { argumentRenames } from '../../protocol/names.ts';
import { type JsonObject, type ToolSpec, typeOfValue } from '../../protocol/tools.ts';
import { isStrictJson, type Literal, type ObjectLiteral, plainValue, stringIn, wholeLiteral } from './literal.ts';
import { type Shape, shapesOf } from './schema.ts';

type Fitting = { tool: ToolSpec; repairs: Repair[]; writesJson: boolean };

const WRAPPERS = ['arguments', 'parameters', 'args', 'input'];
const ANYTHING: Shape = { properties: {}, required: [] };

/** What cannot be made to fit stays as it was written, for the schema check to explain. */
export function fitArguments(written: ObjectLiteral, tool: ToolSpec): { args: JsonObject; repairs: Repair[] } {
  const [shape = ANYTHING] = shapesOf(tool.parameters, tool.parameters);
  const args = unwrapped(written, shape);
  const repairs = args === written ? [] : [{ kind: 'arguments', note: `Unwrapped the arguments of ${tool.name}.` }];
  const writesJson = /\.json\w?$/i.test(stringIn(args.fields.get(tool.traits?.paths?.[0] ?? '')) ?? '');
  return { args: fitFields(args, shape, '', { tool, repairs, writesJson }), repairs };
}

function unwrapped(args: ObjectLiteral, shape: Shape): ObjectLiteral {
  const key = WRAPPERS.find((name) => args.fields.has(name) && !(name in shape.properties));
  const inner = key && args.fields.size === 1 ? args.fields.get(key) : undefined;
  return inner?.kind === 'object' && Object.keys(shape.properties).length > 0 ? inner : args;
}

function fitFields({ fields }: ObjectLiteral, shape: Shape, prefix: string, fitting: Fitting): JsonObject {
  const { tool, repairs } = fitting;
  const renames = argumentRenames([...fields.keys()], Object.keys(shape.properties), !tool.server);
  const entries = [...fields].flatMap(([written, field]): [string, unknown][] => {
    const key = renames.get(written) ?? written;
    const shapes = shapesOf(shape.properties[key], tool.parameters);
    if (key !== written) repairs.push({ kind: 'argument-name', note: `Read "${written}" as "${prefix}${key}".` });
    if (shape.required.includes(key) || !standsForNothing(field, shapes)) {
      return [[key, fit(field, shapes, prefix + key, fitting)]];
    }
    repairs.push({ kind: 'type', note: `Left out "${prefix}${key}", which was empty.` });
    return [];
  });
  return Object.fromEntries(entries);
}

function standsForNothing(literal: Literal, shapes: Shape[]): boolean {
  if (shapes.some(({ type }) => type === undefined || type === 'null')) return false;
  if (literal.kind === 'scalar' && literal.value === null) return true;
  return !shapes.some(({ type }) => type === 'string') && /^(null|None|)$/.test(stringIn(literal) ?? 'other');
}

function fit(literal: Literal, shapes: Shape[], path: string, fitting: Fitting): unknown {
  const matching = shapes.filter((shape) => matches(literal, shape));
  // Between two kinds of object or list, a repair toward one could spoil a value that was right for the other.
  if (matching.length > 1) return plainValue(literal);
  if (matching[0]) return fitInside(literal, matching[0], path, fitting);
  for (const shape of shapes.toSorted((a, b) => Number(a.type === 'array') - Number(b.type === 'array'))) {
    const changed = converted(literal, shape, path, fitting);
    if (!changed || !matches(changed, shape)) continue;
    const note = `Converted "${path}" from ${typeOf(literal)} to ${shape.type}.`;
    if (literal.kind !== 'untyped') fitting.repairs.push({ kind: 'type', note });
    return fitInside(changed, shape, path, fitting);
  }
  return plainValue(literal);
}

function fitInside(literal: Literal, shape: Shape, path: string, fitting: Fitting): unknown {
  if (literal.kind === 'object') return fitFields(literal, shape, `${path}.`, fitting);
  if (literal.kind === 'array') {
    const shapes = shapesOf(shape.items, fitting.tool.parameters);
    return literal.items.map((item, index) => fit(item, shapes, `${path}[${index}]`, fitting));
  }
  const spelled = stringIn(literal)?.trim().toLowerCase();
  const [choice, rival] =
    shape.choices?.filter((one) => typeof one === 'string' && one.toLowerCase() === spelled) ?? [];
  if (choice === undefined || rival !== undefined || choice === literal.value) return literal.value;
  fitting.repairs.push({ kind: 'type', note: `Read "${path}" as "${choice}".` });
  return choice;
}

function typeOf(literal: Literal): string {
  return 'value' in literal ? typeOfValue(literal.value) : literal.kind;
}

function matches(literal: Literal, { type }: Shape): boolean {
  if (type === 'integer') return literal.kind === 'scalar' && Number.isInteger(literal.value);
  return type === undefined || type === typeOf(literal);
}

function converted(literal: Literal, { type }: Shape, path: string, fitting: Fitting): Literal | undefined {
  const text = stringIn(literal)?.trim();
  const decoded = text === undefined ? literal : wholeLiteral(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
  if (type === 'array') {
    if (decoded?.kind === 'array') return decoded;
    const brokenList = text !== undefined && /^(\[\s*["'{]|$)/.test(text);
    if (brokenList || typeOf(literal) === 'null') return undefined;
    return { kind: 'array', items: [literal], source: literal.source };
  }
  if (type === 'string') return asText(literal, path, fitting);
  if (decoded?.kind === 'array') return decoded.items.length === 1 ? decoded.items[0] : undefined;
  if (decoded?.kind !== 'scalar' || typeof decoded.value !== 'number') return decoded;
  if (type === 'boolean' && /^[01]$/.test(decoded.source)) return { ...decoded, value: decoded.value === 1 };
  return survivesAsNumber(decoded.source) ? decoded : undefined;
}

function survivesAsNumber(digits: string): boolean {
  return String(Number(digits)) === digits.replace(/\.0+$|(?<=\.\d*[1-9])0+$/, '');
}

function asText(literal: Literal, path: string, { tool, writesJson }: Fitting): Literal | undefined {
  const text = (value: string): Literal => ({ kind: 'scalar', value, source: literal.source });
  if ('value' in literal) return literal.value === null ? undefined : text(literal.source);
  // Where an argument names or says something, JSON is never what was meant.
  const naming = tool.traits !== undefined && !tool.traits.verbatim?.includes(path.slice(path.lastIndexOf('.') + 1));
  // Several strings might be lines, words or JSON, unless the file's name settles it.
  if (literal.kind === 'array' && (naming || !writesJson) && literal.items.every((item) => typeOf(item) === 'string')) {
    return literal.items.length === 1 ? literal.items[0] : undefined;
  }
  return !naming && isStrictJson(literal.source) ? text(literal.source) : undefined;
}
