import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Problem } from '../protocol/problem.ts';
import type { Choice, Hardware, ManagedChoice, Progress, ServingState } from '../protocol/serving.ts';
import { type Backend, failureOf, type Running, StartFailure } from './backend.ts';
import { isLocked, takeLock } from './lock.ts';
import { isAlive } from './programs.ts';
import type { Records } from './records.ts';

type Options = {
  home: string;
  records: Records;
  backendOf(choice: ManagedChoice): Promise<Backend<ManagedChoice>>;
  hardware(): Promise<Hardware>;
  /** Tests a server that has just started, and stores the verdict. */
  test(baseUrl: string, signal: AbortSignal): Promise<unknown>;
  changed(): void;
};

export type StartOptions = {
  /** The server outlives this process, whatever the preferences say. */
  keep?: boolean;
  /** Nobody was asked, so nothing may be downloaded, and an earlier self-test stands. */
  unasked?: boolean;
};

/** The life of the server that Junior runs, as this process sees it. Other processes may start or stop it too. */
export type Supervisor = {
  now(): ServingState;
  running(): Running | undefined;
  /** The start under way, which gives the server's address. */
  starting(): Promise<string> | undefined;
  /** Notices a crash, and takes up a server that is running without this process. */
  refresh(): Promise<void>;
  start(choice: ManagedChoice, options: StartOptions): Promise<string>;
  /** Stops whatever runs. With `next`, that becomes the choice. */
  stop(next?: { choice: Choice | null }): Promise<void>;
  close(): Promise<void>;
};

const watchMs = 2_000;

export function openSupervisor({ home, records, backendOf, hardware, test, changed }: Options): Supervisor {
  const lock = join(home, 'model-start.lock');
  let now: ServingState = { state: 'stopped' };
  let held: { choice: ManagedChoice; server: Running } | undefined;
  let attempt: { cancel: AbortController; done: Promise<string> } | undefined;
  let queue: Promise<unknown> = Promise.resolve();
  let watch: NodeJS.Timeout | undefined;

  /** One change at a time, so that a look at the server never lands in the middle of its start or stop. */
  function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = queue.then(work);
    queue = done.catch(() => {});
    return done;
  }

  function show(state: ServingState): void {
    now = state;
    changed();
  }

  function hold(choice: ManagedChoice, server: Running): void {
    held = { choice, server };
    watch = setInterval(refresh, watchMs).unref();
  }

  async function letGo(): Promise<void> {
    clearInterval(watch);
    const server = held?.server;
    held = undefined;
    await server?.release();
  }

  async function look(): Promise<void> {
    const failure = await held?.server.ended();
    const { choice, stopped } = records.read();
    if (held) {
      const replaced = !isDeepStrictEqual(held.choice, choice);
      if (!failure && !replaced) return;
      await letGo();
      show(failure && !stopped && !replaced && !isLocked(lock) ? { state: 'failed', failure } : { state: 'stopped' });
    }
    if (!choice || choice.kind === 'server' || stopped || isLocked(lock)) return;
    const server = await (await backendOf(choice)).adopt(choice);
    if (!server) return;
    hold(choice, server);
    show({ state: 'ready', baseUrl: server.baseUrl });
  }

  let looking: Promise<void> | undefined;
  async function refresh(): Promise<void> {
    if (attempt) return;
    // An engine that cannot be asked just now says nothing of its server; a start reports it.
    looking ??= inTurn(look).catch(() => {});
    await looking;
    looking = undefined;
  }

  async function halt(next: Choice | null): Promise<void> {
    const { choice, selfTest } = records.read();
    const same = isDeepStrictEqual(choice, next);
    records.update({ choice: next, stopped: true, owner: null, selfTest: same ? selfTest : null });
    try {
      if (choice && choice.kind !== 'server') await (await backendOf(choice)).stop(choice);
    } catch (error) {
      // A broken engine must not hold the user to the choice that needs it.
      if (same) throw error;
    } finally {
      await letGo();
    }
  }

  async function launch(choice: ManagedChoice, options: StartOptions, signal: AbortSignal): Promise<string> {
    const backend = await backendOf(choice);
    if (options.unasked) {
      // Another process may have started it while this one waited.
      const server = held?.server ?? (await backend.adopt(choice));
      if (server && !held) hold(choice, server);
      if (server) return server.baseUrl;
    }
    const hubToken = await records.hubToken();
    const [missing] = options.unasked ? await backend.downloads(choice, { hardware: await hardware(), hubToken }) : [];
    if (missing) {
      const cause = `${missing.what} has to be downloaded first. Start the model under Models, or with "junior model start".`;
      throw new StartFailure(cause, [{ label: 'Download and start', action: 'start', choice }]);
    }
    await halt(choice);
    // Read only now, when the earlier server has given its memory back.
    const machine = { hardware: await hardware(), hubToken };
    const keep = options.keep || records.read().preferences.keepRunning;
    const server = await backend.start(choice, { ...machine, key: await records.ownKey(), keep, signal, onProgress });
    hold(choice, server);
    records.update({ stopped: false, owner: options.keep ? null : process.pid });
    if (!options.unasked || !records.read().selfTest) {
      onProgress({ phase: 'testing', label: 'Testing the model' });
      await test(server.baseUrl, signal);
    }
    return server.baseUrl;
  }

  function onProgress(progress: Progress): void {
    const goesOn = now.state === 'starting' && now.progress.phase === progress.phase;
    show({ state: 'starting', progress, since: goesOn && now.state === 'starting' ? now.since : Date.now() });
  }

  function start(choice: ManagedChoice, options: StartOptions): Promise<string> {
    attempt?.cancel.abort(new Problem('Another model was chosen while this one was starting.'));
    const cancel = new AbortController();
    const done = inTurn(async () => {
      let unlock: (() => void) | undefined;
      try {
        const waiting: Progress = { phase: 'loading', label: 'Waiting for another Junior to start the model' };
        unlock = await takeLock(lock, cancel.signal, () => onProgress(waiting));
        const baseUrl = await launch(choice, options, cancel.signal);
        show({ state: 'ready', baseUrl });
        return baseUrl;
      } catch (error) {
        if (!cancel.signal.aborted) show({ state: 'failed', failure: failureOf(error) });
        throw cancel.signal.aborted ? cancel.signal.reason : error;
      } finally {
        unlock?.();
        if (attempt?.cancel === cancel) attempt = undefined;
      }
    });
    attempt = { cancel, done };
    // The window learns of a failure from the state, and need not wait for it.
    done.catch(() => {});
    onProgress({ phase: 'program', label: 'Getting ready' });
    return done;
  }

  return {
    now: () => now,
    running: () => held?.server,
    starting: () => attempt?.done,
    refresh,
    start,
    stop(next) {
      attempt?.cancel.abort(new Problem('The model’s start was cancelled.'));
      return inTurn(() => halt((next ?? records.read()).choice).finally(() => show({ state: 'stopped' })));
    },
    close() {
      attempt?.cancel.abort(new Problem('Junior quit while the model was starting.'));
      return inTurn(async () => {
        if (!held) return;
        const { owner, preferences } = records.read();
        const mine = owner !== null && (owner === process.pid || !isAlive(owner));
        try {
          if (mine && !preferences.keepRunning) await (await backendOf(held.choice)).stop(held.choice);
        } finally {
          await letGo();
        }
      });
    },
  };
}
