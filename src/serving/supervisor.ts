import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { Problem, unlessStopped } from '../protocol/problem.ts';
import type {
  Choice,
  Hardware,
  ManagedChoice,
  Progress,
  SelfTest,
  ServingFailure,
  ServingState,
} from '../protocol/serving.ts';
import { type Lease, openLeases } from '../system/leases.ts';
import { isAlive } from '../system/processes/table.ts';
import { type Backend, failureOf, type Running, StartFailure } from './backend.ts';
import type { Records } from './records.ts';
import type { Tunings } from './tunings.ts';

export type SupervisorParts = {
  home: string;
  records: Records;
  tunings: Tunings;
  backendOf(choice: ManagedChoice): Promise<Backend<ManagedChoice>>;
  hardware(): Promise<Hardware>;
  /** Tests a server that has just started, and stores the verdict. */
  test(baseUrl: string, signal: AbortSignal): Promise<SelfTest>;
  changed(): void;
};

export type StartOptions = {
  /** The server outlives this process, whatever the preferences say. */
  keep?: boolean;
  /** Nobody was asked, so nothing may be downloaded, and an earlier self-test stands. */
  unasked?: boolean;
  /** Installs the newest llama-server first. */
  update?: boolean;
  /** Stops any server, times several speed settings, and keeps the best. */
  tune?: boolean;
};

export type Start = {
  /** Gives the server's address. Aborting ends the wait, not the start. */
  wait(signal?: AbortSignal, onProgress?: (progress: Progress) => void): Promise<string>;
};

/** The life of the server that Junior runs, as this process sees it. Other processes may start or stop it too. */
export type Supervisor = {
  now(): ServingState;
  running(): Running | undefined;
  /** The start under way. */
  starting(): Start | undefined;
  /** Notices a crash, and takes up a server that is running without this process. */
  refresh(): Promise<void>;
  start(choice: ManagedChoice, options: StartOptions): Start;
  /** Stops whatever runs. With `next`, that becomes the choice. */
  stop(next?: { choice: Choice | null }): Promise<void>;
  close(): Promise<void>;
};

/** A server that this process uses, and the timer that looks whether it lives. */
type Held = { choice: ManagedChoice; server: Running; watch: NodeJS.Timeout };

/** Whoever waited for the model still wants it. */
export class TuningCancelled extends Problem {}

type Attempt = Start & { tunes?: boolean; cancel: AbortController; followers: Set<(progress: Progress) => void> };

/** A start holds the earlier server until it is sure to replace it, and the new one from before its test. */
type Life =
  | { state: 'stopped' | 'starting-elsewhere'; held?: undefined }
  | { state: 'starting'; attempt: Attempt; progress: Progress; since: number; held?: Held }
  | { state: 'ready'; held: Held }
  | { state: 'failed'; failure: ServingFailure; held?: Held };

const START_LEASE = 'model-start';
const WATCH_MS = 2_000;
const LEASE_RETRY_MS = 250;

export function openSupervisor({
  home,
  records,
  tunings,
  backendOf,
  hardware,
  test,
  changed,
}: SupervisorParts): Supervisor {
  const leases = openLeases(join(home, 'leases'));
  /** One change at a time, so that a look at the server never lands in the middle of its start or stop. */
  const inTurn = pLimit(1);
  let life: Life = { state: 'stopped' };
  let nextLook: NodeJS.Timeout | undefined;

  function starting(): Attempt | undefined {
    return life.state === 'starting' && !life.attempt.cancel.signal.aborted ? life.attempt : undefined;
  }

  /** A start shows from the moment that it is asked for, so what ends ahead of it only hands it the server. */
  function settle(next: Life, by?: Attempt): void {
    life = life.state === 'starting' && starting() && life.attempt !== by ? { ...life, held: next.held } : next;
    changed();
  }

  function hold(choice: ManagedChoice, server: Running): Held {
    const held = { choice, server, watch: setInterval(refresh, WATCH_MS).unref() };
    settle({ state: 'ready', held });
    return held;
  }

  async function release(next: Life = { state: 'stopped' }): Promise<void> {
    const { held } = life;
    clearInterval(held?.watch);
    settle(next);
    await held?.server.release();
  }

  async function look(): Promise<void> {
    const { held } = life;
    const failure = await held?.server.ended();
    const { choice, stopped } = records.read();
    const replaced = held && !isDeepStrictEqual(held.choice, choice);
    if (held && !failure && !replaced) return;
    // A start of this process has its own turn, so whoever holds the lease now is another.
    const isStarting = leases.isHeld(START_LEASE);
    const expected = stopped || isStarting;
    if (held) await release(failure && !replaced && !expected ? { state: 'failed', failure } : { state: 'stopped' });
    if (isStarting !== (life.state === 'starting-elsewhere'))
      settle({ state: isStarting ? 'starting-elsewhere' : 'stopped' });
    clearTimeout(nextLook);
    if (isStarting) nextLook = setTimeout(refresh, WATCH_MS).unref();
    if (!choice || choice.kind === 'server' || expected) return;
    const server = await (await backendOf(choice)).adopt(choice);
    if (server) hold(choice, server);
  }

  async function refresh(): Promise<void> {
    if (starting()) return;
    // Whatever is in turn ends with fresh knowledge, so it is only waited for.
    const work = inTurn.activeCount > 0 ? (): void => {} : look;
    // An engine that cannot be asked just now says nothing of its server; a start reports it.
    await inTurn(work).catch(() => {});
  }

  async function halt(next: Choice | null): Promise<void> {
    const { choice } = records.read();
    const same = isDeepStrictEqual(choice, next);
    records.update({ stopped: true, owner: null });
    records.choose(next);
    try {
      if (choice && choice.kind !== 'server') await (await backendOf(choice)).stop(choice);
    } catch (error) {
      // A broken engine must not hold the user to the choice that needs it.
      if (same) throw error;
    } finally {
      await release();
    }
  }

  function report(attempt: Attempt, progress: Progress): void {
    if (life.state !== 'starting' || life.attempt !== attempt) return;
    life = { ...life, progress, since: life.progress.phase === progress.phase ? life.since : Date.now() };
    for (const follower of attempt.followers) follower(progress);
    changed();
  }

  async function takeStartLease(attempt: Attempt): Promise<Lease> {
    for (; ; await sleep(LEASE_RETRY_MS)) {
      attempt.cancel.signal.throwIfAborted();
      const lease = !leases.isHeld(START_LEASE) && leases.take(START_LEASE);
      if (lease) return lease;
      report(attempt, { phase: 'loading', label: 'Waiting for another Junior to start the model' });
    }
  }

  async function launch(choice: ManagedChoice, options: StartOptions, attempt: Attempt): Promise<Held> {
    const { signal } = attempt.cancel;
    const onProgress = (progress: Progress): void => report(attempt, progress);
    const backend = await backendOf(choice);
    if (options.unasked && !options.tune) {
      if (life.held) return life.held;
      // Another process may have started it while this one waited.
      const server = await backend.adopt(choice);
      if (server) return hold(choice, server);
    }
    const hubToken = await records.hubToken();
    const [missing] = options.unasked
      ? await backend.downloads(choice, { hardware: await hardware(), hubToken, signal })
      : [];
    if (missing) {
      const fix = { label: 'Download and start', action: 'start', choice } as const;
      const cause = `${missing.what} has to be downloaded first.`;
      throw new StartFailure(cause, [fix], undefined, 'Download it with "junior model start".');
    }
    await halt(choice);
    // Read only now, when the earlier server has given its memory back.
    const machine = await hardware();
    const keep = options.keep || records.read().preferences.keepRunning;
    const key = await records.ownKey();
    const launch = { hardware: machine, hubToken, key, keep, signal, onProgress };
    let picks = tunings.picksFor(choice, machine);
    if (options.tune) {
      const tuning = await (await import('./tune.ts')).tuneServer(
        choice,
        backend,
        { ...launch, picks },
        tunings.get(choice)?.trials,
      );
      tunings.put(choice, machine, tuning);
      picks = tuning.picks;
    }
    const server = await backend.start(choice, { ...launch, picks, update: options.update });
    records.update({ stopped: false, owner: options.keep ? null : process.pid, speed: server.speed });
    const held = hold(choice, server);
    if (!options.unasked || !records.read().selfTest) {
      onProgress({ phase: 'testing', label: 'Testing the model' });
      await test(server.baseUrl, signal);
    }
    return held;
  }

  async function carryOut(choice: ManagedChoice, options: StartOptions, attempt: Attempt): Promise<string> {
    let lease: Lease | undefined;
    try {
      lease = await takeStartLease(attempt);
      const held = await launch(choice, options, attempt);
      settle({ state: 'ready', held }, attempt);
      return held.server.baseUrl;
    } catch (error) {
      // Whatever cancelled it is next in turn, and settles the state.
      attempt.cancel.signal.throwIfAborted();
      settle({ state: 'failed', failure: failureOf(error), held: life.held }, attempt);
      throw error;
    } finally {
      lease?.release();
    }
  }

  function start(choice: ManagedChoice, options: StartOptions): Start {
    starting()?.cancel.abort(new Problem('Another model was chosen while this one was starting.'));
    const attempt: Attempt = {
      tunes: options.tune,
      cancel: new AbortController(),
      followers: new Set(),
      async wait(signal, onProgress = () => {}) {
        signal?.throwIfAborted();

        if (life.state === 'starting') onProgress(life.progress);
        attempt.followers.add(onProgress);
        return unlessStopped(done, signal).finally(() => attempt.followers.delete(onProgress));
      },
    };
    const progress: Progress = { phase: 'program', label: 'Getting ready' };
    life = { state: 'starting', attempt, progress, since: Date.now(), held: life.held };
    changed();
    const done = inTurn(carryOut, choice, options, attempt);
    // The window learns of a failure from the state, and need not wait for it.
    done.catch(() => {});
    return attempt;
  }

  return {
    now: () => stateOf(life),
    running: () => life.held?.server,
    starting,
    refresh,
    start,
    stop(next) {
      const attempt = starting();
      attempt?.cancel.abort(
        attempt.tunes ? new TuningCancelled('Tuning was cancelled.') : new Problem('The model’s start was cancelled.'),
      );
      return inTurn(() => halt((next ?? records.read()).choice));
    },
    close() {
      starting()?.cancel.abort(new Problem('Junior quit while the model was starting.'));
      return inTurn(async () => {
        if (!life.held) return;
        const { choice } = life.held;
        const { owner, preferences } = records.read();
        const mine = owner !== null && (owner === process.pid || !isAlive(owner));
        try {
          if (mine && !preferences.keepRunning) await (await backendOf(choice)).stop(choice);
        } finally {
          await release();
        }
      });
    },
  };
}

function stateOf(life: Life): ServingState {
  switch (life.state) {
    case 'stopped':
    case 'starting-elsewhere':
      return { state: life.state };
    case 'starting':
      return { state: 'starting', progress: life.progress, since: life.since };
    case 'ready':
      return { state: 'ready', baseUrl: life.held.server.baseUrl };
    case 'failed':
      return { state: 'failed', failure: life.failure };
  }
}
