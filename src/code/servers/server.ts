/** The life of one language server: started in the sandbox when it is first asked, and ended when it is idle. */
import { basename, extname, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import type { LanguageServerState } from '../../protocol/code.ts';
import { messageOf, Problem, unlessStopped } from '../../protocol/problem.ts';
import { moved } from '../../system/copies.ts';
import { statOf } from '../../system/files.ts';
import { quote } from '../../system/processes/program.ts';
import type { Shell } from '../../system/processes/shell.ts';
import { surveySources } from '../sources.ts';
import type { Client, FileEvent } from './client.ts';
import type { Language, Launch } from './languages.ts';

/** The server gave no answer, which must never pass for an empty one. */
export class NoAnswer extends Problem {
  get notice(): string {
    return `The language server ${this.message} Junior goes on without it. Its log is under Harness.`;
  }
}

export class TooSlow extends NoAnswer {
  readonly title: string;

  constructor(title: string, how: string) {
    super(`${title} ${how}.`);
    this.title = title;
  }

  override get notice(): string {
    return `The language server ${this.title} is slow to answer. Junior goes on without it whenever that happens.`;
  }
}

export type LanguageServer = {
  language: Language;
  launch: Launch;
  /** The place's root, and the folder in it that the server covers: `.` or a path with slashes. */
  root: string;
  folder: string;
  covers(path: string): boolean;
  state(): { state: LanguageServerState; why?: string };
  log(): string;
  /** One use at a time, each after the server has been told what changed on the disk. */
  ask<Result>(seconds: number, work: (client: Client) => Promise<Result>, signal?: AbortSignal): Promise<Result>;
  /** It is still at work on something that nobody waits for any more. */
  isBehind(): boolean;
  /** A file that the server named, read in its sandbox: so it cannot have Junior read what it may not. */
  read(path: string): Promise<string | undefined>;
  stop(): Promise<void>;
};

export type Serving = Pick<LanguageServer, 'language' | 'launch' | 'root' | 'folder'> & {
  env: NodeJS.ProcessEnv;
  /** It is the server's alone. */
  shell: Shell;
  idleMs: number;
  onChange(): void;
};

type Process = {
  client: Promise<Client>;
  ending: AbortController;
  ended: Promise<void>;
  files: Map<string, string>;
  packages: string;
};

const LOG_CHARS = 20_000;
const MOST_CRASHES = 2;
const HUNG_MS = 5 * 60_000;
const READ_SECONDS = 10;
/** There is no network, and cargo would spend half a minute finding that out. */
const OFFLINE = { CARGO_NET_OFFLINE: 'true' };

export function openServer({ language, launch, root, folder, env, shell, idleMs, onChange }: Serving): LanguageServer {
  const inTurn = pLimit(1);
  let running: Process | undefined;
  let shown: ReturnType<LanguageServer['state']> = { state: 'idle' };
  let [log, crashes, abandoned] = ['', 0, 0];
  let idle: NodeJS.Timeout | undefined;
  let [stopping, stopped] = [new AbortController(), Promise.resolve()];

  const show = (state: LanguageServerState, why?: string): void => {
    shown = { state, why };
    onChange();
  };
  const addToLog = (text: string): void => {
    log = (log + text).slice(-LOG_CHARS);
  };
  const isInFolder = (path: string): boolean => folder === '.' || path.startsWith(`${folder}/`);
  const covers = (path: string): boolean => extname(path).toLowerCase() in language.ids && isInFolder(path);
  const survey = (): Promise<Map<string, string>> =>
    surveySources(root, (path) => covers(path) || language.markers.includes(basename(path)));
  const packagesNow = (): string =>
    [...language.markers, ...(language.packages?.(env) ?? [])]
      .map((path) => statOf(resolve(root, folder, path))?.mtimeMs)
      .join();

  function start(files: Process['files']): Process {
    show('starting');
    const ending = new AbortController();
    const { signal } = ending;
    const seenAt = shell.seenAt();
    const client = Promise.withResolvers<Client>();
    const cwd = join(root, folder);
    async function serve(): Promise<string> {
      const { connect } = await import('./client.ts');
      const sandbox = await shell.sandbox();
      if (!sandbox.available) return `needs the sandbox. ${sandbox.why}`;
      const connecting = { language, launch, root: seenAt, folder: moved(cwd, root, seenAt), log: addToLog, signal };
      const { exitCode, stderr } = await shell.run(launch.command, {
        cwd,
        signal,
        seconds: Infinity,
        discard: true,
        live: true,
        env: OFFLINE,
        keep: LOG_CHARS,
        onOutput: addToLog,
        talk: (input, output) =>
          void connect(input, output, connecting).then(client.resolve, (error) =>
            fail(`did not start: ${messageOf(error)}`),
          ),
      });
      return `exited with code ${exitCode}. ${stderr.trim().split('\n').at(-1)?.slice(0, 300) ?? ''}`.trim();
    }
    const fail = (how: string): void => failed(ending, how);
    client.promise.then(() => signal.aborted || show('running'));
    const ended = serve().then(fail, (error) => fail(`could not be run: ${messageOf(error)}`));
    return { client: client.promise, ending, ended, files, packages: packagesNow() };
  }

  function failed(ending: AbortController, how: string): void {
    if (ending.signal.aborted) return;
    const why = `${launch.title} ${how}`.replace(/(?<![.?!])$/, '.');
    crashes++;
    addToLog(`${why}\n`);
    ending.abort(new NoAnswer(why));
    show('failed', why);
  }

  async function end(): Promise<void> {
    const last = running;
    running = undefined;
    last?.ending.abort(new NoAnswer(`${launch.title} was stopped.`));
    await last?.ended;
    if (last && shown.state !== 'failed') show('idle');
  }

  async function use<Result>(work: (client: Client) => Promise<Result>, wanted: AbortSignal): Promise<Result> {
    wanted.throwIfAborted();
    if (crashes >= MOST_CRASHES) throw new NoAnswer(shown.why ?? `${launch.title} failed.`);
    const [files] = await Promise.all([survey(), stopped]);
    if (running?.ending.signal.aborted || running?.packages !== packagesNow()) await end();
    wanted.throwIfAborted();
    running ??= start(files);
    const process = running;
    const { ending } = process;
    const hung = setTimeout(() => failed(ending, 'stopped answering'), HUNG_MS).unref();
    try {
      const client = await unlessStopped(process.client, ending.signal);
      await client.announce(eventsBetween(process.files, files));
      process.files = files;
      const result = await unlessStopped(work(client), ending.signal);
      crashes = 0;
      return result;
    } catch (error) {
      if (ending.signal.aborted) throw ending.signal.reason;
      if (error instanceof Problem) throw error;
      addToLog(`${messageOf(error)}\n`);
      throw new NoAnswer(
        `${launch.title} answered: ${messageOf(error).split('\n')[0]?.slice(0, 300).replace(/\.?$/, '.')}`,
      );
    } finally {
      clearTimeout(hung);
    }
  }

  function stop(): Promise<void> {
    clearTimeout(idle);
    stopping.abort(new NoAnswer(`${launch.title} was stopped.`));
    stopping = new AbortController();
    stopped = stopped.then(end).then(shell.close);
    return stopped;
  }

  return {
    language,
    launch,
    root,
    folder,
    covers,
    stop,
    state: () => shown,
    log: () => log,
    isBehind: () => abandoned > 0,
    async ask(seconds, work, signal) {
      clearTimeout(idle);
      const late = new AbortController();
      const timer = setTimeout(
        () => late.abort(new TooSlow(launch.title, `did not answer within ${seconds} seconds`)),
        seconds * 1_000,
      );
      const wanted = AbortSignal.any([late.signal, stopping.signal, ...(signal ? [signal] : [])]);
      let isAbandoned = false;
      const answer = inTurn(use, work, wanted).finally(() => {
        abandoned -= Number(isAbandoned);
        clearTimeout(timer);
        clearTimeout(idle);
        if (running && inTurn.pendingCount === 0) idle = setTimeout(stop, idleMs).unref();
      });
      late.signal.addEventListener('abort', () => {
        isAbandoned = true;
        abandoned++;
      });
      return unlessStopped(answer as ReturnType<typeof work>, wanted);
    },
    async read(path) {
      const { exitCode, stdout } = await shell.run(`cat -- ${quote(path)}`, { discard: true, seconds: READ_SECONDS });
      return exitCode === 0 ? stdout.replaceAll('\r\n', '\n') : undefined;
    },
  };
}

function eventsBetween(before: Map<string, string>, after: Map<string, string>): FileEvent[] {
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((path): FileEvent[] => {
    if (before.get(path) === after.get(path)) return [];
    return [{ path, type: !before.has(path) ? 'created' : after.has(path) ? 'changed' : 'deleted' }];
  });
}
