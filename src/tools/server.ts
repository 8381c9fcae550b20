/**
 * Serves Junior's own tools over MCP. Any client can call them plainly. Junior's client calls twice: once with
 * `prepare`, which yields the intent and changes nothing, and once with the intent that was approved.
 */

import { isDeepStrictEqual } from 'node:util';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { bytesOf, headOf, tailOf } from '../protocol/bytes.ts';
import { storeOutput } from '../protocol/masks.ts';
import { argumentRenames, asksNothing } from '../protocol/names.ts';
import { messageOf, Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import {
  type CallContext,
  CUT_MARK,
  fieldsOf,
  type Intent,
  type JsonObject,
  type ToolResult,
  type ToolTraits,
  tryJson,
} from '../protocol/tools.ts';
import { lineAt } from '../workspace/match.ts';

const STRAYS_NAMED = 5;

export const META = 'junior';
export type RequestMeta = { context: CallContext; prepare?: boolean; approved?: Intent };
export type ResultMeta = { intent: Intent; size?: number } | { result: ToolResult };

/** `report` streams output to the window while the tool runs. */
export type Running = { signal: AbortSignal; report(output: string): void };
export type Prepared = {
  intent: Intent;
  /** The bytes that the whole result would take, where that is known beforehand. */
  size?: number;
  apply(running: Running): Applied | Promise<Applied>;
};
/** A `picture` goes to the client as it is. Junior's own client scales it down and stores it. */
export type Applied = ToolResult & { picture?: { data: string; mimeType: string } };

/** `Site` is what it works on, such as a workspace. A tool is served once `bindTools` has given it one. */
export type Tool<Site = void, Args extends z.ZodObject = z.ZodObject> = {
  name: string;
  /** One line: every word is paid for in every request. */
  description: string;
  readOnly: boolean;
  /** Absent for a tool that stands in for an outside server's. */
  traits?: ToolTraits;
  args: Args;
  /**
   * Those of `args` that the model is not told of, or as `list.name` those of a list's items. They cost no tokens, and
   * most are there because other agents' tools have them.
   */
  unlisted?: string[];
  /** Changes nothing. A `Problem` thrown here or in `apply` goes to the model as the tool's failure. */
  prepare(args: z.output<Args>, context: CallContext, site: Site): Prepared | Promise<Prepared>;
};

export function defineTool<Args extends z.ZodObject, Site = unknown>(
  tool: Omit<Tool<Site, Args>, 'readOnly'> & { readOnly?: boolean },
): Tool<Site> {
  return { readOnly: tool.traits?.intent === 'read', ...tool };
}

export function bindTools<Site>(tools: Tool<Site>[], site: Site): Tool[] {
  return tools.map((tool) => ({ ...tool, prepare: (args, context) => tool.prepare(args, context, site) }));
}

/** A refusal that does not hold once the call is `confirmed`. */
export class Held extends Problem {}

export const PLAIN_CONTEXT: CallContext = {
  seen: {},
  changed: [],
  outputBytes: 30_000,
  seconds: 120,
  hosts: [],
  unsandboxed: false,
  confirmed: false,
};

export function createToolServer(name: string, tools: Tool[]): Server {
  const server = new Server({ name, version: '1' }, { capabilities: { tools: {} } });

  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: { ...leanSchema(tool), type: 'object' as const },
      annotations: { readOnlyHint: tool.readOnly },
      _meta: { [META]: tool.traits },
    })),
  }));

  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const meta = params._meta?.[META] as RequestMeta | undefined;
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const report = (message: string): void => {
      if (progressToken === undefined) return;
      void sendNotification({
        method: 'notifications/progress',
        params: { progressToken, progress: ++progress, message },
      });
    };
    try {
      const tool = tools.find((candidate) => candidate.name === params.name);
      if (!tool) throw new Problem(`There is no tool named ${params.name}.`);
      const args = argumentsFor(tool, params.arguments ?? {});
      const { intent, size, apply } = await tool.prepare(args, meta?.context ?? PLAIN_CONTEXT);
      if (meta?.prepare) return { content: [], _meta: { [META]: { intent, size } satisfies ResultMeta } };
      if (meta?.approved && !isDeepStrictEqual(meta.approved, intent)) {
        throw new Problem(
          'The files changed while this call was being approved, so nothing was done. Read them again.',
        );
      }
      return answer(await apply({ signal, report }));
    } catch (error) {
      return answer({ text: messageOf(error), failed: true, ...(error instanceof Held && { held: true }) });
    }
  });
  return server;
}

function answer({ picture, ...result }: Applied): CallToolResult {
  return {
    content: [{ type: 'text', text: result.text }, ...(picture ? [{ type: 'image' as const, ...picture }] : [])],
    isError: result.failed === true,
    _meta: { [META]: { result } satisfies ResultMeta },
  };
}

/** No argument is dropped: one that the tool does not know stops the call, since it may have changed its meaning. */
function argumentsFor(tool: Tool, written: JsonObject): JsonObject {
  const known = Object.keys(tool.args.shape);
  const renames = argumentRenames(Object.keys(written), known, true);
  const given = Object.entries(written).map(([name, value]) => [renames.get(name) ?? name, value] as const);
  const strays = given.filter(([name, value]) => !known.includes(name) && !asksNothing(name, value, tool.traits));
  // A tool with no traits stands in for an outside server's, which is the judge of its own arguments.
  if (strays.length > 0 && tool.traits) {
    const names = strays.slice(0, STRAYS_NAMED).map(([name]) => `\`${name.slice(0, 80)}\``);
    throw new Problem(
      `${tool.name} was not run: it has no ${names.join(' or ')}. It takes ${listedOf(tool).join(', ')}.`,
    );
  }
  // The repair of a reply knows only the listed types, and a call between tags gives every value as text.
  const typed = given.flatMap(([name, value]) => {
    if (!tool.unlisted?.includes(name)) return [[name, value]];
    const fits = typeof value !== 'string' || tool.args.shape[name].safeParse(value).success;
    return value === null ? [] : [[name, fits ? value : (tryJson(value.toLowerCase()) ?? value)]];
  });
  const args = tool.args.safeParse(Object.fromEntries(typed));
  if (!args.success) throw new Problem(`Bad arguments for ${tool.name}:\n${z.prettifyError(args.error)}`);
  return args.data;
}

function listedOf({ args, unlisted = [] }: Tool): string[] {
  return Object.keys(args.shape).filter((name) => !unlisted.includes(name));
}

/** The JSON Schema without the keywords that cost prompt tokens and tell the model nothing. */
function leanSchema({ args, unlisted = [] }: Tool): JsonObject {
  const { $schema: _, ...schema } = z.toJSONSchema(args, {
    io: 'input',
    override: ({ jsonSchema }) => {
      for (const keyword of [
        'minimum',
        'maximum',
        'exclusiveMinimum',
        'minLength',
        'maxLength',
        'minItems',
        'maxItems',
      ])
        delete jsonSchema[keyword];
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
  for (const name of unlisted) {
    const [outer = '', inner] = name.split('.');
    const items = fieldsOf(fieldsOf(schema.properties?.[outer]).items);
    if (inner) delete fieldsOf(items.properties)[inner];
    else delete schema.properties?.[outer];
  }
  return schema;
}

/** Stores a whole output where the reading tools and commands can reach it, and gives the file's path. */
export type Keep = (text: string) => string;

/**
 * Fits output into `limit` bytes by dropping its middle: a verdict tends to come last. `rest` keeps the whole for the
 * model to read on, or says what to do where there is nowhere to keep it.
 */
export function capOutput(
  text: string,
  limit: number,
  rest: Keep | string,
  blobs?: Blobs,
): Pick<ToolResult, 'text' | 'full' | 'cut'> {
  if (bytesOf(text) <= limit) return { text };
  const file = typeof rest === 'string' ? undefined : rest(text);
  const mark = (from: number, to: number): string => {
    const column = from - text.slice(0, from).lastIndexOf('\n');
    const place = `offset=${lineAt(text, from)}${column > 1 ? ` column=${column}` : ''}`;
    return `${CUT_MARK} ${to - from} characters. ${file ? `Search it, or read on from ${place}, in ${file}` : rest}]\n`;
  };
  const room = Math.max(0, limit - bytesOf(mark(0, text.length)) - 1 - (file ? MARK_GROWTH : 0));
  let head = headOf(text, room / 3);
  let tail = tailOf(text, room - bytesOf(head));
  // Whole lines, unless that would waste most of the room.
  if (head.lastIndexOf('\n') > head.length / 2) head = head.slice(0, head.lastIndexOf('\n') + 1);
  if (tail.indexOf('\n') < tail.length / 2) tail = tail.slice(tail.indexOf('\n') + 1);
  const capped = `${head}${head.endsWith('\n') ? '' : '\n'}${mark(head.length, text.length - tail.length)}${tail}`;
  return { text: capped, ...(file && { cut: true }), ...(blobs && { full: storeOutput(blobs, text) }) };
}

/** What a mark's line and column numbers can add to it. */
const MARK_GROWTH = 24;
