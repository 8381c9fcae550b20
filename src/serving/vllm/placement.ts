import type { CatalogueRow, Gpu } from '../../protocol/serving.ts';
import { sizeOf } from '../../protocol/sizes.ts';
import { StartFailure } from '../backend.ts';
import { CHOOSE } from './fixes.ts';

export type Placement = {
  gpus: Gpu[];
  /** The part of each card's total memory that vLLM takes. It refuses to start unless that much is free. */
  share: number;
  /** How many tokens of cache are likely to fit, for a catalogue model. */
  tokens: number | undefined;
  /** Says why the share is smaller than usual. */
  note: string | undefined;
};

const USUAL_SHARE = 0.92;
const LEAST_COMPUTE = 7.5;
const LEAST_TOKENS = 8_192;
/** Left free, for the CUDA context and for a desktop that grows between the reading and the start. */
const MARGIN_BYTES = 0.6e9;
/** An estimate of what activations and CUDA graphs take on each card. */
const WORKING_BYTES = 1.5e9;

/** The numbers of GPUs that nearly every model's attention heads can be divided between. */
export const EVEN_SPLITS = [1, 2, 4, 8];

/** Picks the freest cards: `count` of them, or else as few as hold the model. */
export function place(all: Gpu[], row: CatalogueRow | undefined, wish: { count?: number; share?: number }): Placement {
  const least = row?.compute ?? LEAST_COMPUTE;
  const usable = all.filter((gpu) => gpu.compute >= least).sort((a, b) => b.freeBytes - a.freeBytes);
  if (usable.length === 0) {
    const found = all.map((gpu) => `${gpu.name} has ${gpu.compute}`).join(', ');
    throw new StartFailure(`This model needs a GPU of compute capability ${least} or more; ${found}.`, [CHOOSE]);
  }
  if (wish.count && wish.count > usable.length) {
    throw new StartFailure(
      `The parallel sizes ask for ${wish.count} GPUs, and ${usable.length} can be used. Lower them.`,
    );
  }
  const counts = wish.count ? [wish.count] : [...EVEN_SPLITS.filter((count) => count < usable.length), usable.length];
  const options = counts.map((count) => measure(usable.slice(0, count), row, wish.share ?? USUAL_SHARE));
  const fitting = options.find(({ share, tokens }) => share > 0 && (tokens ?? LEAST_TOKENS) >= LEAST_TOKENS);
  if (fitting) return fitting;
  throw tooLittleMemory(usable.slice(0, counts.at(-1)), row);
}

function measure(gpus: Gpu[], row: CatalogueRow | undefined, most: number): Placement {
  const free = Math.min(...gpus.map((gpu) => (gpu.freeBytes - MARGIN_BYTES) / gpu.totalBytes));
  const share = Math.min(most, Math.floor(free * 100) / 100);
  const room = gpus.length * (share * Math.min(...gpus.map((gpu) => gpu.totalBytes)) - WORKING_BYTES);
  const note = `other programs hold ${sizeOf(held(gpus))} of GPU memory, so it takes ${Math.round(share * 100)}%`;
  return {
    gpus: gpus.toSorted((a, b) => a.index - b.index),
    share,
    tokens: row && Math.floor((room - row.weightsGb * 1e9) / row.cacheBytesPerToken),
    note: share < most ? note : undefined,
  };
}

function tooLittleMemory(gpus: Gpu[], row: CatalogueRow | undefined): StartFailure {
  const free = gpus.reduce((sum, gpu) => sum + gpu.freeBytes, 0);
  const overhead = gpus.length * (WORKING_BYTES + MARGIN_BYTES);
  const needs = row && row.weightsGb * 1e9 + LEAST_TOKENS * row.cacheBytesPerToken + overhead;
  const lack = needs ? `${row.title} needs about ${sizeOf(needs)} of GPU memory` : 'vLLM needs more GPU memory';
  const others =
    held(gpus) > 1e9 ? ` Other programs hold ${sizeOf(held(gpus))}: close them, or choose a smaller model.` : '';
  return new StartFailure(`${lack}, and ${sizeOf(free)} is free.${others}`, [CHOOSE]);
}

function held(gpus: Gpu[]): number {
  return gpus.reduce((sum, gpu) => sum + gpu.totalBytes - gpu.freeBytes, 0);
}
