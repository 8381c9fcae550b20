/** The language servers of all places. They outlive a task, and the chats that work in one place share them. */
import { existsSync, mkdirSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { LanguageServerView } from '../../protocol/code.ts';
import { Problem } from '../../protocol/problem.ts';
import type { Settings } from '../../protocol/settings.ts';
import { entriesOf } from '../../system/files.ts';
import { exportedVariables } from '../../system/processes/login-path.ts';
import { runProcess } from '../../system/processes/run.ts';
import { openShell } from '../../system/processes/shell.ts';
import { projectEnvironment } from '../../system/toolchain.ts';
import { DEPENDENCY_FOLDERS } from '../../workspace/listing.ts';
import { parentsOf } from '../../workspace/paths.ts';
import { isKnown, type Language, type Launch, languagesOf } from './languages.ts';
import { type LanguageServer, openServer } from './server.ts';

/** `origins` are the folders that `root` is a copy of, nearest first. */
export type Site = { root: string; origins: string[] };

export type LanguageServers = {
  /** The server for a file, which need not be running yet. Else its language, if one is known and switched on. */
  serverFor(site: Site, path: string): { server?: LanguageServer; language?: Language };
  /** Those for the languages that the project has near its top. It starts none. */
  atHand(site: Site): LanguageServer[];
  /** Of a granted folder and its copies. */
  list(folder: string): LanguageServerView[];
  log(folder: string, language: string): string;
  /** With no language, all of the folder's. With no folder, all. */
  stop(folder?: string, language?: string): Promise<void>;
  /** Ends those of a copy that is about to be removed. */
  leave(root: string): Promise<void>;
  /** Ends those whose setting has changed. */
  followSettings(): void;
  /** Downloads a server into the data folder. Only for the user to ask. */
  install(language: string): Promise<void>;
};

type Pooling = { home: string; settings(): Settings; onChange(): void; idleMs?: number };
type Entry = { origin: string; lookedAt: number; setting: string; server?: LanguageServer };

const IDLE_MS = 10 * 60_000;
/** Looking for a program reads many folders, which is too much for every edit. */
const LOOK_AGAIN_MS = 10_000;
const INSTALL_SECONDS = 900;
const FOLDERS_SAMPLED = 60;

export function openLanguageServers({ home, settings, onChange, idleMs = IDLE_MS }: Pooling): LanguageServers {
  const entries = new Map<string, Entry>();
  const leaving = new Set<Promise<void>>();
  const installed = join(home, 'language-servers');
  const languages = (): Language[] => languagesOf(settings().languageServers);
  const isOn = ({ name }: Language): boolean => settings().languageServers[name]?.on !== false;
  const settingOf = ({ name }: Language): string => JSON.stringify(settings().languageServers[name] ?? {});
  const languageOf = (path: string, all = languages()): Language | undefined =>
    all.find(({ ids }) => extname(path).toLowerCase() in ids);
  const serversOf = (folder?: string, name?: string): LanguageServer[] =>
    [...entries.values()].flatMap(({ origin, server }) =>
      server && (folder ?? origin) === origin && (name ?? server.language.name) === server.language.name ? server : [],
    );

  function look(
    { root, origins }: Site,
    folder: string,
    language: Language,
  ): { launch?: Launch; env: NodeJS.ProcessEnv } {
    const env = { ...exportedVariables(), ...projectEnvironment(join(root, folder), root, origins.at(-1)) };
    return { env, launch: language.find({ env, own: join(installed, language.name) }) };
  }

  function dismiss(server: LanguageServer): void {
    const stopped = server.stop().finally(() => leaving.delete(stopped));
    leaving.add(stopped);
  }

  function serverFor(site: Site, path: string): ReturnType<LanguageServers['serverFor']> {
    const language = languageOf(path);
    if (!language || !isOn(language)) return {};
    const { root, origins } = site;
    const isTop = (at: string): boolean => language.markers.some((name) => existsSync(join(root, at, name)));
    const folder = ['.', ...parentsOf(path)].find(isTop) ?? '.';
    const key = [root, folder, language.name].join('\0');
    const [known, setting] = [entries.get(key), settingOf(language)];
    if (known?.setting === setting && Date.now() - known.lookedAt < LOOK_AGAIN_MS)
      return { language, server: known.server };

    const { launch, env } = look(site, folder, language);
    let server =
      known?.setting === setting && known.server?.launch.command === launch?.command ? known.server : undefined;
    if (known?.server && !server) dismiss(known.server);
    if (launch && !server) {
      const shell = openShell({ root, home, origins, alsoReadable: [installed] });
      server = openServer({ language, launch, root, folder, env, shell, idleMs, onChange });
    }
    entries.set(key, { origin: origins.at(-1) ?? root, lookedAt: Date.now(), setting, server });
    return { language, server };
  }

  /** For each language, one of its files near the project's top. */
  function samplesIn(root: string): Map<string, string> {
    const [samples, folders, all] = [new Map<string, string>(), ['.'], languages()];
    for (const folder of folders) {
      for (const entry of entriesOf(join(root, folder))) {
        if (entry.name.startsWith('.') || DEPENDENCY_FOLDERS.includes(entry.name)) continue;
        const path = folder === '.' ? entry.name : `${folder}/${entry.name}`;
        if (entry.isDirectory() && folders.length < FOLDERS_SAMPLED) folders.push(path);
        const name = entry.isFile() && languageOf(path, all)?.name;
        if (name && !samples.has(name)) samples.set(name, path);
      }
    }
    return samples;
  }

  function viewOf(folder: string, language: Language, sample: string | undefined): LanguageServerView {
    const site = { root: folder, origins: [] };
    const view = {
      language: language.name,
      extensions: Object.keys(language.ids),
      own: !isKnown(language.name),
      hasLog: serversOf(folder, language.name).some((server) => server.log() !== '' || server.state().state !== 'idle'),
    };
    if (!isOn(language)) return { ...view, state: 'off' };
    const launch = sample ? serverFor(site, sample).server?.launch : look(site, '.', language).launch;
    const live = serversOf(folder, language.name).find((server) => server.state().state !== 'idle');
    if (live) return { ...view, ...live.state(), command: live.launch.command };
    if (launch) return { ...view, state: 'idle', command: launch.command };
    return { ...view, state: 'missing', install: language.install?.(join(installed, language.name)).join(' ') };
  }

  return {
    serverFor,
    atHand: (site) =>
      [...samplesIn(site.root).values()].flatMap((path) => {
        const { server } = serverFor(site, path);
        return server && process.platform !== 'win32' && server.state().state !== 'failed' ? server : [];
      }),
    list(folder) {
      const samples = samplesIn(folder);
      const isUsed = ({ name }: Language): number => Number(samples.has(name));
      return languages()
        .sort((a, b) => isUsed(b) - isUsed(a))
        .map((language) => viewOf(folder, language, samples.get(language.name)));
    },
    log: (folder, language) =>
      serversOf(folder, language)
        .map((server) => server.log())
        .join(''),
    async stop(folder, language) {
      const servers = serversOf(folder, language);
      for (const [key, { server }] of entries) if (!server || servers.includes(server)) entries.delete(key);
      servers.forEach(dismiss);
      await Promise.all(leaving);
      if (servers.length > 0) onChange();
    },
    async leave(root) {
      for (const [key, { server }] of entries) {
        if (!key.startsWith(`${root}\0`)) continue;
        entries.delete(key);
        if (server) dismiss(server);
      }
      await Promise.all(leaving);
    },
    followSettings() {
      for (const [key, { server, setting }] of entries) {
        if (server && setting === settingOf(server.language)) continue;
        entries.delete(key);
        if (server) dismiss(server);
      }
    },
    async install(name) {
      const own = join(installed, name);
      const command = languages()
        .find((language) => language.name === name)
        ?.install?.(own);
      if (!command)
        throw new Problem(`Junior cannot install a server for ${name}. Install one with your package manager.`);
      mkdirSync(own, { recursive: true });
      const { exitCode, output } = await runProcess({
        command,
        cwd: own,
        env: exportedVariables(),
        seconds: INSTALL_SECONDS,
      });
      if (exitCode === 127)
        throw new Problem(`Installing the server for ${name} needs a program that is not on the PATH.`, output);
      if (exitCode !== 0) throw new Problem(`The server for ${name} could not be installed.`, output.slice(-4_000));
      for (const entry of entries.values()) entry.lookedAt = 0;
      onChange();
    },
  };
}
