/**
 * Serves Junior's own tools over MCP. Any client can call them plainly. Junior's client calls twice: once with
 * `prepare`, which yields the intent and changes nothing, and once with the intent that was approved.
 */

import { isDeepStrictEqual } from 'node:util';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { messageOf, Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import {
  type CallContext,
  CUT_MARK,
  type Intent,
  type JsonObject,
  type ToolResult,
  type ToolTraits,
} from '../protocol/tools.ts';

export const META = 'junior';
export type RequestMeta = { context: CallContext; prepare?: boolean; approved?: Intent };
export type ResultMeta = { intent: Intent } | { result: ToolResult };

/** `report` streams output to the window while the tool runs. */
export type Running = { signal: AbortSignal; report(output: string): void };
export type Prepared = { intent: Intent; apply(running: Running): ToolResult | Promise<ToolResult> };

/** `Site` is what it works on, such as a workspace. A tool is served once `bindTools` has given it one. */
export type Tool<Site = void, Args extends z.ZodObject = z.ZodObject> = {
  name: string;
  /** One line: every word is paid for in every request. */
  description: string;
  readOnly: boolean;
  /** Absent for a tool that stands in for an outside server's. */
  traits?: ToolTraits;
  args: Args;
  /** Changes nothing. A `Problem` thrown here or in `apply` goes to the model as the tool's failure. */
  prepare(args: z.output<Args>, context: CallContext, site: Site): Prepared | Promise<Prepared>;
};

export function defineTool<Args extends z.ZodObject, Site = unknown>(
  tool: Omit<Tool<Site, Args>, 'readOnly'> & { readOnly?: boolean },
): Tool<Site> {
  return { readOnly: tool.traits?.kind === 'read', ...tool };
}

export function bindTools<Site>(tools: Tool<Site>[], site: Site): Tool[] {
  return tools.map((tool) => ({ ...tool, prepare: (args, context) => tool.prepare(args, context, site) }));
}

/** A refusal that does not hold once the call is `confirmed`. */
export class Held extends Problem {}

export const PLAIN_CONTEXT: CallContext = {
  seen: {},
  changed: [],
  outputChars: 30_000,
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
      inputSchema: { ...leanSchema(tool.args), type: 'object' as const },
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
      const args = tool.args.safeParse(params.arguments ?? {});
      if (!args.success) throw new Problem(`Bad arguments for ${tool.name}:\n${z.prettifyError(args.error)}`);
      const { intent, apply } = await tool.prepare(args.data, meta?.context ?? PLAIN_CONTEXT);
      if (meta?.prepare) return { content: [], _meta: { [META]: { intent } satisfies ResultMeta } };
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

function answer(result: ToolResult): CallToolResult {
  return {
    content: [{ type: 'text', text: result.text }],
    isError: result.failed === true,
    _meta: { [META]: { result } satisfies ResultMeta },
  };
}

/** The JSON Schema without the keywords that cost prompt tokens and tell the model nothing. */
function leanSchema(args: z.ZodObject): JsonObject {
  const { $schema: _, ...schema } = z.toJSONSchema(args, {
    io: 'input',
    override: ({ jsonSchema }) => {
      for (const keyword of ['minimum', 'maximum', 'exclusiveMinimum', 'minLength', 'maxLength'])
        delete jsonSchema[keyword];
    },
  });
  return schema;
}

/** The halves of a character that a cut went through. */
const HALF_AT_END = /[\ud800-\udbff]$/;
const HALF_AT_START = /^[\udc00-\udfff]/;

/** Fits output into `limit` characters by dropping its middle: a verdict tends to come last. `rest` says how to get it. */
export function capOutput(text: string, limit: number, rest: string, blobs?: Blobs): Pick<ToolResult, 'text' | 'full'> {
  if (text.length <= limit) return { text };
  const mark = (count: number): string => `\n${CUT_MARK} ${count} characters. ${rest}]\n`;
  const room = Math.max(0, limit - mark(text.length).length);
  const head = text.slice(0, Math.floor(room / 3)).replace(HALF_AT_END, '');
  const tail = text.slice(text.length - (room - head.length)).replace(HALF_AT_START, '');
  // Whole lines, unless that would waste most of the room.
  const headEnd = head.lastIndexOf('\n');
  const tailStart = tail.indexOf('\n');
  const start = headEnd > head.length / 2 ? head.slice(0, headEnd) : head;
  const end = tailStart < tail.length / 2 ? tail.slice(tailStart + 1) : tail;
  const capped = start + mark(text.length - start.length - end.length) + end;
  return blobs ? { text: capped, full: blobs.put(text) } : { text: capped };
}
