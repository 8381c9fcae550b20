/** Turns a choice and a machine into vLLM's image and command line. Nothing here touches the engine. */

import type { CatalogueRow, Gpu, VllmChoice } from '../../protocol/serving.ts';
import { sizeOf } from '../../protocol/sizes.ts';
import { CHOOSE, StartFailure } from '../backend.ts';
import { catalogue, familyOf, hasFp8Cache, rowOf, sizedFor } from '../catalogue.ts';
import { SHARED_MEMORY_SHARE } from '../fit.ts';
import { type Cards, hasCuda13 } from '../nvidia.ts';
import { type Flags, numberOf, readFlags, userFlags, wordsOf } from './flags.ts';

export type Source =
  | { kind: 'hub'; name: string; row: CatalogueRow | undefined }
  /** `folder` is what gets mounted, and `inside` leads from there to the weights. */
  | { kind: 'folder'; name: string; folder: string; inside: string };

export type Plan = {
  image: string;
  source: Source;
  command: string[];
  device: { kind: 'nvidia'; indexes: number[] } | { kind: 'amd' | 'cpu' };
  note: string | undefined;
};

export const MODEL_MOUNT = '/model';
/** An estimate of what a drafting head and its states take. */
const DRAFTING_BYTES = 2.5e9;
/** The same for the part that sees, which is loaded where it leaves the model this long a context. */
const SIGHT = { bytes: 2.5e9, context: 131_072 };
const TEXT_ONLY = '--language-model-only';
const PARALLEL = ['--tensor-parallel-size', '--pipeline-parallel-size', '--data-parallel-size'];
const ALWAYS = [
  '--enable-prefix-caching',
  '--enable-prompt-tokens-details',
  // Any web page may call vLLM otherwise, and some of its routes ask for no key.
  ...['--allowed-origins', '[]'],
  // Junior's own health checks would fill the log.
  '--disable-uvicorn-access-log',
  // The default of 256 or more is past the cache blocks of a hybrid model, which is refused for it only after loading.
  ...['--max-num-seqs', '8'],
];

export function sourceOf(model: string): Source {
  if (/^(\/|[a-z]:[\\/]|\\\\)/i.test(model)) {
    const path = model.replace(/(?<=.)[\\/]+$/, '');
    // The files of a snapshot in the hub's cache are links to a folder above it, which must be mounted too.
    const [, folder, repo, revision] = /^(.*[\\/]models--([^\\/]+))[\\/]snapshots[\\/]([^\\/]+)$/.exec(path) ?? [];
    if (folder && repo)
      return { kind: 'folder', name: repo.replace('--', '/'), folder, inside: `/snapshots/${revision}` };
    return { kind: 'folder', name: path.split(/[\\/]/).at(-1) || 'model', folder: path, inside: '' };
  }
  const row = rowOf(model, 'vllm');
  if (row || /^\w[\w.-]*(\/\w[\w.-]*)?$/.test(model)) return { kind: 'hub', name: row?.repo ?? model, row };
  throw new StartFailure(
    `"${model}" is not a catalogue name, a hub id such as Qwen/Qwen3-8B, or a folder's full path.`,
    [CHOOSE],
  );
}

export function imageFor(choice: VllmChoice, cards: Cards): string {
  if (choice.image) return choice.image;
  const pinned = rowOf(choice.model, 'vllm')?.image ?? catalogue.image;
  if (cards.gpus.length === 0) return pinned.replace(':', '-cpu:');
  return hasCuda13(cards) ? pinned : `${pinned}-cu129`;
}

/** What a model needs on any machine: the cache, its family's parsers, and its row's flags. */
export function modelFlags(source: Source): Flags {
  const family = familyOf(source.name);
  return readFlags([
    ...ALWAYS,
    ...(source.kind === 'folder' ? [`--served-model-name=${source.name}`] : []),
    ...(family ? ['--enable-auto-tool-choice', '--tool-call-parser', family.toolParser, ...family.flags] : []),
    ...(family?.reasoningParser ? ['--reasoning-parser', family.reasoningParser] : []),
    ...(source.kind === 'hub' ? (source.row?.flags ?? []) : []),
  ]);
}

export function planFor(choice: VllmChoice, cards: Cards, speedFlags: string[] = []): Plan {
  const source = sourceOf(choice.model);
  const row = source.kind === 'hub' ? source.row : undefined;
  const image = imageFor(choice, cards);
  const chosen = chosenFlags(choice);
  const flags = new Map([...modelFlags(source), ...readFlags(speedFlags), ...chosen]);
  const suggest = (name: string, value: number | string): void => {
    if (!chosen.has(name)) flags.set(name, [name, String(value)]);
  };
  const plan = (device: Plan['device'], note?: string): Plan => {
    const model = source.kind === 'hub' ? source.name : MODEL_MOUNT + source.inside;
    return { image, source, command: [model, ...wordsOf(flags)], device, note };
  };

  suggest('--max-model-len', 'auto');
  if (image.includes('rocm')) return plan({ kind: 'amd' });
  if (cards.gpus.length === 0) {
    if (!row || choice.image) return plan({ kind: 'cpu' }, 'no NVIDIA GPU was found, so it runs on the processor');
    throw new StartFailure(`${row.title} needs an NVIDIA GPU, and none was found.`, [
      { label: 'Choose a model for this machine', action: 'choose' },
    ]);
  }

  const sizes = PARALLEL.flatMap((name) => numberOf(flags, name) ?? []);
  const count = sizes.length > 0 ? sizes.reduce((product, size) => product * size) : undefined;
  // Flags such as CPU offloading change what fits, so with a share of their own the user is the judge.
  const judged = chosen.has('--gpu-memory-utilization') || chosen.has('--cpu-offload-gb') ? undefined : row;
  const { gpus, share, tokens, note } = place(cards.gpus, judged, {
    count,
    share: numberOf(flags, '--gpu-memory-utilization'),
  });
  suggest('--gpu-memory-utilization', share);
  if (!hasFp8Cache(gpus)) suggest('--kv-cache-dtype', 'auto');
  if (!count && gpus.length > 1) {
    suggest(EVEN_SPLITS.includes(gpus.length) ? '--tensor-parallel-size' : '--pipeline-parallel-size', gpus.length);
  }
  const drafted = row && speedFlags.length > 0 ? DRAFTING_BYTES / row.cacheBytesPerToken : 0;
  let room = (tokens ?? 0) - drafted;
  const seeing = row ? room - SIGHT.bytes / row.cacheBytesPerToken : 0;
  if (flags.has(TEXT_ONLY) && !chosen.has(TEXT_ONLY) && seeing >= (choice.context ?? SIGHT.context)) {
    flags.delete(TEXT_ONLY);
    suggest('--limit-mm-per-prompt', '{"video":0}');
    room = seeing;
  }
  if (row && room >= row.maxContext) suggest('--max-model-len', row.maxContext);
  const indexes = gpus.map((gpu) => gpu.index);
  return plan({ kind: 'nvidia', indexes }, chosen.has('--gpu-memory-utilization') ? undefined : note);
}

/** The choice's own fields win over its extra flags, because a fix changes the fields. */
function chosenFlags({ flags, context, tensorParallel, pipelineParallel }: VllmChoice): Flags {
  const fields = Object.entries({
    '--max-model-len': context,
    '--tensor-parallel-size': tensorParallel,
    '--pipeline-parallel-size': pipelineParallel,
  }).flatMap(([name, value]) => (value ? [name, String(value)] : []));
  return new Map([...userFlags(flags), ...readFlags(fields)]);
}

type Placement = {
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
const EVEN_SPLITS = [1, 2, 4, 8];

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

function measure(gpus: Gpu[], row: CatalogueRow | undefined, wished: number): Placement {
  const most = gpus.some(({ shared }) => shared) ? Math.min(wished, SHARED_MEMORY_SHARE) : wished;
  const free = Math.min(...gpus.map((gpu) => (gpu.freeBytes - MARGIN_BYTES) / gpu.totalBytes));
  const share = Math.min(most, Math.floor(free * 100) / 100);
  const room = gpus.length * (share * Math.min(...gpus.map((gpu) => gpu.totalBytes)) - WORKING_BYTES);
  const note = `other programs hold ${sizeOf(held(gpus))} of GPU memory, so it takes ${Math.round(share * 100)}%`;
  return {
    gpus: gpus.toSorted((a, b) => a.index - b.index),
    share,
    tokens: row && Math.floor((room - row.weightsGb * 1e9) / sizedFor(gpus, row).cacheBytesPerToken),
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
