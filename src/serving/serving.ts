import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Endpoint } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { Handlers } from '../protocol/request.ts';
import type {
  Choice,
  Hardware,
  ManagedChoice,
  Progress,
  SelfTest,
  ServingState,
  servingRequests,
} from '../protocol/serving.ts';
import type { RecordTables, Secrets } from '../protocol/storage.ts';
import type { Backend } from './backend.ts';
import { rowOf } from './catalogue.ts';
import { completeWish, type Wish } from './fit.ts';
import { answers } from './outside.ts';
import { openRecords } from './records.ts';
import { servingHandlers } from './requests.ts';
import { openSupervisor, type StartOptions, TuningCancelled } from './supervisor.ts';
import { openTunings } from './tunings.ts';

type ServingOptions = {
  home: string;
  records: RecordTables;
  secrets: Secrets;
  changed(): void;
  /** Says where programs, the hub, the container engine and running servers are looked for. */
  env?: NodeJS.ProcessEnv;
};

export type Serving = {
  /** The chosen model, started if need be. Aborting ends the wait, not the start. */
  endpoint(signal: AbortSignal, onProgress?: (label: string) => void): Promise<Endpoint>;
  /** Changes with the chosen model, its server and its key. */
  choice(): string;
  /** Resolves once the chosen server answers again. A crashed one of Junior's own is started again. */
  whenBack(signal: AbortSignal): Promise<void>;
  /** Chooses a model, downloads what it needs, and waits until it is ready. */
  start(choice: ManagedChoice, options?: StartOptions, onProgress?: (progress: Progress) => void): Promise<unknown>;
  /** Fills in what a person left unsaid. With `defaults`, not from earlier settings. The result is not checked. */
  complete(wish: Wish, defaults?: boolean): Promise<Wish>;
  now(): ServingState;
  requests: Handlers<typeof servingRequests>;
  close(): Promise<void>;
};

/** Nothing tells when a server of the user's own is back, so it is asked. */
const pollMs = 500;
/** A server that crashes again this soon would go on crashing, so it waits for the user. */
const restartPauseMs = 5 * 60_000;

export function openServing({ home, records: tables, secrets, changed, env = process.env }: ServingOptions): Serving {
  const records = openRecords(tables, secrets, env);
  const tunings = openTunings(tables);

  const closing = new AbortController();
  let lastRestart = 0;
  let pending: NodeJS.Timeout | undefined;

  /** A download reports thousands of times a second. */
  function changedSoon(): void {
    pending ??= setTimeout(() => {
      pending = undefined;
      changed();
    }, 150);
  }

  async function backendOf({ kind }: ManagedChoice): Promise<Backend<ManagedChoice>> {
    if (kind === 'vllm') return (await import('./vllm/backend.ts')).openVllm({ home, env });
    return (await import('./llama/backend.ts')).openLlama(home, env, records.read().preferences.llamaServer);
  }

  const hardware = async (): Promise<Hardware> =>
    (await import('./hardware.ts')).readHardware(home, env, records.read().preferences.llamaServer);

  function chosen(): Choice {
    const { choice } = records.read();
    if (choice) return choice;
    throw new Problem('No model is chosen.', undefined, 'Choose one with "junior model start", or give --base-url.');
  }

  async function endpointAt(baseUrl: string): Promise<Endpoint> {
    const choice = chosen();
    const tested = records.read().selfTest?.calls ?? undefined;
    const apiKey = await records.keyOf(choice);
    if (choice.kind !== 'server')
      return { baseUrl, apiKey, slots: records.read().speed?.slots, calls: tested ?? rowOf(choice.model)?.calls };
    return { baseUrl, apiKey, model: choice.model, context: choice.context, calls: choice.calls ?? tested };
  }

  async function test(baseUrl: string, signal: AbortSignal): Promise<SelfTest> {
    const choice = chosen();
    const selfTest = await (await import('./self-test.ts')).selfTest(await endpointAt(baseUrl), signal);
    if (isDeepStrictEqual(choice, records.read().choice)) records.update({ selfTest });
    changedSoon();
    return selfTest;
  }

  const supervisor = openSupervisor({ home, records, tunings, backendOf, hardware, test, changed: changedSoon });

  async function endpoint(signal: AbortSignal, onProgress?: (label: string) => void): Promise<Endpoint> {
    await supervisor.refresh();
    let start = supervisor.starting();
    if (!start) {
      const choice = chosen();
      if (choice.kind === 'server') return endpointAt(choice.baseUrl);
      const server = supervisor.running();
      if (server) return endpointAt(server.baseUrl);
      start = supervisor.start(choice, { unasked: true });
    }
    let shown = '';
    const report = ({ label }: Progress): void => {
      if (label !== shown) onProgress?.(label);
      shown = label;
    };
    return start.wait(signal, report).then(endpointAt, (error: unknown) => {
      if (error instanceof TuningCancelled) return endpoint(signal, onProgress);
      throw error;
    });
  }

  async function whenBack(signal: AbortSignal): Promise<void> {
    for (; ; await sleep(pollMs)) {
      signal.throwIfAborted();
      await supervisor.refresh();
      const { choice, stopped } = records.read();
      if (!choice || supervisor.starting()) continue;
      const baseUrl = choice.kind === 'server' ? choice.baseUrl : supervisor.running()?.baseUrl;
      if (baseUrl && (await answers(await endpointAt(baseUrl), signal))) return;
      if (choice.kind === 'server' || baseUrl || stopped || Date.now() - lastRestart < restartPauseMs) continue;
      lastRestart = Date.now();
      supervisor.start(choice, { unasked: true });
    }
  }

  return {
    endpoint,
    choice() {
      const { choice, keyChanges } = records.read();
      return JSON.stringify([choice, keyChanges]);
    },
    whenBack,
    start: (choice, options = {}, onProgress) => supervisor.start(choice, options).wait(undefined, onProgress),
    async complete(wish, defaults) {
      const { choice } = records.read();
      const bare = choice && choice.kind !== 'server' ? { kind: choice.kind, model: choice.model, flags: [] } : null;
      const used = records.used().map((each) => each.choice);
      return completeWish(wish, defaults ? bare : choice, await hardware(), defaults ? [] : used);
    },
    now: supervisor.now,
    requests: servingHandlers({
      home,
      env,
      records,
      tunings,
      supervisor,
      backendOf,
      hardware,
      endpoint,
      test,
      changed,
      closing: closing.signal,
    }),
    close() {
      closing.abort();
      return supervisor.close().finally(() => clearTimeout(pending));
    },
  };
}
