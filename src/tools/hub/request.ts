/** What Junior asks of any MCP server, its own or an outside one. */
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import {
  type CallToolRequest,
  type CallToolResult,
  CallToolResultSchema,
  ListToolsResultSchema,
  type Tool,
} from '@modelcontextprotocol/sdk/types.js';
import { Problem } from '../../protocol/problem.ts';
import { type ToolSpec, ToolTraits } from '../../protocol/tools.ts';
import { LONGEST_TIMER_MS } from '../../system/processes/run.ts';
import { META } from '../server.ts';

export const CLIENT = { name: 'junior', version: '1' };

/** `seconds` is the longest silence: each report of progress starts it anew. */
export type Calling = { seconds: number; signal?: AbortSignal; onOutput?(text: string): void };

const MOST_PAGES = 50;

/** Only Junior's `own` servers are believed about their tools' traits. */
export async function listTools(client: Client, own = false): Promise<ToolSpec[]> {
  const tools: Tool[] = [];
  let cursor: string | undefined;
  for (let page = 0; page < MOST_PAGES && client.getServerCapabilities()?.tools; page++) {
    const listed = await client.request({ method: 'tools/list', params: { cursor } }, ListToolsResultSchema);
    tools.push(...listed.tools);
    cursor = listed.nextCursor;
    if (!cursor) break;
  }
  // A tool that runs only as an MCP task cannot be called plainly.
  return tools
    .filter((tool) => tool.execution?.taskSupport !== 'required')
    .map(({ name, description = '', inputSchema, annotations, _meta }) => ({
      name,
      description,
      parameters: inputSchema,
      readOnly: annotations?.readOnlyHint === true,
      ...(own && { traits: ToolTraits.optional().parse(_meta?.[META]) }),
    }));
}

/** The server is told when the call is stopped or runs out of time. */
export async function callTool(
  client: Client,
  params: CallToolRequest['params'],
  { seconds, signal, onOutput }: Calling,
): Promise<CallToolResult> {
  signal?.throwIfAborted();
  // The SDK never takes its listener off a signal, so it gets one that lives no longer than the call.
  const call = new AbortController();
  const stop = (): void => call.abort(signal?.reason);
  const silence = new Problem(
    `${params.name} gave no sign of life for ${seconds} s and was cancelled. It may have done part of its work.`,
  );
  const timer = setTimeout(() => call.abort(silence), Math.min(seconds * 1000, LONGEST_TIMER_MS));
  signal?.addEventListener('abort', stop);
  try {
    return await client.request({ method: 'tools/call', params }, CallToolResultSchema, {
      signal: call.signal,
      timeout: LONGEST_TIMER_MS,
      onprogress({ message }) {
        timer.refresh();
        if (message) onOutput?.(message);
      },
    });
  } catch (error) {
    throw call.signal.aborted ? call.signal.reason : error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
}

/** The model reads text only, so anything else is named and left out. */
export function textOf({ content, structuredContent }: CallToolResult): string {
  if (content.length === 0) return structuredContent ? JSON.stringify(structuredContent) : '(no output)';
  const parts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return `${part.name}: ${part.uri}`;
    if (part.type !== 'resource') return `[${part.mimeType} ${part.type}, not shown]`;
    return 'text' in part.resource ? part.resource.text : `[binary resource ${part.resource.uri}, not shown]`;
  });
  return parts.join('\n');
}
