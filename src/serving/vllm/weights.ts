import { type Hub, listRepo } from '../hub.ts';
import type { Host } from './host.ts';
import type { Source } from './plan.ts';
import type { WeightsMeter } from './watch.ts';

/** Sizes are estimates. With most of one in the cache, the rest is at worst a download that was already agreed to. */
const MOST = 0.6;

/** The size of the weights, where the catalogue or the hub tells it. */
export async function weightsBytes(source: Source, hub: Hub, signal?: AbortSignal): Promise<number | undefined> {
  if (source.kind === 'folder') return undefined;
  if (source.row) return source.row.downloadGb * 1e9;
  const files = await listRepo(hub, source.name, signal).catch(() => []);
  const weights = files.filter((file) => /^[^/]+\.safetensors$/.test(file.path));
  return weights.reduce((bytes, file) => bytes + file.bytes, 0) || undefined;
}

export function isFetched(cached: number, total: number | undefined): boolean {
  return cached > (total ?? 0) * MOST;
}

/** A download is under way once the cache has grown. Only then is the hub asked for its size. */
export function weightsMeter(host: Host, repo: string, sizeOf: () => Promise<number | undefined>): WeightsMeter {
  let first: number | undefined;
  let size: Promise<number | undefined> | undefined;
  return async () => {
    const done = await host.cachedBytes(repo);
    first ??= done;
    if (done === first) return undefined;
    size ??= sizeOf();
    const total = await size;
    return {
      phase: 'weights',
      label: 'Downloading the weights',
      bytes: { done, total: total && Math.max(total, done) },
    };
  };
}
