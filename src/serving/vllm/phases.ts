import type { Progress } from '../../protocol/serving.ts';

/** vLLM's start in order, by what its log says. A step may be skipped, or repeated by each worker. */
const STEPS: { after: RegExp; progress: Progress }[] = [
  { after: /^/, progress: { phase: 'loading', label: 'Starting vLLM' } },
  {
    after: /Starting to load model|Loading model from scratch/,
    progress: { phase: 'loading', label: 'Loading the weights' },
  },
  {
    after: /Time spent downloading weights|Loading \w+ checkpoint shards/,
    progress: { phase: 'loading', label: 'Loading the weights' },
  },
  {
    after: /Model loading took|Loading weights took|Dynamo bytecode transform time|torch\.compile took/,
    progress: { phase: 'compiling', label: 'Compiling and warming up' },
  },
  { after: /Capturing CUDA graphs/, progress: { phase: 'compiling', label: 'Capturing CUDA graphs' } },
  {
    after: /Graph capturing finished|Starting vLLM (API )?server/,
    progress: { phase: 'compiling', label: 'Opening the server' },
  },
];

/** The only step in which weights are fetched. vLLM logs no progress for that, so their folder is measured. */
export const FETCHING_STEP = 1;

export function stepOf(log: string): number {
  return STEPS.findLastIndex(({ after }) => after.test(log));
}

export function progressAt(step: number, log: string, note: string | undefined): Progress {
  const { phase, label } = STEPS[step]?.progress ?? { phase: 'loading', label: 'Starting vLLM' };
  const percent = [...log.matchAll(/checkpoint shards: +(\d+)% Completed/g)].at(-1)?.[1];
  const measured = phase === 'loading' && percent ? `${label}, ${percent}%` : label;
  return { phase, label: note ? `${measured} (${note})` : measured };
}
