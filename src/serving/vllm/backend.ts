import { messageOf, Problem } from '../../protocol/problem.ts';
import type { Download, VllmChoice } from '../../protocol/serving.ts';
import { type Backend, type Running, StartFailure } from '../backend.ts';
import { type Hub, hubOf } from '../hub.ts';
import { type Found, findOwn, logOf, ownerOf, publishedPort, remove, serves, stop } from './container.ts';
import { diagnoseEngine } from './diagnose.ts';
import { allowing, NoEngine } from './engine.ts';
import { type Host, openHost, type VllmOptions } from './host.ts';
import { imageFor, sourceOf } from './plan.ts';
import { hasImage } from './pull.ts';
import { startOn } from './start.ts';
import { health, running } from './watch.ts';
import { isFetched, weightsBytes } from './weights.ts';

/** vLLM in a container, on this machine's engine or on one reached over SSH. */
export function openVllm(options: VllmOptions): Backend<VllmChoice> {
  /** Connects for one piece of work. A closed engine connects again when a running server next needs it. */
  async function onHost<Result>(
    choice: VllmChoice,
    work: (host: Host) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    let host: Host | undefined;
    try {
      host = await openHost(choice, options, signal);
      return await work(host);
    } catch (error) {
      signal?.throwIfAborted();
      // A TypeError is a bug here, and no fault of the engine's.
      if (error instanceof StartFailure || error instanceof TypeError) throw error;
      if (error instanceof Problem) throw new StartFailure(error.message, [], error.detail);
      throw diagnoseEngine(messageOf(error), choice);
    } finally {
      host?.engine.close();
    }
  }

  function onOwn<Result>(
    choice: VllmChoice,
    work: (host: Host, own: Found) => Promise<Result>,
  ): Promise<Result | undefined> {
    return onHost(choice, async (host) => {
      const own = await findOwn(host.engine.docker, ownerOf(options.home));
      return own && work(host, own);
    }).catch((error) => {
      if (error instanceof NoEngine) return undefined;
      throw error;
    });
  }

  return {
    downloads: (choice, launch) =>
      onHost(choice, (host) => downloadsOn(host, choice, hubOf(options.env, launch.hubToken))),
    start: (choice, launch) => onHost(choice, (host) => startOn(host, choice, launch, options), launch.signal),
    // Whatever keeps a server from being adopted is met again by `start`, which explains it.
    adopt: (choice) => onOwn(choice, (host, own) => adoptOn(host, own, choice)).catch(() => undefined),
    stop: (choice) => onOwn(choice, ({ engine }, own) => stop(engine.docker, own.Id)),
    remove: (choice) =>
      onOwn(choice, async ({ engine }, own) => {
        await remove(engine.docker, own.Id);
        await engine.docker.getVolume(ownerOf(options.home).volume).remove().catch(allowing(404, 409));
      }),
    logs: async (choice, lines) => (await onOwn(choice, ({ engine }, own) => logOf(engine.docker, own, lines))) ?? '',
  };
}

async function adoptOn(host: Host, container: Found, choice: VllmChoice): Promise<Running | undefined> {
  const port = container.State.Running && serves(container, choice) && publishedPort(container);
  if (!port) return undefined;
  const link = await host.reach(port);
  if ((await health(link)) === 200) return running({ host, container, link, choice });
  link.close();
  return undefined;
}

async function downloadsOn(host: Host, choice: VllmChoice, hub: Hub): Promise<Download[]> {
  const downloads: Download[] = [];
  const source = sourceOf(choice.model);
  const image = imageFor(choice, await host.cards());
  if (!(await hasImage(host.engine.docker, image))) downloads.push({ what: 'The vLLM image', from: image });
  if (source.kind === 'folder') return downloads;
  const [bytes, cached] = await Promise.all([weightsBytes(source, hub), host.cachedBytes(source.name)]);
  if (isFetched(cached, bytes)) return downloads;
  return [...downloads, { what: `The weights of ${source.name}`, from: hub.endpoint, bytes: bytes && bytes - cached }];
}
