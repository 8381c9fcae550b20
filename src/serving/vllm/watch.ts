/** Follows a container from its start until it is ready, and from then until it ends. */

import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { messageOf } from '../../protocol/problem.ts';
import type { Progress, ServingFailure, VllmChoice } from '../../protocol/serving.ts';
import { healthAt, type Launch, type Running, StartFailure } from '../backend.ts';
import { type Found, inspect, logOf, memoryOf } from './container.ts';
import { diagnoseExit } from './diagnose.ts';
import { again } from './fixes.ts';
import type { Host } from './host.ts';
import { FETCHING_STEP, progressAt, stepOf } from './phases.ts';
import type { Link } from './tunnels.ts';

export type Server = { host: Host; container: Found; link: Link; choice: VllmChoice };

/** Says how far the download of the weights is, or nothing while none is under way. */
export type WeightsMeter = () => Promise<Progress | undefined>;

const POLL_MS = 500;
/** Enough for the tracebacks that follow a cause, from every worker. */
const TAIL = 2_000;

/** The status of `/health`. Nothing answers while vLLM loads, and it says 503 once its engine has died. */
export function health(link: Link): Promise<number | undefined> {
  return link.mend().then(
    () => healthAt(link.port),
    () => undefined,
  );
}

export async function whyEnded(docker: Docker, id: string, choice: VllmChoice): Promise<StartFailure | undefined> {
  const now = await inspect(docker, id);
  if (!now) return new StartFailure("vLLM's container was removed from outside Junior.", [again(choice)]);
  if (now.State.Running) return undefined;
  const exit = { code: now.State.ExitCode, outOfMemory: now.State.OOMKilled };
  return diagnoseExit(await logOf(docker, now, TAIL), exit, choice);
}

/** Has no deadline, because a download or a compilation can rightly take an hour. The user can cancel. */
export async function untilReady(
  { host, container, link, choice }: Server,
  { signal, onProgress }: Launch,
  start: { note: string | undefined; weights: WeightsMeter },
): Promise<void> {
  const { docker } = host.engine;
  let step = 0;
  for (;;) {
    const failure = await whyEnded(docker, container.Id, choice);
    if (failure) throw failure;
    if ((await health(link)) === 200) return;
    const log = await logOf(docker, container, 200);
    step = Math.max(step, stepOf(log));
    const download = step === FETCHING_STEP ? await start.weights() : undefined;
    onProgress(download ?? progressAt(step, log, start.note));
    await sleep(POLL_MS, undefined, { signal });
  }
}

export function running({ host, container, link, choice }: Server): Running {
  const { docker } = host.engine;

  async function ended(): Promise<ServingFailure | undefined> {
    const status = await health(link);
    try {
      const failure = await whyEnded(docker, container.Id, choice);
      if (failure || status !== 503) return failure?.failure;
      return diagnoseExit(await logOf(docker, container, TAIL), undefined, choice).failure;
    } catch (error) {
      // A container can outlive a restart of its engine.
      if (status === 200) return undefined;
      const cause = `The container engine no longer answers. Check ${host.remote ? 'the connection' : 'that it runs'}.`;
      return { cause, detail: messageOf(error), fixes: [again(choice)] };
    }
  }

  return {
    baseUrl: `http://127.0.0.1:${link.port}/v1`,
    ended,
    memoryBytes: () => memoryOf(docker, container.Id).catch(() => undefined),
    async release() {
      link.close();
      host.engine.close();
    },
  };
}
