/** Reads a server's list of tools. Each tool and each page stands alone, so that an odd one costs only itself. */
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { McpError } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { fieldsOf, JsonObject, type ToolSpec, ToolTraits } from '../../protocol/tools.ts';
import { META } from '../server.ts';

/** `problems` say what was left out, and why. */
export type ToolList = { tools: ToolSpec[]; problems: string[] };

const MOST_PAGES = 50;

const Page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().optional().catch(undefined) });

const InputSchema = z.looseObject({
  type: z.literal('object').default('object'),
  properties: z.record(z.string(), z.union([JsonObject, z.boolean()])).optional(),
  required: z.array(z.string()).optional(),
});

/** Only what Junior uses can be at fault. Several languages write a missing value as `null`. */
const Listed = z.object({
  name: z.string().min(1),
  description: z.string().catch(''),
  inputSchema: z.preprocess((schema) => withoutNulls(schema ?? {}), InputSchema),
  annotations: JsonObject.catch({}),
  execution: JsonObject.catch({}),
  _meta: JsonObject.catch({}),
});

function withoutNulls(value: unknown): unknown {
  const fields = JsonObject.safeParse(value).data;
  return fields ? Object.fromEntries(Object.entries(fields).filter(([, field]) => field !== null)) : value;
}

/** Only Junior's `own` servers are believed about their tools' traits. */
export async function listTools(client: Client, own = false): Promise<ToolList> {
  const { entries, problems } = await readPages(client);
  const tools: ToolSpec[] = [];
  for (const [label, entry] of entries) {
    const { data, error } = Listed.safeParse(entry);
    if (error) problems.push(`${label} was left out: its ${error.issues[0]?.path.join('.') || 'entry'} is not valid.`);
    // A tool that runs only as an MCP task cannot be called plainly.
    if (!data || data.execution.taskSupport === 'required') continue;
    tools.push({
      name: data.name,
      description: data.description,
      parameters: data.inputSchema,
      readOnly: data.annotations.readOnlyHint === true,
      ...(own && { traits: ToolTraits.optional().parse(data._meta[META]) }),
    });
  }
  return { tools, problems };
}

/** Of entries with one name, the first is kept. A cursor or a page that has come before ends the list. */
async function readPages(client: Client): Promise<{ entries: Map<string, unknown>; problems: string[] }> {
  const entries = new Map<string, unknown>();
  const cursors = new Set<string | undefined>();
  const ended = (...problems: string[]): Awaited<ReturnType<typeof readPages>> => ({ entries, problems });
  if (!client.getServerCapabilities()?.tools) return ended();
  for (let cursor: string | undefined; cursors.add(cursor).size <= MOST_PAGES; ) {
    let page: z.infer<typeof Page>;
    try {
      page = await client.request({ method: 'tools/list', params: { cursor } }, Page);
    } catch (error) {
      if (cursor === undefined || !client.transport) throw error;
      return ended(`Only part of its tools could be listed${error instanceof McpError ? `: ${error.message}` : '.'}`);
    }
    const known = entries.size;
    for (const entry of page.tools) {
      const { name } = fieldsOf(entry);
      const label = typeof name === 'string' && name ? `The tool ${name}` : 'A tool';
      if (!entries.has(label)) entries.set(label, entry);
    }
    cursor = page.nextCursor;
    if (!cursor || cursors.has(cursor) || (page.tools.length > 0 && entries.size === known)) return ended();
  }
  return ended(`Only the first ${MOST_PAGES} pages of its tools were listed.`);
}
