import { unescape as unescapeUrl } from 'node:querystring';
import type { Endpoint } from '../protocol/model.ts';
import { ModelFailure } from './failure.ts';

/** For an address that could mean two API roots, the one that answered. */
const confirmed = new Map<string, string>();

function parseAddress(typed: string): URL {
  const text = typed.trim();
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new ModelFailure({
    kind: 'refused',
    message: `"${typed}" is not a server address. Use one such as http://localhost:8000/v1.`,
  });
}

/** The API roots that an address may mean, likeliest first. They hold no password, so they can be shown and stored. */
export function apiRoots(typed: string): [string, ...string[]] {
  const url = parseAddress(typed);
  const path = url.pathname.replace(/\/+/g, '/').replace(/(\/chat\/completions|\/models)?\/?$/, '');
  const root = url.origin + path;
  if (/\/v\d+$/.test(path)) return [root];
  const versioned = `${root}/v1`;
  const likeliest = confirmed.get(typed) ?? (path ? root : versioned);
  return likeliest === root ? [root, versioned] : [versioned, root];
}

/** Where a server's own routes begin, such as `/metrics`. */
export function serverRoot(typed: string): string {
  return apiRoots(typed)[0].replace(/\/v1$/, '');
}

export function confirmApiRoot(typed: string, root: string): void {
  confirmed.set(typed, root);
}

/** The endpoint's key, or else the name and password in its address, as a reverse proxy takes them. */
export function authorization(endpoint: Endpoint): string | undefined {
  const key = endpoint.apiKey?.trim();
  if (key && /[^ -~]/.test(key)) {
    throw new ModelFailure({
      kind: 'unauthorized',
      message: 'The API key holds a line break or another character that cannot be sent. Enter it again.',
    });
  }
  if (key) return `Bearer ${key}`;
  const { username, password } = parseAddress(endpoint.baseUrl);
  return username ? `Basic ${Buffer.from(unescapeUrl(`${username}:${password}`)).toString('base64')}` : undefined;
}
