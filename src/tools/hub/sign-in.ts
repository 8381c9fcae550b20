/** Signing in to an MCP server by OAuth. The SDK speaks the protocol; this keeps its tokens, and takes the browser's answer. */
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js';
import type { OAuthClientInformationMixed, OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import { z } from 'zod';
import { messageOf, Problem, unlessStopped } from '../../protocol/problem.ts';
import type { RecordTables, Secrets } from '../../protocol/storage.ts';
import { tryJson } from '../../protocol/tools.ts';
import { isWebAddress } from '../../protocol/web-address.ts';
import { fetchThroughProxy } from './launch.ts';

/** A person opens `page`. `done` settles once they have signed in there, or have not. */
export type SigningIn = { page: string; done: Promise<void> };

/** By the server's address, so that a token never follows a name to another place. */
export type SignIns = {
  has(url: string): boolean;
  /** Renews the tokens, but never opens a browser. Undefined where the user has not signed in. */
  providerFor(url: string): OAuthClientProvider | undefined;
  begin(url: string, signal: AbortSignal): Promise<SigningIn>;
  forget(url: string): Promise<void>;
};

const WAIT_MINUTES = 10;
const DISCOVERY_MS = 30_000;

type Kept = { client: OAuthClientInformationMixed; tokens: OAuthTokens };
type Keeping = {
  get<Part extends keyof Kept>(part: Part): Promise<Kept[Part] | undefined>;
  set<Part extends keyof Kept>(part: Part, value: Kept[Part] | undefined): Promise<void>;
};

function providerOf(
  redirectUrl: string,
  kept: Keeping,
  state: string,
  onPage: (page: URL) => void,
): OAuthClientProvider {
  let verifier = '';
  return {
    redirectUrl,
    clientMetadata: {
      client_name: 'Junior',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    state: () => state,
    clientInformation: () => kept.get('client'),
    saveClientInformation: (client) => kept.set('client', client),
    tokens: () => kept.get('tokens'),
    saveTokens: (tokens) => kept.set('tokens', tokens),
    redirectToAuthorization: onPage,
    saveCodeVerifier(given) {
      verifier = given;
    },
    codeVerifier: () => verifier,
    async invalidateCredentials(scope) {
      for (const part of ['client', 'tokens'] as const)
        if (scope === 'all' || scope === part) await kept.set(part, undefined);
    },
  };
}

/** Listens on loopback for the browser. A visit without this sign-in's `state` is turned away. */
async function listenForCode(state: string, signal: AbortSignal): Promise<{ url: string; code: Promise<string> }> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const server = createServer((request, response) => {
    const query = URL.parse(request.url ?? '', 'http://127.0.0.1')?.searchParams;
    const say = (status: number, text: string): void =>
      void response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' }).end(text);
    if (query?.get('state') !== state) return say(400, 'This is not the sign-in that Junior is waiting for.');
    const code = query.get('code');
    say(200, `${code ? 'Junior has your answer' : 'You were not signed in'}. You can close this page.`);
    if (code) resolve(code);
    else reject(new Problem(`The sign-in was refused: ${query.get('error_description') ?? query.get('error')}.`));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const code = unlessStopped(promise, signal).finally(() => server.close());
  // Nobody awaits it where the server turns out to have no sign-in.
  code.catch(() => undefined);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`, code };
}

export function openSignIns(records: RecordTables, secrets: Secrets): SignIns {
  /** Holds the address that the browser came back to. With it, a server that needs no sign-in costs no look at the keychain. */
  const table = records('outside-sign-in', z.string());
  const idOf = (url: string): string => hash('sha256', url).slice(0, 32);

  const stored = (url: string): Keeping => ({
    get: async (part) => tryJson((await secrets.get(`mcp-sign-in/${idOf(url)}/${part}`)) ?? '') as never,
    set: (part, value) => {
      const name = `mcp-sign-in/${idOf(url)}/${part}`;
      return value ? secrets.set(name, JSON.stringify(value)) : secrets.delete(name);
    },
  });

  async function begin(url: string, stop: AbortSignal): Promise<SigningIn> {
    const { auth, extractWWWAuthenticateParams } = await import('@modelcontextprotocol/sdk/client/auth.js');
    const state = randomBytes(24).toString('base64url');
    const over = new AbortController();
    const late = new Problem(`Nobody signed in within ${WAIT_MINUTES} minutes.`);
    setTimeout(() => over.abort(late), WAIT_MINUTES * 60_000).unref();
    const callback = await listenForCode(state, AbortSignal.any([stop, over.signal]));
    // An earlier sign-in stands until this one has succeeded.
    const fresh: Partial<Kept> = {};
    const keeping: Keeping = {
      get: async (part) => fresh[part],
      set: async (part, value) => void Object.assign(fresh, { [part]: value }),
    };
    let page: URL | undefined;
    const provider = providerOf(callback.url, keeping, state, (given) => {
      page = given;
    });
    const fetchFn: typeof fetchThroughProxy = (address, init) =>
      fetchThroughProxy(address, { ...init, signal: AbortSignal.any([stop, AbortSignal.timeout(DISCOVERY_MS)]) });
    try {
      // Its refusal says where the server's sign-in is described.
      const refusal = await fetchFn(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
        body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
      });
      await refusal.body?.cancel();
      const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
      const options = { serverUrl: url, resourceMetadataUrl, scope, fetchFn };
      await auth(provider, options);
      if (!page || !isWebAddress(page.href)) throw new Problem('Its sign-in page is not a web address.');
      const finish = async (authorizationCode: string): Promise<void> => {
        await auth(provider, { ...options, authorizationCode }).catch((error: unknown) => {
          throw new Problem(`The server did not accept the sign-in. ${messageOf(error).slice(0, 300)}`);
        });
        await stored(url).set('client', fresh.client);
        await stored(url).set('tokens', fresh.tokens);
        table.put(idOf(url), callback.url);
      };
      return { page: page.href, done: callback.code.then(finish) };
    } catch (error) {
      over.abort();
      const cause = error instanceof TypeError && error.cause ? error.cause : error;
      throw new Problem(`Junior cannot sign in to this server. ${messageOf(cause).slice(0, 300)}`);
    }
  }

  return {
    begin,
    has: (url) => table.get(idOf(url)) !== undefined,
    providerFor(url) {
      const redirectUrl = table.get(idOf(url));
      return redirectUrl === undefined ? undefined : providerOf(redirectUrl, stored(url), '', () => {});
    },
    async forget(url) {
      if (table.get(idOf(url)) === undefined) return;
      await stored(url).set('tokens', undefined);
      await stored(url).set('client', undefined);
      table.delete(idOf(url));
    },
  };
}
