/** What an MCP server asks of the user during a call: a form to fill in, or a page to visit. */
import { z } from 'zod';
import { ambiguousNumber } from './objections.ts';
import { Problem, unlessFailed } from './problem.ts';
import { fieldsOf, type JsonObject } from './tools.ts';

export type ServerQuestion = { server: string; message: string } & ({ schema: JsonObject } | { url: string });

export const FormAnswer = z.object({
  action: z.enum(['accept', 'decline', 'cancel']),
  content: z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])).optional(),
});
export type FormAnswer = z.infer<typeof FormAnswer>;

export const FORM_WARNING =
  'What you enter goes to that server, which may pass it on to the model. Never enter a password here.';

/** What is typed or chosen is text, or several texts where `several` may be chosen. Nothing is an empty one. */
export type Entered = string | string[];

export type FormField = {
  name: string;
  label: string;
  hint?: string;
  required: boolean;
  options?: { value: string; label: string }[];
  several: boolean;
  initial: Entered;
  schema: JsonObject;
};

const YES_OR_NO = [
  { value: 'true', label: 'Yes' },
  { value: 'false', label: 'No' },
];

function optionsIn(schema: JsonObject): FormField['options'] {
  if (schema.type === 'boolean') return YES_OR_NO;
  const { enum: values, enumNames, oneOf, anyOf = oneOf } = schema.type === 'array' ? fieldsOf(schema.items) : schema;
  if (Array.isArray(values))
    return values.map((value, at) => ({ value: String(value), label: String(fieldsOf(enumNames)[at] ?? value) }));
  if (!Array.isArray(anyOf)) return undefined;
  return anyOf
    .map(fieldsOf)
    .map(({ const: value, title }) => ({ value: String(value), label: String(title ?? value) }));
}

export function fieldsIn({ properties, required }: JsonObject): FormField[] {
  return Object.entries(fieldsOf(properties)).map(([name, given]) => {
    const schema = fieldsOf(given);
    const several = schema.type === 'array';
    return {
      name,
      label: String(schema.title ?? name),
      hint: typeof schema.description === 'string' ? schema.description : undefined,
      required: Array.isArray(required) && required.includes(name),
      options: optionsIn(schema),
      several,
      initial: several ? [schema.default ?? []].flat().map(String) : String(schema.default ?? ''),
      schema,
    };
  });
}

type Content = NonNullable<FormAnswer['content']>;

/** The field's part of the answer, which is nothing where it was left empty. A `Problem` says what is wrong with it. */
export function contentOf({ name, label, required, schema }: FormField, entered: Entered): Content {
  if (entered.length === 0) {
    if (required) throw new Problem(`${label} is needed.`);
    return {};
  }
  let value: Content[string] = entered;
  if (schema.type === 'boolean') value = entered === 'true';
  if (schema.type === 'number' || schema.type === 'integer') {
    const doubt = ambiguousNumber(String(entered));
    value = Number(entered);
    if (doubt || !Number.isFinite(value)) throw new Problem(`${label}: ${doubt ?? 'It must be a number.'}`);
  }
  const fault = unlessFailed(() => z.fromJSONSchema(schema))?.safeParse(value).error?.issues[0];
  if (fault) throw new Problem(`${label}: ${fault.message}.`);
  return { [name]: value };
}
