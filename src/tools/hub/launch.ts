/** From a server's settings to the transport that reaches it. */

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js';
import type { FetchLike, Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { type Launch, secretsOf, splitCommand } from '../../protocol/outside-servers.ts';
import { Problem } from '../../protocol/problem.ts';
import { isLoopback, proxiesIn } from '../../system/http.ts';
import { exportedVariables } from '../../system/processes/login-path.ts';
import { stdioTransport } from './stdio.ts';

/** What a program needs to run and to reach the network. The rest of Junior's environment is not a server's business. */
const INHERITED =
  /^(PATH(EXT)?|HOME\w*|USER\w*|LOGNAME|SHELL|LANG|LC_\w+|TZ|TE?MP(DIR)?|XDG_\w+|(WAYLAND_)?DISPLAY|\w*_PROXY|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|(LOCAL)?APPDATA|COMSPEC|SYSTEM(ROOT|DRIVE)|(COMMON)?PROGRAM[\w()]+|PROCESSOR_ARCHITECTURE|WINDIR)$/i;

export function withSecrets(launch: Launch, values: Record<string, string>): Launch {
  return launch.transport === 'stdio' ? { ...launch, env: values } : { ...launch, headers: values };
}

/** Fills in `${NAME}`, `${env:NAME}`, `${NAME:-default}`, `${workspaceFolder}` and a leading `~`. */
export function expand(launch: Launch, folder: string | null): Launch {
  const known: NodeJS.ProcessEnv = {
    ...exportedVariables(),
    PATH: process.env.PATH,
    userHome: homedir(),
    workspaceFolder: folder ?? undefined,
  };
  const fill = (text: string): string =>
    text
      .replace(/^~(?=$|[\\/])/, () => homedir())
      .replace(/\$\{(?:env:)?([\w:-]+?)(?::-([^{}]*))?\}/g, (found, name: string, fallback?: string) => {
        const value = known[name] || (fallback ?? known[name]);
        if (value === undefined) throw new Problem(`${found} has no value. Set it, or write the value in its place.`);
        return value;
      });
  const values = Object.fromEntries(Object.entries(secretsOf(launch)).map(([name, value]) => [name, fill(value)]));
  if (launch.transport === 'http') return { ...launch, url: fill(launch.url), headers: values };
  const cwd = resolve(folder ?? homedir(), fill(launch.cwd ?? '.'));
  return { ...launch, command: fill(launch.command), args: launch.args.map(fill), cwd, env: values };
}

const KEY_NAME = /key|token|secret|passw|auth|credential/i;

/** The values that a log must not show: variables, headers, and keys within an address or among the arguments. */
export function hiddenValuesOf(launch: Launch): string[] {
  const words = launch.transport === 'http' ? [launch.url] : [...splitCommand(launch.command), ...launch.args];
  const inWords = words.flatMap((word, at) => {
    const url = word.includes('://') ? URL.parse(word.replace(/^--?[\w-]+=/, '')) : null;
    const pairs = url ? [['password', url.password], ...url.searchParams] : [word.split(/[=:] ?(.*)/s)];
    const flag = words[at - 1] ?? '';
    if (/^--?[\w-]+$/.test(flag)) pairs.push([flag, word]);
    return pairs.flatMap(([name = '', value = '']) => (KEY_NAME.test(name) ? value : []));
  });
  return [...Object.values(secretsOf(launch)), ...inWords];
}

let proxy: { key: string; dispatcher: unknown } | undefined;

/** Node's own `fetch` takes a proxy only for the whole process, and that would cover the model's server too. */
export const fetchThroughProxy: FetchLike = async (url, init) => {
  const { http_proxy: httpProxy = '', https_proxy: httpsProxy = '', no_proxy: noProxy } = proxiesIn(process.env);
  if (isLoopback(new URL(url).hostname) || !(httpProxy || httpsProxy)) return fetch(url, init);
  const undici = await import('undici');
  const key = JSON.stringify([httpProxy, httpsProxy, noProxy]);
  // Many proxies open a tunnel only to port 443.
  if (proxy?.key !== key)
    proxy = { key, dispatcher: new undici.EnvHttpProxyAgent({ httpProxy, httpsProxy, noProxy, proxyTunnel: false }) };
  return (undici.fetch as unknown as FetchLike)(url, { ...init, dispatcher: proxy.dispatcher } as RequestInit);
};

export async function transportFor(
  launch: Launch,
  log: (text: string) => void,
  authProvider?: OAuthClientProvider,
): Promise<Transport> {
  if (launch.transport === 'http') {
    const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
    // A key of the user's would take the token's place.
    const headers = Object.entries(launch.headers).filter(([name]) => !authProvider || !/^authorization$/i.test(name));
    return new StreamableHTTPClientTransport(new URL(launch.url), {
      requestInit: { headers: Object.fromEntries(headers) },
      fetch: fetchThroughProxy,
      authProvider,
    });
  }
  const { command, args, cwd = homedir() } = launch;
  if (!existsSync(cwd)) throw new Problem(`Its folder ${cwd} does not exist.`);
  // Lists often hold a whole command line where the program alone belongs.
  const whole = args.length === 0 && !existsSync(resolve(cwd, command));
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const env = { ...Object.fromEntries(inherited), ...launch.env };
  return stdioTransport(whole ? splitCommand(command) : [command, ...args], { cwd, env }, log);
}
