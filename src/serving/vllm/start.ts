import { messageOf } from '../../protocol/problem.ts';
import type { VllmChoice } from '../../protocol/serving.ts';
import { type Launch, type Running, StartFailure } from '../backend.ts';
import { hubOf } from '../hub.ts';
import { create, findOwn, inspect, labelsFor, ownerOf, publishedPort, remove, stop } from './container.ts';
import { diagnosePull } from './diagnose.ts';
import { CHOOSE } from './fixes.ts';
import { userFlags } from './flags.ts';
import type { Host, VllmOptions } from './host.ts';
import { type Plan, planFor, sourceOf } from './plan.ts';
import { hasImage, pullImage } from './pull.ts';
import { specFor } from './spec.ts';
import type { Link } from './tunnels.ts';
import { running, untilReady, type WeightsMeter, whyEnded } from './watch.ts';
import { weightsBytes, weightsMeter } from './weights.ts';

export async function startOn(host: Host, choice: VllmChoice, launch: Launch, options: VllmOptions): Promise<Running> {
  const { home, env } = options;
  const { docker, name: engine } = host.engine;
  const { key, hubToken, signal } = launch;
  const owner = ownerOf(home);
  await checkChoice(host, choice);

  const earlier = await findOwn(docker, owner);
  if (earlier) await stop(docker, earlier.Id);
  // Read only now, when the earlier server has given its memory back.
  const plan = planFor(choice, await host.cards());
  await fetchImage(host, plan.image, choice, launch);
  if (earlier) await remove(docker, earlier.Id);

  signal.throwIfAborted();
  const setting = {
    engine,
    hubCache: await host.hubCache(),
    volume: owner.volume,
    port: choice.port,
    key,
    hubToken,
    env,
    remote: host.remote,
  };
  const created = await create(docker, owner, specFor(plan, { ...setting, labels: labelsFor(owner, choice) }));
  let link: Link | undefined;
  try {
    await created.start();
    const container = await inspect(docker, created.id);
    const port = container && publishedPort(container);
    if (!container || !port) throw (await whyEnded(docker, created.id, choice)) ?? new Error('It published no port.');
    link = await host.reach(port);
    const server = { host, container, link, choice };
    await untilReady(server, launch, { note: plan.note, weights: meterFor(host, plan, launch, env) });
    return running(server);
  } catch (error) {
    link?.close();
    // The failure that matters is the first one. The stopped container stays, for its log.
    await stop(docker, created.id, 0).catch(() => {});
    throw error;
  }
}

/** A mistake in the choice is found before the earlier server is stopped for it. */
async function checkChoice(host: Host, choice: VllmChoice): Promise<void> {
  userFlags(choice.flags);
  const source = sourceOf(choice.model);
  if (source.kind === 'folder' && !(await host.isFolder(choice.model))) {
    const cause = `There is no folder at ${choice.model}${host.remote ? " on the engine's machine" : ''}. Check the path.`;
    throw new StartFailure(cause, [CHOOSE]);
  }
}

async function fetchImage(host: Host, image: string, choice: VllmChoice, launch: Launch): Promise<void> {
  const { docker } = host.engine;
  try {
    if (!(await hasImage(docker, image))) await pullImage(docker, image, launch.signal, launch.onProgress);
  } catch (error) {
    throw diagnosePull(messageOf(error), image, choice);
  }
}

function meterFor(host: Host, { source }: Plan, launch: Launch, env: NodeJS.ProcessEnv): WeightsMeter {
  if (source.kind === 'folder') return async () => undefined;
  return weightsMeter(host, source.name, () => weightsBytes(source, hubOf(env, launch.hubToken), launch.signal));
}
