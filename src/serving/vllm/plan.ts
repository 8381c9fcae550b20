/** Turns a choice and a machine into vLLM's image and command line. Nothing here touches the engine. */
import type { CatalogueRow, Hardware, VllmChoice } from '../../protocol/serving.ts';
import { StartFailure } from '../backend.ts';
import { catalogue, familyOf, rowOf } from '../catalogue.ts';
import { CHOOSE } from './fixes.ts';
import { type Flags, numberOf, readFlags, userFlags, wordsOf } from './flags.ts';
import { EVEN_SPLITS, place } from './placement.ts';

export type Cards = Pick<Hardware, 'gpus' | 'driver'>;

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
const CUDA_13_DRIVER = 580;
const PARALLEL = ['--tensor-parallel-size', '--pipeline-parallel-size', '--data-parallel-size'];
const ALWAYS = [
  '--enable-prefix-caching',
  '--enable-prompt-tokens-details',
  // Any web page may call vLLM otherwise, and some of its routes ask for no key.
  ...['--allowed-origins', '[]'],
  // Junior's own health checks would fill the log.
  '--disable-uvicorn-access-log',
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
  return Number.parseInt(cards.driver ?? '', 10) < CUDA_13_DRIVER ? `${pinned}-cu129` : pinned;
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

export function planFor(choice: VllmChoice, cards: Cards): Plan {
  const source = sourceOf(choice.model);
  const row = source.kind === 'hub' ? source.row : undefined;
  const image = imageFor(choice, cards);
  const chosen = chosenFlags(choice);
  const flags = new Map([...modelFlags(source), ...chosen]);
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
  if (!count && gpus.length > 1) {
    suggest(EVEN_SPLITS.includes(gpus.length) ? '--tensor-parallel-size' : '--pipeline-parallel-size', gpus.length);
  }
  if (row && tokens && tokens >= row.maxContext) suggest('--max-model-len', row.maxContext);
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
