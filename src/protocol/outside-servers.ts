import { z } from 'zod';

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
  tools: { name: string; description: string; readOnly: boolean; on: boolean; tokens: number }[];
  /** What the tools that are on add to every request. */
  tokens: number;
};

/** A project's own server list. Trust is given to a `hash`, so any edit asks again. */
export type ProjectServers = { folder: string; files: string[]; hash: string; trusted: boolean; problems: string[] };

export type ServerListing = { servers: ServerView[]; projects: ProjectServers[] };

export type SandboxStatus = { available: boolean; why?: string };

/** A command in the background. `ports` are those that it serves on this machine's loopback. */
export type Job = { id: string; command: string; running: boolean; ports: number[] };

export const ServerId = z.object({ name: z.string(), folder: z.string().nullable().default(null) });
export type ServerId = z.infer<typeof ServerId>;

export const outsideServerRequests = {};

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
