/** The part of JSON Schema that says what shape a value has. Outside servers send any schema, so nothing is assumed. */
import { fieldsOf, type JsonObject, typeOfValue } from '../../protocol/tools.ts';

/** One alternative of a schema. With no `type`, anything goes. */
export type Shape = {
  type?: string;
  choices?: unknown[];
  items?: unknown;
  maxItems?: unknown;
  maxLength?: unknown;
  properties: JsonObject;
  required: string[];
};

const MAX_HOPS = 6;

/** A schema's alternatives, with references into `root` followed. There is always at least one. */
export function shapesOf(schema: unknown, root: JsonObject, hops = 0): Shape[] {
  const node = hops > MAX_HOPS ? {} : fieldsOf(schema);
  if (typeof node.$ref === 'string') {
    const path = node.$ref.split('/').slice(1);
    const target = path.reduce<unknown>((parent, key) => fieldsOf(parent)[key], root);
    return shapesOf(target, root, hops + 1);
  }
  const branches = node.anyOf ?? node.oneOf ?? (Array.isArray(node.allOf) && node.allOf.length === 1 && node.allOf);
  if (Array.isArray(branches) && branches.length > 0 && !node.properties) {
    return branches.flatMap((branch) => shapesOf(branch, root, hops + 1));
  }
  const listed = 'const' in node ? [node.const] : node.enum;
  const choices = Array.isArray(listed) && listed.length > 0 ? listed : undefined;
  const implied = choices ? [...new Set(choices.map(typeOfValue))] : node.properties && 'object';
  const types = [node.type ?? implied].flat().filter((type) => typeof type === 'string');
  const shape = {
    choices,
    items: node.items,
    maxItems: node.maxItems,
    maxLength: node.maxLength,
    properties: fieldsOf(node.properties),
    required: Array.isArray(node.required) ? node.required : [],
  };
  return types.length > 0 ? types.map((type) => ({ ...shape, type })) : [shape];
}
