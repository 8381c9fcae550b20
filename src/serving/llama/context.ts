import { open, stat } from 'node:fs/promises';
import { messageOf, Problem } from '../../protocol/problem.ts';
import type { Hardware } from '../../protocol/serving.ts';
import { type Demand, fitOf } from '../fit.ts';

/** What is tried when the estimate says that nothing fits: llama.cpp can still page weights from disk. */
const lastResort = 8_192;

export function contextFor(demand: Demand, hardware: Hardware): number {
  const fit = fitOf(demand, hardware);
  return fit.fits ? fit.context : Math.min(lastResort, demand.maxContext);
}

/** The sizes of a model that the catalogue does not know, from its own header. */
export async function demandOf(file: string): Promise<Demand> {
  const metadata = await readHeader(file);
  const number = (key: string): number | undefined => {
    const values = [metadata[`${metadata['general.architecture']}.${key}`] ?? []].flat().map(Number);
    return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : undefined;
  };
  const heads = number('attention.head_count') || 1;
  const headLength = number('attention.key_length') ?? (number('embedding_length') ?? 0) / heads;
  const layers = (number('block_count') ?? 0) / (number('full_attention_interval') || 1);
  const parts = Number(metadata['split.count']) || 1;
  return {
    runner: 'llama.cpp',
    weightsGb: ((await stat(file)).size * parts) / 1e9,
    // A key and a value, of two bytes a number.
    cacheBytesPerToken: layers * (number('attention.head_count_kv') ?? heads) * headLength * 4,
    maxContext: number('context_length') || lastResort,
  };
}

async function readHeader(file: string): Promise<Record<string, unknown>> {
  const { gguf } = await import('@huggingface/gguf');
  const input = await open(file);
  // The library reads by HTTP ranges. Its own reader of local files is lost in a bundle.
  const readRange: typeof fetch = async (_, request) => {
    const [start = 0, end = 0] = (new Headers(request?.headers).get('range')?.match(/\d+/g) ?? []).map(Number);
    const { buffer, bytesRead } = await input.read(Buffer.alloc(end - start + 1), { position: start });
    return new Response(buffer.subarray(0, bytesRead));
  };
  try {
    return (await gguf('http://file', { fetch: readRange })).metadata as Record<string, unknown>;
  } catch (error) {
    throw new Problem(`${file} is not a GGUF model, or it is damaged.`, messageOf(error));
  } finally {
    await input.close();
  }
}
