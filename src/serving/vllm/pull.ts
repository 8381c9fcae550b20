import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type Docker from 'dockerode';
import { z } from 'zod';
import type { Progress } from '../../protocol/serving.ts';
import { allowing } from './engine.ts';

const PullEvent = z.object({
  id: z.string().optional(),
  status: z.string().optional(),
  progressDetail: z.object({ current: z.number().optional(), total: z.number().optional() }).nullish(),
  error: z.string().optional(),
  errorDetail: z.object({ message: z.string().optional() }).optional(),
});

type Layer = { done: number; total: number; fetched: boolean };

const FETCHED = ['Verifying Checksum', 'Download complete', 'Extracting', 'Pull complete', 'Already exists'];

export async function hasImage(docker: Docker, image: string): Promise<boolean> {
  // The name becomes part of a URL.
  if (!/^\w[\w.:@-]*(\/\w[\w.:@-]*)*$/.test(image)) throw new Error(`invalid reference: ${image}`);
  return (await docker.getImage(image).inspect().catch(allowing(404))) !== undefined;
}

export async function pullImage(
  docker: Docker,
  image: string,
  signal: AbortSignal,
  onProgress: (progress: Progress) => void,
): Promise<void> {
  onProgress({ phase: 'image', label: 'Downloading the vLLM image' });
  const events = await docker.pull(image, { abortSignal: signal });
  const lines = createInterface({ input: events });
  try {
    for await (const progress of pullProgress(lines)) onProgress(progress);
  } finally {
    // Left open, the reader would throw a later reset of the connection where nothing catches it.
    lines.close();
    (events as Readable).destroy();
  }
  signal.throwIfAborted();
  if (!(await hasImage(docker, image))) throw new Error('The download ended early.');
}

/** Sums the layers' bytes. An engine reports a late failure as one more event, under status 200. */
export async function* pullProgress(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<Progress> {
  const layers = new Map<string, Layer>();
  for await (const line of lines) {
    if (!line.trim()) continue;
    const { id, status = '', progressDetail, error, errorDetail } = PullEvent.parse(JSON.parse(line));
    if (errorDetail?.message || error) throw new Error(errorDetail?.message || error);
    const fetched = FETCHED.includes(status);
    if (!id || !(fetched || ['Pulling fs layer', 'Downloading'].includes(status))) continue;

    const layer = layers.get(id) ?? { done: 0, total: 0, fetched: false };
    const { current = 0, total = 0 } = (status === 'Downloading' && progressDetail) || {};
    const size = Math.max(layer.total, total, current);
    layers.set(id, {
      done: fetched ? size : Math.max(layer.done, current),
      total: size,
      fetched: fetched || layer.fetched,
    });
    yield summarise([...layers.values()]);
  }
}

function summarise(layers: Layer[]): Progress {
  if (layers.every((layer) => layer.fetched)) return { phase: 'image', label: 'Unpacking the vLLM image' };
  const sum = (field: 'done' | 'total'): number => layers.reduce((bytes, layer) => bytes + layer[field], 0);
  // A layer's size is told only once its download begins.
  const sized = layers.every((layer) => layer.fetched || layer.total > 0);
  const bytes = { done: sum('done'), total: sized ? sum('total') : undefined };
  return { phase: 'image', label: 'Downloading the vLLM image', bytes };
}
