/** The outside MCP servers of one engine. A server starts when a task first needs it, and serves every chat. */

import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Warning } from '../../protocol/events.ts';
import {
  type Launch,
  type ServerId,
  type ServerListing,
  type ServerView,
  targetOf,
} from '../../protocol/outside-servers.ts';
import { messageOf, Problem, unlessFailed, unlessStopped } from '../../protocol/problem.ts';
import type { RecordTables, Secrets } from '../../protocol/storage.ts';
import type { JsonObject, ToolSpec } from '../../protocol/tools.ts';
import type { Answer } from './answer.ts';
import { type Connection, openConnection } from './connection.ts';
import { expand } from './launch.ts';
import { codeStamp } from './project-code.ts';
import type { Calling } from './request.ts';
import { openSavedServers, type Saved } from './saved-servers.ts';
import { type Listed, readProjectServers, readServerList } from './server-list.ts';
import { type Entry, namesOf, viewOf } from './server-view.ts';
import { openSignIns, type SigningIn } from './sign-in.ts';

type OutsideTool = {
  spec: ToolSpec & { server: string };
  call(args: JsonObject, calling: Calling, concurrency: number): Promise<Answer>;
};

/** A server that a change replaced or removed. It is `gone` unless its successor has the same address. */
export type Displaced = { name: string; gone: boolean; restore(): Promise<void> };

/** `problems` are about entries that were left out, and `notes` about those that were added. */
type Imported = { added: string[]; problems: string[]; notes: string[]; displaced: Displaced[] };

export type OutsideServers = {
  /** Starts what a chat in this folder uses, and says what could not be started. */
  start(folder: string | null, signal?: AbortSignal): Promise<Warning[]>;
  tools(folder: string | null): OutsideTool[];
  /** Those that a chat in this folder uses and that have been started, by name. */
  connections(folder: string | null): Map<string, Connection>;
  /** An editor's servers for this folder. They are never stored, and take the place of those that it lent before. */
  lend(folder: string, servers: Listed[]): void;
  /** Once it is `done`, the server has been started again. */
  signIn(id: ServerId): Promise<SigningIn>;
  signOut(id: ServerId): Promise<void>;
  list(folders: string[]): ServerListing;
  log(id: ServerId): string;
  /** Adds or replaces one of the user's servers. It is started only by `start` or `restart`. */
  save(name: string, launch: Launch): Promise<Displaced[]>;
  import(text: string): Promise<Imported>;
  remove(name: string): Promise<Displaced[]>;
  switchServer(id: ServerId, on: boolean): Promise<void>;
  switchTool(id: ServerId, tool: string, on: boolean): void;
  /** Resolves once the server is ready or has failed. One that is off or untrusted is left alone. */
  restart(id: ServerId): Promise<void>;
  /** Trusts the project's list as it was shown; null takes the trust back. */
  trust(folder: string, hash: string | null): Promise<void>;
  close(): Promise<void>;
};

type OutsideOptions = { records: RecordTables; secrets: Secrets; changed(): void; startSeconds?: number };

/** What the user switched, kept apart from a server's settings because a project's are not Junior's to write. */
const Switches = z.object({ on: z.boolean().optional(), toolsOff: z.array(z.string()).default([]) });

export function openOutsideServers({ records, secrets, changed, startSeconds = 20 }: OutsideOptions): OutsideServers {
  const saved = openSavedServers(records, secrets);
  const trusted = records('outside-trust', z.string());
  /** By server: the project's code as it was when the list was trusted. */
  const trustedCode = records('outside-code', z.string());
  const switches = records('outside-switches', Switches);
  const live = new Map<string, { entry: Entry; connection: Connection }>();
  const ending = new Set<Promise<void>>();
  const lent = new Map<string, Listed[]>();
  const signIns = openSignIns(records, secrets);
  const closing = new AbortController();

  const keyOf = ({ folder, name }: ServerId): string => JSON.stringify([folder, name]);
  const switchesOf = (id: ServerId): z.infer<typeof Switches> => switches.get(keyOf(id)) ?? { toolsOff: [] };
  const runs = (entry: Entry): boolean => entry.enabled && entry.trusted;

  function entriesOf(folder: string | null): Entry[] {
    const project = folder === null ? undefined : readProjectServers(folder);
    const isTrusted = folder === null || trusted.get(folder) === project?.hash;
    const editors = lent.get(folder ?? '') ?? [];
    const own = (project?.servers ?? saved.list()).filter(({ name }) => !editors.some((one) => one.name === name));
    const entries = own.map((server) => ({
      ...server,
      folder,
      trusted: isTrusted,
      enabled: switchesOf({ folder, name: server.name }).on ?? server.enabled,
    }));
    return [...entries, ...editors.map((server) => ({ ...server, folder, trusted: true, lent: true }))];
  }

  function entryOf(id: ServerId): Entry {
    const entry = entriesOf(id.folder).find(({ name }) => name === id.name);
    if (!entry) throw new Problem(`There is no MCP server named ${id.name}.`);
    return entry;
  }

  /** In a project, its own server takes the place of the user's of the same name. */
  function usedIn(folder: string | null): Entry[] {
    const all = [...entriesOf(null), ...(folder === null ? [] : entriesOf(folder))].filter(runs);
    return [...new Map(all.map((entry) => [entry.name, entry])).values()];
  }

  function connect(entry: Entry): Connection {
    const existing = live.get(keyOf(entry))?.connection;
    if (existing) return existing;
    if (closing.signal.aborted) throw new Problem('Junior is shutting down.');
    const launch = async (): Promise<Launch> => {
      // The process that this one replaces may hold a port or a lock.
      await Promise.all(ending);
      const { folder } = entry;
      if (entry.lent) return entry.launch;
      if (folder === null) return expand(await saved.reveal(entry), null);
      const stamp = trustedCode.get(keyOf(entry));
      if ((await codeStamp(entry.launch, folder)) === (stamp ?? '')) return expand(entry.launch, folder);
      trusted.delete(folder);
      const why = stamp ? 'has changed since you trusted it' : 'your trust does not cover';
      throw new Problem(`It would run project code that ${why}. Trust it again.`);
    };
    const connection = openConnection({ name: entry.name, launch, signIns, startSeconds, changed });
    live.set(keyOf(entry), { entry, connection });
    changed();
    return connection;
  }

  async function disconnect(id: ServerId): Promise<void> {
    const end = live.get(keyOf(id))?.connection.close();
    live.delete(keyOf(id));
    if (!closing.signal.aborted) changed();
    if (end) ending.add(end);
    await end?.then(() => ending.delete(end));
  }

  /** Ends what no longer matches its settings, which a project's files or another Junior process can change. */
  async function prune(folder: string | null): Promise<void> {
    const wanted = entriesOf(folder).filter(runs);
    const same = (a: Entry, b: Entry): boolean => a.name === b.name && isDeepStrictEqual(a.launch, b.launch);
    const here = [...live.values()].map(({ entry }) => entry).filter((entry) => entry.folder === folder);
    await Promise.all(here.filter((entry) => !wanted.some((other) => same(entry, other))).map(disconnect));
  }

  /** Makes a change to one of the user's servers. Gives the way back, where there was such a server before. */
  async function displace(name: string, change: () => Promise<void>): Promise<Displaced['restore'] | undefined> {
    const id = { name, folder: null };
    const [before, switched] = [await saved.read(name), switchesOf(id)];
    await change();
    await disconnect(id);
    if (!before) return undefined;
    const after = await saved.read(name);
    return async () => {
      if (!isDeepStrictEqual(after, await saved.read(name)))
        throw new Problem(`The server ${name} has been set up anew since, and undoing would overwrite that.`);
      await saved.save(before, 'drop');
      switches.put(keyOf(id), switched);
      await disconnect(id);
    };
  }

  async function store(server: Listed, whenMoved: 'refuse' | 'drop'): Promise<Pick<Imported, 'notes' | 'displaced'>> {
    const { name } = server;
    const id = { name, folder: null };
    let outcome: Saved = { moved: false, dropped: [] };
    const restore = await displace(name, async () => {
      outcome = await saved.save(server, whenMoved);
      switches.put(keyOf(id), { toolsOff: switchesOf(id).toolsOff });
    });
    return {
      notes: outcome.dropped.map(
        (key) => `${name} has another address now, so its stored ${key} was not kept. Enter it again.`,
      ),
      displaced: restore ? [{ name, gone: outcome.moved, restore }] : [],
    };
  }

  function view(entry: Entry): ServerView {
    const state = runs(entry) ? live.get(keyOf(entry))?.connection.state() : undefined;
    const url = unlessFailed(() => addressOf(entry));
    return { ...viewOf(entry, state, switchesOf(entry).toolsOff), ...(url && { signedIn: signIns.has(url) }) };
  }

  function addressOf({ name, launch, folder }: Entry): string {
    if (launch.transport !== 'http') throw new Problem(`${name} is a program on this machine, and has no sign-in.`);
    return targetOf(expand({ ...launch, headers: {} }, folder));
  }

  async function restart(id: ServerId): Promise<void> {
    await disconnect(id);
    const entry = entryOf(id);
    if (runs(entry)) await connect(entry).settled();
  }

  return {
    async start(folder, signal) {
      await Promise.all([prune(null), folder !== null && prune(folder)]);
      const failures = usedIn(folder).map(async (entry) => {
        const connection = connect(entry);
        // A server that failed is tried again behind the task, so that it delays only the first.
        if (!connection.state().failure) await connection.settled();
        const { failure, problems } = connection.state();
        connection.revive();
        if (failure) return [`The MCP server ${entry.name} is not running. ${failure}`];
        return problems.length > 0 ? [`MCP server ${entry.name}: ${problems.join(' ')}`] : [];
      });
      const waiting = folder === null ? [] : entriesOf(folder).filter((entry) => entry.enabled && !entry.trusted);
      const names = waiting.map((entry) => entry.name).join(', ');
      const problems = [
        ...(await unlessStopped(Promise.all(failures), signal)).flat(),
        ...(folder === null ? [] : readProjectServers(folder).problems),
      ];
      const untrusted = {
        text: `This project's MCP servers (${names}) start only once you trust them, in Settings.`,
        terminal: 'Or run "junior servers trust".',
      };
      return [...problems.map((text) => ({ text })), ...(names ? [untrusted] : [])];
    },
    tools(folder) {
      if (live.size === 0) return [];
      return usedIn(folder).flatMap((entry) => {
        const connection = live.get(keyOf(entry))?.connection;
        if (!connection) return [];
        const { toolsOff } = switchesOf(entry);
        const offered = connection.state().tools.filter((tool) => !toolsOff.includes(tool.name));
        return offered.map((tool) => ({
          spec: { ...tool, ...namesOf(entry.name, tool.name), server: entry.name },
          call: (args, calling, concurrency) => connection.call(tool.name, args, calling, concurrency),
        }));
      });
    },
    list: (folders) => ({
      servers: [null, ...folders].flatMap(entriesOf).map(view),
      projects: folders.flatMap((folder) => {
        const { files, hash, problems } = readProjectServers(folder);
        return files.length > 0 ? [{ folder, files, hash, problems, trusted: trusted.get(folder) === hash }] : [];
      }),
    }),
    log: (id) => live.get(keyOf(id))?.connection.log() ?? '',
    save: async (name, launch) => (await store({ name, launch, enabled: true }, 'refuse')).displaced,
    async import(text) {
      const { servers, problems } = readServerList(text);
      if (servers.length === 0) throw new Problem(['No server could be read from this.', ...problems].join('\n'));
      const imported: Imported = { added: [], problems, notes: [], displaced: [] };
      for (const server of servers) {
        try {
          const { notes, displaced } = await store(server, 'drop');
          imported.added.push(server.name);
          imported.notes.push(...notes);
          imported.displaced.push(...displaced);
        } catch (error) {
          problems.push(`${server.name}: ${messageOf(error)}`);
        }
      }
      return imported;
    },
    async remove(name) {
      const entry = entryOf({ name, folder: null });
      const restore = await displace(name, async () => {
        await saved.remove(name);
        await signIns.forget(unlessFailed(() => addressOf(entry)) ?? '');
        switches.delete(keyOf(entry));
      });
      return [{ name, gone: true, restore: restore ?? (async () => {}) }];
    },
    async switchServer(id, on) {
      switches.put(keyOf(entryOf(id)), { ...switchesOf(id), on });
      changed();
      if (!on) await disconnect(id);
    },
    switchTool(id, tool, on) {
      const others = switchesOf(id).toolsOff.filter((name) => name !== tool);
      switches.put(keyOf(entryOf(id)), { ...switchesOf(id), toolsOff: on ? others : [...others, tool] });
      changed();
    },
    restart,
    connections: (folder) =>
      new Map(
        usedIn(folder).flatMap((entry) => {
          const connection = live.get(keyOf(entry))?.connection;
          return connection ? [[entry.name, connection] as const] : [];
        }),
      ),
    lend: (folder, servers) => void lent.set(folder, servers),
    async signIn(id) {
      const entry = entryOf(id);
      if (!entry.trusted) throw new Problem(`Trust this project’s servers before you sign in to ${id.name}.`);
      const { page, done } = await signIns.begin(addressOf(entry), closing.signal);
      return { page, done: done.then(() => restart(id)) };
    },
    async signOut(id) {
      await signIns.forget(addressOf(entryOf(id)));
      await disconnect(id);
    },
    async trust(folder, hash) {
      const list = readProjectServers(folder);
      if (hash === null) trusted.delete(folder);
      else if (hash === list.hash) {
        for (const { name, launch } of list.servers) {
          trustedCode.put(keyOf({ name, folder }), await codeStamp(launch, folder));
          if (live.get(keyOf({ name, folder }))?.connection.state().failure) await disconnect({ name, folder });
        }
        trusted.put(folder, hash);
      } else throw new Problem('The project’s server list has changed since it was shown. Look at it again.');
      await prune(folder);
      changed();
    },
    async close() {
      closing.abort();
      await Promise.all([...ending, ...[...live.values()].map(({ entry }) => disconnect(entry))]);
    },
  };
}
