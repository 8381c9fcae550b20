/** Junior as an editor's agent. A session is a chat, and has its id. Standard output carries nothing but the protocol. */
import { isAbsolute } from 'node:path';
import { Readable, Writable } from 'node:stream';
import {
  type AgentContext,
  agent,
  type ClientCapabilities,
  type McpServer,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk';
import manifest from '../../../package.json' with { type: 'json' };
import type { App } from '../../app/app.ts';
import { ModelFlags, rememberFlags } from '../../engine/chat-models.ts';
import { refuseChild } from '../../engine/chats.ts';
import { Launch } from '../../protocol/outside-servers.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import type { Listed } from '../../tools/hub/server-list.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { exportTraces } from '../follow.ts';
import { whenInterrupted } from '../session.ts';
import { openSession, type Session } from './session.ts';

/** JSON-RPC's code for a failure that has no code of its own. */
const FAILED = -32_603;

function listedOf(server: McpServer, cwd: string): Listed {
  const pairs = (list: { name: string; value: string }[]): object =>
    Object.fromEntries(list.map(({ name, value }) => [name, value]));
  const launch = Launch.safeParse(
    'command' in server
      ? { transport: 'stdio', command: server.command, args: server.args, env: pairs(server.env), cwd }
      : server.type === 'http' && { transport: 'http', url: server.url, headers: pairs(server.headers) },
  );
  if (!launch.success)
    throw RequestError.invalidParams(undefined, `the MCP server ${server.name} needs a command, or an HTTP address`);
  return { name: server.name, launch: launch.data, enabled: true };
}

function folderOf(cwd: string): string {
  if (!isAbsolute(cwd)) throw RequestError.invalidParams(undefined, 'cwd must be an absolute path');
  return realFolder(cwd);
}

export async function serveEditor(app: App, flags: ModelFlags): Promise<void> {
  const { engine, store } = app;
  const sessions = new Map<string, Session>();
  let capabilities: ClientCapabilities = {};

  /** An editor shows an error's message, and little else. */
  function plainly<Context, Result>(
    handler: (context: Context) => Result | Promise<Result>,
  ): (context: Context) => Promise<Result> {
    return async (context) => {
      try {
        return await handler(context);
      } catch (error) {
        if (error instanceof RequestError) throw error;
        const problem = error instanceof Problem ? error : store.explain(error);
        throw new RequestError(FAILED, [messageOf(problem ?? error), problem?.terminal].filter(Boolean).join(' '));
      }
    };
  }

  function open(client: AgentContext, id: string, cwd: string, servers: Listed[]): Session {
    app.outside.lend(realFolder(cwd), servers);
    sessions.get(id)?.leave();
    const session = openSession(
      app,
      { id, cwd, client, capabilities },
      rememberFlags(store, id, ModelFlags.parse(flags)),
    );
    sessions.set(id, session);
    return session;
  }

  function reopen(
    client: AgentContext,
    { sessionId, cwd, mcpServers = [] }: { sessionId: string; cwd: string; mcpServers?: McpServer[] },
  ): Session {
    if (!store.chats.get(sessionId)) throw RequestError.resourceNotFound(sessionId);
    refuseChild(engine.chats.get(sessionId));
    const { grant, listed, model } = engine.chats.view(sessionId);
    if (!listed && model) throw new Problem('This chat is the record of an eval round, and cannot be continued.');
    if (grant && grant.folder !== folderOf(cwd))
      throw new Problem(`This chat works in ${grant.folder}. Open that folder to go on with it.`);
    return open(
      client,
      sessionId,
      cwd,
      mcpServers.map((server) => listedOf(server, cwd)),
    );
  }

  function sessionOf({ sessionId }: { sessionId: string }): Session {
    const session = sessions.get(sessionId);
    if (!session) throw RequestError.resourceNotFound(sessionId);
    return session;
  }

  const { initialize, session: on } = methods.agent;
  const connection = agent({ name: 'junior' })
    .onRequest(initialize, ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: 'junior', title: 'Junior', version: manifest.version },
        authMethods: [],
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { image: true, embeddedContext: true },
          mcpCapabilities: { http: true },
          sessionCapabilities: { list: {}, resume: {}, close: {} },
        },
      };
    })
    .onRequest(
      on.new,
      plainly(({ client, params: { cwd, mcpServers } }) => {
        const [folder, servers] = [folderOf(cwd), mcpServers.map((server) => listedOf(server, cwd))];
        // An editor opens a session with its panel, and most of those get no message.
        const { id } = engine.chats.create({ folder, access: 'write' }, { own: true, listed: false });
        return { sessionId: id, ...open(client, id, cwd, servers).settings.shown() };
      }),
    )
    .onRequest(
      on.load,
      plainly(async ({ client, params }) => {
        const session = reopen(client, params);
        await session.replay();
        return session.settings.shown();
      }),
    )
    .onRequest(
      on.resume,
      plainly(({ client, params }) => reopen(client, params).settings.shown()),
    )
    .onRequest(
      on.list,
      plainly(({ params: { cwd } }) => {
        const wanted = cwd && folderOf(cwd);
        const listed = engine.chats
          .list()
          .flatMap(({ id, title, grant, updated }) =>
            grant && (!wanted || grant.folder === wanted)
              ? { sessionId: id, cwd: cwd ?? grant.folder, title, updatedAt: new Date(updated).toISOString() }
              : [],
          );
        return { sessions: listed };
      }),
    )
    .onRequest(
      on.close,
      plainly(async ({ params }) => {
        const session = sessionOf(params);
        await session.cancel();
        session.leave();
        sessions.delete(params.sessionId);
        return {};
      }),
    )
    .onRequest(
      on.setMode,
      plainly(({ params }) => {
        sessionOf(params).set('mode', params.modeId);
        return {};
      }),
    )
    .onRequest(
      on.setConfigOption,
      plainly(({ params }) => {
        const session = sessionOf(params);
        session.set(params.configId, String(params.value));
        return { configOptions: session.settings.shown().configOptions };
      }),
    )
    .onRequest(
      on.prompt,
      plainly(async ({ params }) => ({ stopReason: await sessionOf(params).prompt(params.prompt) })),
    )
    .onNotification(on.cancel, ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));

  exportTraces(app);
  await Promise.race([connection.closed, whenInterrupted()]);
  for (const session of sessions.values()) session.leave();
  process.stdin.destroy();
}
