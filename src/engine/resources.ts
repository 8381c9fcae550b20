/** Opens what a task keeps until it ends: its place, its tools and its observers. */
import type { Grant } from '../protocol/files.ts';
import { searchOutside } from '../system/processes/login-path.ts';
import { sweepAfterKills } from '../system/sandbox/planted.ts';
import { openOutputs } from '../tools/files/site.ts';
import { openHub } from '../tools/hub/hub.ts';
import { outputServer, ownServers } from '../tools/own-tools.ts';
import { createToolServer } from '../tools/server.ts';
import type { Copying } from '../workspace/copy.ts';
import { startLooking } from '../workspace/copy-changes.ts';
import { copyPlace, type Moment, openPlace, type PlaceOptions } from '../workspace/place.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { projectBlobs, refusingMasks } from './masking.ts';
import { remember } from './memory.ts';
import { allowancesIn, isForbidden } from './rules.ts';
import type { Child, Feature, GrantedPlace, Resources } from './run.ts';
import type { Services } from './services.ts';

type Context = { services: Services; features: Feature[] };

function readableFolders({ services: { store, userHome }, features }: Context): string[] {
  return features.flatMap((feature) => feature.readable?.({ home: store.home, userHome }) ?? []);
}

export function placeOptions(context: Context, chat: string, folder: string): PlaceOptions {
  const { services } = context;
  return {
    chat,
    home: services.store.home,
    dataFolder: services.dataFolder,
    readable: readableFolders(context),
    hostRules: {
      open: () => allowancesIn(services, folder).hosts,
      forbids: (host) => isForbidden(services, folder, host),
    },
    onJobs: () => services.publish({ notice: 'changed', topic: 'jobs' }),
  };
}

/** With `sandbox` access, a chat that has no private copy yet gets one, at `moment`. */
export async function openChatPlace(
  context: Context,
  chat: string,
  grant: Grant,
  moment: () => Moment,
  copying: Copying = {},
): Promise<GrantedPlace> {
  const { store, dataFolder, settings } = context.services;
  searchOutside([grant.folder]);
  sweepAfterKills(dataFolder ?? store.home);
  const workspace = openWorkspace(
    grant.folder,
    projectBlobs(store.blobs, grant.folder),
    settings().journalQuotaMb * 2 ** 20,
  );
  const options = { ...copying, ...placeOptions(context, chat, grant.folder) };
  const place =
    grant.access === 'sandbox'
      ? await copyPlace({ workspace, origins: [] }, chat, moment, options)
      : openPlace(workspace, options);
  if (grant.access === 'sandbox') await startLooking(place.workspace, copying);
  secretsOf(grant.folder).include(place.workspace.root);
  return { ...place, grant };
}

/** A child has only its own tools. Closing leaves the place open. */
export async function openResources(
  context: Context,
  place: GrantedPlace | undefined,
  signal: AbortSignal,
  child?: Child,
): Promise<Resources> {
  const { store, outside, extraTools = [], settings, code } = context.services;
  const keep = (fact: string, everywhere: boolean): void =>
    remember(context.services, fact, everywhere ? null : (place?.grant.folder ?? null));
  const connections: Resources['connections'] = {};
  const ask = async (host: string): Promise<boolean> => connections.ask?.(host) ?? false;
  const own = place ? ownServers({ ...place, skills: readableFolders(context), keep, ask, code }, child?.mayUse) : [];
  const outputs = openOutputs();
  const hasServers = !place && !child && outside?.list([]).servers.some(({ status }) => status !== 'off');
  if (hasServers) own.push(outputServer(outputs, store.blobs));
  const extra = child ? [child.reportTool] : extraTools;
  const hub = await openHub({
    own: extra.length > 0 ? [...own, createToolServer('extra', extra)] : own,
    outside: child ? undefined : outside,
    folder: place?.grant.folder ?? null,
    callsPerServer: settings().limits.callsPerServer,
    blobs: place?.workspace.blobs ?? store.blobs,
    keep: (place?.shell ?? outputs).keep,
    signal,
  });
  const observers = context.features.flatMap((feature) => feature.observer?.() ?? []);
  const keys = new Set<string>();
  return {
    place,
    hub: place ? refusingMasks(hub, place.grant.folder) : hub,
    observers,
    connections,
    isFirstTime: (key) => keys.size < keys.add(key).size,
    async close() {
      await Promise.all([hub.close(), outputs.close(), ...observers.map((observer) => observer.close?.())]);
    },
  };
}
