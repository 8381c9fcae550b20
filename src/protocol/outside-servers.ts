import { z } from 'zod';
import { request } from './request.ts';

/** A server list, in characters. */
export const SERVER_LIST_LIMIT = 1_000_000;

const pairs = z.record(z.string().min(1), z.string()).default({});

/** How a server is reached. The values of `env` and `headers` are secrets. */
export const Launch = z.discriminatedUnion('transport', [
  z.object({
    transport: z.literal('stdio'),
    command: z.string().trim().min(1, 'Give the command that starts the server.'),
    args: z.array(z.string()).default([]),
    cwd: z.string().optional(),
    env: pairs,
  }),
  z.object({
    transport: z.literal('http'),
    url: z
      .string()
      .trim()
      .regex(/^(https?:\/\/\S+|\$\{\S+)$/i, 'The address must start with http:// or https://.'),
    headers: pairs,
  }),
]);
export type Launch = z.infer<typeof Launch>;

export const ServerName = z.string().trim().min(1, 'Give the server a name.').max(60);

/** `idle` is switched on but not needed yet; `untrusted` is a project's server that has not been approved. */
export type ServerStatus = 'off' | 'untrusted' | 'idle' | 'starting' | 'ready' | 'failed';

export type ServerView = {
  name: string;
  /** The project whose list it is in; null for the user's own. */
  folder: string | null;
  /** For the user's own servers, the secret values are blank. */
  launch: Launch;
  /** What a ready-made entry is for. */
  about?: string;
  status: ServerStatus;
  failure?: string;
  /** Of a server that is reached over HTTP. */
  signedIn?: boolean;
  tools: { name: string; description: string; readOnly: boolean; on: boolean; tokens: number }[];
  /** What the tools that are on add to every request. */
  tokens: number;
};

/** A project's own server list. Trust is given to a `hash`, so any edit asks again. */
export type ProjectServers = { folder: string; files: string[]; hash: string; trusted: boolean; problems: string[] };

export type ServerListing = { servers: ServerView[]; projects: ProjectServers[] };

/** One of the user's servers that an import would replace: what it runs or contacts now, and afterwards. */
export type Replacement = { name: string; from: string; to: string };

export type SandboxStatus = { available: boolean; why?: string };

/**
 * A command in the background. `ports` are those that it serves on this machine's loopback. A `discard` job began
 * while nothing may change, and sees the folder through a throw-away layer.
 */
export type Job = { id: string; command: string; running: boolean; ports: number[]; discard: boolean };

export const ServerId = z.object({ name: z.string(), folder: z.string().nullable().default(null) });
export type ServerId = z.infer<typeof ServerId>;

const job = z.object({ chat: z.string(), job: z.string() });

export const outsideServerRequests = {
  /** The user's own servers, and those of each granted folder. */
  'server/list': request(z.object({})).returns<ServerListing>(),
  /** Adds or replaces a server, and starts it. A blank secret value keeps the stored one, at the same address. */
  'server/save': request(z.object({ name: ServerName, launch: Launch })).returns<void>(),
  'server/preview-import': request(z.object({ text: z.string() })).returns<Replacement[]>(),
  /** `undo` brings back the servers that it replaced. */
  'server/import': request(z.object({ text: z.string() })).returns<{
    added: string[];
    problems: string[];
    notes: string[];
    undo: string;
  }>(),
  /** The tools that "Always allow" covers, which go with the server. */
  'server/allowed': request(z.object({ name: z.string() })).returns<string[]>(),
  /** Gives the id for `server/undo`. */
  'server/remove': request(z.object({ name: z.string() })).returns<string>(),
  'server/undo': request(z.object({ id: z.string() })).returns<void>(),
  'server/switch': request(ServerId.extend({ on: z.boolean() })).returns<void>(),
  'server/switch-tool': request(ServerId.extend({ tool: z.string(), on: z.boolean() })).returns<void>(),
  'server/restart': request(ServerId).returns<void>(),
  /** Gives the page on which to sign in. */
  'server/sign-in': request(ServerId).returns<string>(),
  /** Resolves once that has happened. */
  'server/signed-in': request(ServerId).returns<void>(),
  'server/sign-out': request(ServerId).returns<void>(),
  'server/log': request(ServerId).returns<string>(),
  /** A null `hash` takes the trust back. */
  'server/trust': request(z.object({ folder: z.string(), hash: z.string().nullable() })).returns<void>(),

  'sandbox/status': request(z.object({})).returns<SandboxStatus>(),

  'job/list': request(z.object({ chat: z.string() })).returns<Job[]>(),
  'job/log': request(job).returns<string>(),
  'job/stop': request(job).returns<void>(),
};

/** A typed command line as words. Quotes group; a backslash is plain, as Windows paths need. */
export function splitCommand(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

export function joinCommand(words: string[]): string {
  return words.map((word) => (/^[^\s"']+$/.test(word) ? word : `"${word.replaceAll('"', `"'"'"`)}"`)).join(' ');
}

/** What a launch runs or contacts, for a person to read. */
export function targetOf(launch: Launch): string {
  return launch.transport === 'http' ? launch.url : joinCommand([launch.command, ...launch.args]);
}

/** The variables or headers of a launch. */
export function secretsOf(launch: Launch): Record<string, string> {
  return launch.transport === 'stdio' ? launch.env : launch.headers;
}

/** All that a project's server would be started with, a line each, for the person who is asked to trust it. */
export function launchLines(launch: Launch): string[] {
  const pairs = Object.entries(secretsOf(launch)).map(([name, value]) => `  ${name}=${value}`);
  const folder = launch.transport === 'stdio' && launch.cwd ? [`  in ${launch.cwd}`] : [];
  // A control character could hide the rest of a line.
  const visible = (line: string): string => line.replace(/[\p{Cc}\p{Cf}]/gu, (char) => encodeURIComponent(char));
  return [targetOf(launch), ...folder, ...pairs].map(visible);
}

export const SERVER_TRUST_WARNING = 'A server runs outside the sandbox, with all your rights.';
