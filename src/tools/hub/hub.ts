/** The MCP client through which the agent reaches every tool. */

import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import pLimit from 'p-limit';
import type { Warning } from '../../protocol/events.ts';
import { messageOf } from '../../protocol/problem.ts';
import type { Blobs } from '../../protocol/storage.ts';
import type { Call, CallContext, Intent, ToolResult, ToolSpec } from '../../protocol/tools.ts';
import { capture } from '../../system/processes/run.ts';
import { GRACE_MS } from '../../system/processes/tree.ts';
import { capOutput, type Keep, META, type RequestMeta, type ResultMeta } from '../server.ts';
import { textOf, withAnswersImages } from './answer.ts';
import { argumentFault, unknownTool } from './arguments.ts';
import type { OutsideServers } from './outside.ts';
import { type Calling, CLIENT, callTool } from './request.ts';
import { listTools } from './tool-list.ts';

export type Hub = {
  tools(): ToolSpec[];
  /** What the user should know of outside servers that did not start, and of tools that were left out. */
  notices: Warning[];
  /** The exact fix for an unknown tool or bad arguments. */
  check(call: Call): string | undefined;
  /** Changes nothing. A call that cannot be made gets its result here. */
  prepare(call: Call, context: CallContext, signal?: AbortSignal): Promise<ResultMeta>;
  /** Never throws: a failure, a timeout and a stop are each a failed result. */
  call(call: Call, intent: Intent, context: CallContext, running: Omit<Calling, 'seconds'>): Promise<ToolResult>;
  close(): Promise<void>;
};

type HubOptions = {
  own: Server[];
  outside?: OutsideServers;
  folder: string | null;
  callsPerServer: number;
  /** Keeps images, and the whole of a capped output for the window. */
  blobs?: Blobs;
  /** Keeps it for the model. */
  keep?: Keep;
  /** Ends the wait for outside servers. */
  signal?: AbortSignal;
};

type Route = {
  spec: ToolSpec;
  send(call: Call, meta: RequestMeta, calling: Calling): Promise<ResultMeta & { content?: unknown[] }>;
};

/** Junior's own tools cap their output themselves, and may add a note to it. */
const NOTE_CHARS = 1_000;

export async function openHub({ own, outside, folder, callsPerServer, blobs, keep, signal }: HubOptions): Promise<Hub> {
  const ownRoutes = (await Promise.all(own.map((server) => connect(server, callsPerServer)))).flat();
  const notices = (await outside?.start(folder, signal)) ?? [];
  const routes = (): Route[] => [
    ...ownRoutes,
    ...(outside?.tools(folder) ?? []).map(
      ({ spec, call }): Route => ({
        spec,
        async send({ args }, { prepare }, calling) {
          if (prepare) return { intent: { kind: 'outside', server: spec.server, readOnly: spec.readOnly } };
          const answer = await call(args, calling, callsPerServer);
          return { result: { text: textOf(answer), ...(answer.isError && { failed: true }) }, content: answer.content };
        },
      }),
    ),
  ];
  const tools = (): ToolSpec[] => routes().flatMap(({ spec }) => (spec.traits?.unoffered ? [] : spec));
  const routeOf = ({ name, args, own }: Call): Route | string => {
    const named = ({ spec }: Route): boolean => spec.name === name && (!spec.traits?.unoffered || own !== undefined);
    const route = ownRoutes.find(named) ?? routes().find(named);
    return route ? (argumentFault(route.spec, args) ?? route) : unknownTool(name, tools());
  };

  async function send(call: Call, meta: RequestMeta, running: Omit<Calling, 'seconds'>): Promise<ResultMeta> {
    const route = routeOf(call);
    if (typeof route === 'string') return { result: { text: route, failed: true } };
    const { seconds, outputBytes } = meta.context;
    const soFar = capture(outputBytes);
    const onOutput = (text: string): void => {
      soFar.add(text);
      running.onOutput?.(text);
    };
    const answer = await route.send(call, meta, { ...running, seconds, onOutput }).catch(async (error) => {
      // A cancelled request is never answered. Whoever looks at the folder next must find the command gone.
      if (meta.approved?.kind === 'command') await sleep(GRACE_MS + 50);
      const why = running.signal?.aborted ? 'The user stopped this call before it finished.' : messageOf(error);
      return { result: { text: `${soFar.text()}\n${why}`.trim(), failed: true }, content: [] };
    });
    const { content = [], ...answered } = answer;
    if ('intent' in answered) return answered;
    const result = blobs ? await withAnswersImages(answered.result, content, blobs) : answered.result;
    const room = outputBytes + (route.spec.server ? 0 : NOTE_CHARS);
    const capped = capOutput(result.text, room, keep ?? 'To see the rest, call again and ask for less.', blobs);
    return { result: { ...result, ...capped } };
  }

  return {
    tools,
    notices,
    check(call) {
      const route = routeOf(call);
      return typeof route === 'string' ? route : undefined;
    },
    prepare: (call, context, signal) => send(call, { context, prepare: true }, { signal }),
    async call(call, approved, context, running) {
      const answer = await send(call, { context, approved }, running);
      return 'result' in answer ? answer.result : { text: `${call.name} did not run.`, failed: true };
    },
    close: async () => void (await Promise.all(own.map((server) => server.close()))),
  };
}

async function connect(server: Server, concurrency: number): Promise<Route[]> {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client(CLIENT);
  await server.connect(far);
  await client.connect(near);
  const limit = pLimit(concurrency);
  const send: Route['send'] = async ({ name, args }, meta, calling) => {
    const answer = await limit(() => callTool(client, { name, arguments: args, _meta: { [META]: meta } }, calling));
    return { ...(answer._meta[META] as ResultMeta), content: answer.content };
  };
  return (await listTools(client, true)).tools.map((spec) => ({ spec, send }));
}
