import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

type Refusal = { status: 401 | 403; text: string };

/** Who may talk to the loopback server. */
type Guard = {
  token: string;
  /** Lets a page that was opened with the token load its scripts and reload. It never opens the socket. */
  cookie: string;
  page(request: IncomingMessage): Refusal | undefined;
  socket(request: IncomingMessage): Refusal | undefined;
};

/** Any port, since a tunnel may end on another. A rebound DNS name is what this keeps out. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const NO_TOKEN: Refusal = {
  status: 401,
  text: 'This address lacks its token. Open the whole address that Junior printed.',
};

export function createGuard(): Guard {
  const token = randomBytes(24).toString('base64url');
  // Browsers share cookies between ports, so the cookie is not the token, and its name is this launch's own.
  const pass = `junior-${randomBytes(4).toString('hex')}=${randomBytes(24).toString('base64url')}`;

  const hasToken = ({ url = '' }: IncomingMessage): boolean =>
    same(URL.parse(url, 'http://localhost')?.searchParams.get('token') ?? '', token);
  const hasCookie = ({ headers }: IncomingMessage): boolean =>
    (headers.cookie ?? '').split(/;\s*/).some((cookie) => same(cookie, pass));

  return {
    token,
    cookie: `${pass}; Path=/; HttpOnly; SameSite=Strict`,
    page: (request) => foreign(request) ?? (hasToken(request) || hasCookie(request) ? undefined : NO_TOKEN),
    socket: (request) => foreign(request) ?? (hasToken(request) ? undefined : NO_TOKEN),
  };
}

function foreign({ headers: { host = '', origin } }: IncomingMessage): Refusal | undefined {
  if (!LOOPBACK.test(host)) return { status: 403, text: 'Junior answers only on this machine’s own address.' };
  if (origin !== undefined && origin !== `http://${host}`)
    return { status: 403, text: 'Junior answers only its own window.' };
  return undefined;
}

function same(given: string, secret: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}
