/** Checks a call against its tool's schema, and words each fault as the fix. */
import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { distance } from 'fastest-levenshtein';
import { fieldsOf, type JsonObject, type ToolSpec, typeOfValue } from '../../protocol/tools.ts';

const DEEPEST_NESTING = 32;
/** In characters, over all of a call's names and values. */
const LARGEST_ARGUMENTS = 8_000_000;
const FAULTS_SHOWN = 5;

const validators = new Map<string, ValidateFunction | undefined>();

export function unknownTool(name: string, tools: ToolSpec[]): string {
  const names = tools.map((tool) => tool.name);
  const shown = name.slice(0, 80);
  const meant = names.find((known) => known.endsWith(`__${shown}`)) ?? nearest(shown, names);
  const fix = meant ? `Did you mean ${meant}? ` : '';
  return `There is no tool named ${shown}. ${fix}${names.length > 0 ? `The tools are: ${names.join(', ')}.` : ''}`.trim();
}

export function argumentFault(tool: ToolSpec, args: JsonObject): string | undefined {
  const excess = excessOf(args);
  if (excess) return `${tool.name} was not run: ${excess}`;
  const validate = validatorFor(tool.parameters);
  if (!validate || validate(args)) return undefined;
  const known = Object.keys(tool.parameters.properties ?? {});
  const strays = Object.keys(args).filter((name) => !known.includes(name));
  const faults = [...new Set((validate.errors ?? []).map((error) => describe(error, strays)))].slice(0, FAULTS_SHOWN);
  return `${tool.name} was not run: ${faults.join('; ')}. Call it again as ${signatureOf(tool)}.`;
}

function excessOf(args: JsonObject): string | undefined {
  let size = 0;
  let level: unknown[] = [args];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > DEEPEST_NESTING) return `its arguments nest deeper than ${DEEPEST_NESTING} levels. Flatten them.`;
    const next: unknown[] = [];
    for (const value of level) {
      size += typeof value === 'string' ? value.length : 1;
      if (typeof value !== 'object' || value === null) continue;
      for (const [name, inner] of Object.entries(value)) {
        size += name.length;
        next.push(inner);
      }
    }
    if (size > LARGEST_ARGUMENTS) return `its arguments are over ${LARGEST_ARGUMENTS} characters. Send smaller parts.`;
    level = next;
  }
  return undefined;
}

/** An outside server's schema may not compile; that server is then left to check its own arguments. */
function validatorFor(parameters: JsonObject): ValidateFunction | undefined {
  const key = JSON.stringify(parameters);
  if (validators.has(key)) return validators.get(key);
  const { $schema, $async: _, ...schema } = parameters;
  const Dialect = String($schema).includes('draft-0') ? Ajv : Ajv2020;
  const lenient = { strict: false, meta: false, validateSchema: false, validateFormats: false, logger: false } as const;
  try {
    validators.set(key, new Dialect({ ...lenient, allErrors: true, verbose: true }).compile(schema));
  } catch {
    validators.set(key, undefined);
  }
  return validators.get(key);
}

function describe({ keyword, instancePath, params, data, message }: ErrorObject, strays: string[]): string {
  const path = instancePath.split('/').slice(1);
  const named = (...more: string[]): string => `\`${[...path, ...more].join('.').slice(0, 80) || 'arguments'}\``;
  switch (keyword) {
    case 'required': {
      const stray = path.length === 0 ? nearest(params.missingProperty, strays) : undefined;
      return `${named(params.missingProperty)} is missing${stray ? ` (you wrote \`${stray.slice(0, 80)}\`)` : ''}`;
    }
    case 'additionalProperties':
      return `${named(params.additionalProperty)} is not an argument`;
    case 'type':
      return `${named()} must be of type ${[params.type].flat().join(' or ')}, not ${typeOfValue(data)}`;
    case 'enum':
      return `${named()} must be one of ${JSON.stringify(params.allowedValues)}`;
    default:
      return `${named()} ${message}`;
  }
}

function signatureOf({ name, parameters }: ToolSpec): string {
  return `${name}(${fieldList(parameters, true)})`;
}

/** With `nested`, a list of objects shows their fields too. */
function fieldList(schema: JsonObject, nested: boolean): string {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const each = Object.entries(fieldsOf(schema.properties)).map(([name, inner]) => {
    const { type = 'any', items } = fieldsOf(inner);
    const shown = nested && fieldsOf(items).properties ? `[{${fieldList(fieldsOf(items), false)}}]` : type;
    return `${name}${required.includes(name) ? '' : '?'}: ${shown}`;
  });
  return each.join(', ');
}

function nearest(word: string, candidates: string[]): string | undefined {
  const wanted = word.toLowerCase();
  const gap = (candidate: string): number => {
    const other = candidate.toLowerCase().slice(0, 80);
    return other.includes(wanted) || wanted.includes(other) ? 1 : distance(wanted, other);
  };
  const [best] = candidates.toSorted((a, b) => gap(a) - gap(b));
  return best !== undefined && gap(best) <= Math.max(2, word.length / 3) ? best : undefined;
}
