/** One outside server's life: start, calls, restarts after a crash, and the end. */

import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, stripVTControlCharacters } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import {
  ErrorCode,
  LoggingMessageNotificationSchema,
  McpError,
  PromptListChangedNotificationSchema,
  ResourceListChangedNotificationSchema,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import pLimit from 'p-limit';
import type { Launch } from '../../protocol/outside-servers.ts';
import { messageOf, Problem, unlessStopped } from '../../protocol/problem.ts';
import type { JsonObject } from '../../protocol/tools.ts';
import type { Answer } from './answer.ts';
import { ELICITATION, openElicitation } from './elicitation.ts';
import { hiddenValuesOf, transportFor } from './launch.ts';
import { listOffers, type Offers } from './offers.ts';
import { type Calling, CLIENT } from './request.ts';
import type { SignIns } from './sign-in.ts';
import { listTools, type ToolList } from './tool-list.ts';

export type ConnectionState = ToolList & { status: 'starting' | 'ready' | 'failed'; failure?: string };

export type Connection = {
  /** `tools` are the last that the server listed, and `failure` stays until it is ready again. */
  state(): ConnectionState;
  log(): string;
  /** Resolves when the current start has succeeded or failed. */
  settled(): Promise<void>;
  /** Starts a failed server again, unless it failed too recently. */
  revive(): void;
  call(tool: string, args: JsonObject, calling: Calling, concurrency: number): Promise<Answer>;
  /** As far as they have been listed. */
  offers(): Offers;
  /** Asks the server for one of its offers, once it is ready and they are listed. */
  ask<Result>(request: (client: Client) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
};

type ConnectionOptions = {
  name: string;
  launch(): Promise<Launch>;
  signIns: SignIns;
  startSeconds: number;
  changed(): void;
};

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;
/** After this many failures in a row, a server is started again only when it is needed. */
const MOST_RESTARTS = 5;
const PING_MS = 10_000;

export function openConnection({ name, launch, signIns, startSeconds, changed }: ConnectionOptions): Connection {
  const log = openServerLog();
  const closing = new AbortController();
  const limit = pLimit(1);
  let state: ConnectionState = { status: 'starting', tools: [], problems: [] };
  const elicitation = openElicitation(name);
  let client: Client | undefined;
  let offers: Offers = { resources: [], prompts: [] };
  let listing: Promise<void> | undefined;
  let failures = 0;
  let retryAt = 0;
  let starting = start(0);

  function update(next: Pick<ConnectionState, 'status' | 'failure'> & Partial<ToolList>): void {
    state = { tools: state.tools, problems: state.problems, ...next };
    if (!closing.signal.aborted) changed();
  }

  function ready({ tools, problems }: ToolList): void {
    for (const problem of problems) log.add(`${problem}\n`);
    update({ status: 'ready', tools, problems: problems.map(log.redact) });
  }

  function fail(why: string): void {
    const lastLines = log.text().trim().split('\n').slice(-3).join('\n').slice(-500);
    retryAt = Date.now() + Math.min(FIRST_WAIT_MS * 2 ** failures++, LONGEST_WAIT_MS);
    update({ status: 'failed', failure: log.redact(`${why}\n${lastLines}`).trim() });
  }

  function restart(): void {
    update({ status: 'starting', failure: state.failure });
    starting = start(Math.max(0, retryAt - Date.now()));
  }

  async function start(afterMs: number): Promise<void> {
    const fresh = new Client(CLIENT, { capabilities: ELICITATION });
    elicitation.listen(fresh);
    const deadline = AbortSignal.timeout(Math.ceil(afterMs + startSeconds * 1000));
    try {
      await sleep(afterMs, undefined, { signal: closing.signal });
      const signal = AbortSignal.any([closing.signal, deadline]);
      const settings = await unlessStopped(launch(), signal);
      log.hide(hiddenValuesOf(settings));
      const signIn = settings.transport === 'http' ? signIns.providerFor(settings.url) : undefined;
      await unlessStopped(fresh.connect(await transportFor(settings, log.add, signIn)), signal);
      const listed = await unlessStopped(listTools(fresh), signal);
      watch(fresh);
      client = fresh;
      ready(listed);
      refreshOffers(fresh);
    } catch (error) {
      const late = deadline.aborted;
      await fresh.close();
      fail(late ? `It did not answer within ${startSeconds} s.` : explain(error));
    }
  }

  /** No task waits for these. */
  function refreshOffers(from: Client): void {
    listing = listOffers(from, log.add).then((listed) => {
      const isNews = !isDeepStrictEqual(listed, offers);
      offers = listed;
      if (isNews && !closing.signal.aborted) changed();
    });
  }

  function watch(watched: Client): void {
    for (const schema of [ResourceListChangedNotificationSchema, PromptListChangedNotificationSchema])
      watched.setNotificationHandler(schema, () => refreshOffers(watched));
    watched.onclose = () => {
      if (client !== watched) return;
      client = undefined;
      fail('It stopped.');
      if (failures <= MOST_RESTARTS) restart();
    };
    // Over HTTP nothing closes when a server dies or forgets the session: there is only an error, and silence.
    let checking = false;
    watched.onerror = async () => {
      if (checking || client !== watched) return;
      checking = true;
      await watched.ping({ timeout: PING_MS }).catch(async (error) => {
        if (error instanceof McpError) return;
        log.add(`${explain(error)}\n`);
        await watched.close();
      });
      checking = false;
    };
    watched.setNotificationHandler(LoggingMessageNotificationSchema, ({ params: { level, data } }) =>
      log.add(`${level}: ${typeof data === 'string' ? data : JSON.stringify(data)}\n`),
    );
    watched.setNotificationHandler(ToolListChangedNotificationSchema, async () => {
      const listed = await listTools(watched);
      if (client === watched) ready(listed);
    });
  }

  function revive(): void {
    if (state.status === 'failed' && Date.now() >= retryAt && !closing.signal.aborted) restart();
  }

  async function running(signal?: AbortSignal): Promise<Client> {
    revive();
    await unlessStopped(starting, signal);
    if (!client) throw new Problem(`The server ${name} is not running, so nothing was done. ${state.failure ?? ''}`);
    return client;
  }

  async function call(tool: string, args: JsonObject, calling: Calling): Promise<Answer> {
    const used = await running(calling.signal);
    try {
      const result = await elicitation.call(used, { name: tool, arguments: args }, calling);
      failures = 0;
      return result;
    } catch (error) {
      if (error instanceof Problem || calling.signal?.aborted) throw error;
      if (client === used && error instanceof McpError) throw new Problem(log.redact(error.message));
      throw new Problem(
        `The server ${name} failed during this call (${log.redact(explain(error))}). ` +
          'The call may or may not have taken effect: check before you repeat it.',
      );
    }
  }

  return {
    state: () => state,
    log: log.text,
    settled: () => starting,
    revive,
    offers: () => offers,
    async ask(request) {
      const used = await running();
      await listing;
      return request(used).catch((error: unknown) => {
        throw error instanceof Problem
          ? error
          : new Problem(`The server ${name} refused: ${log.redact(explain(error))}`);
      });
    },
    call(tool, args, calling, concurrency) {
      limit.concurrency = concurrency;
      return unlessStopped(
        limit(() => call(tool, args, calling)),
        calling.signal,
      );
    },
    async close() {
      closing.abort();
      await starting;
      const last = client;
      client = undefined;
      await last?.close();
    },
  };
}

function explain(error: unknown): string {
  const status = error instanceof Error && 'code' in error ? error.code : undefined;
  if (status === 401 || status === 403)
    return `It refused the credentials (HTTP ${status}). Sign in to it, or give it a valid key, usually as the header “Authorization: Bearer KEY”.`;
  // The class is loaded only with a server that is reached over HTTP.
  if (error instanceof Error && error.constructor.name === 'UnauthorizedError')
    return 'Your sign-in has run out. Sign in again.';
  if (status === ErrorCode.ConnectionClosed) return 'It closed the connection.';
  if (error instanceof TypeError && error.cause) return `It could not be reached: ${messageOf(error.cause)}`;
  return messageOf(error).slice(0, 500);
}

const LOG_CHARS = 50_000;
/** Shorter values are settings such as `1` or `debug`, and blanking them would garble the log. */
const SHORTEST_SECRET = 8;

type ServerLog = {
  add(text: string): void;
  /** Values that the log must never show. */
  hide(values: string[]): void;
  redact(text: string): string;
  text(): string;
};

/** The end of what a server has printed. */
function openServerLog(): ServerLog {
  const secrets = new Set<string>();
  let kept = '';
  const redact = (text: string): string => [...secrets].reduce((left, secret) => left.replaceAll(secret, '•••'), text);
  return {
    add(text) {
      kept = redact(kept + text).slice(-LOG_CHARS);
    },
    hide(values) {
      const forms = values.flatMap((value) => [value, value.replace(/^(Bearer|Basic|Token) +/i, '')]);
      for (const form of forms) if (form.length >= SHORTEST_SECRET) secrets.add(form);
    },
    redact,
    text: () => stripVTControlCharacters(kept),
  };
}
