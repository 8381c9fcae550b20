import { totalmem } from 'node:os';
import type { Hardware } from '../protocol/serving.ts';
import { outputOf } from './programs.ts';

type Cards = Pick<Hardware, 'gpus' | 'driver'>;

const query = [
  '--query-gpu=index,name,memory.total,memory.free,compute_cap,driver_version',
  '--format=csv,noheader,nounits',
];
export const NVIDIA_SMI = ['nvidia-smi', ...query];

/** `nvidia-smi` is looked for on `env`'s PATH. Without it, or without a driver, there are no GPUs. */
export async function readGpus(env: NodeJS.ProcessEnv): Promise<Cards> {
  return parseGpus(await outputOf('nvidia-smi', query, { env }).catch(() => ''));
}

/** A GPU that shares the machine's memory reports its own as `[N/A]`. */
export function parseGpus(csv: string, memoryBytes = totalmem()): Cards {
  const rows = [...csv.matchAll(/^(\d+), (.+), (\d+|\[N\/A\]), (\d+|\[N\/A\]), (\d+\.\d+), (\S+)\s*$/gm)];
  const bytes = (mebibytes = ''): number => (mebibytes === '[N/A]' ? memoryBytes : Number(mebibytes) * 2 ** 20);
  const gpus = rows.map(([, index, name = '', total, free, compute]) => ({
    index: Number(index),
    name,
    totalBytes: bytes(total),
    freeBytes: bytes(free),
    compute: Number(compute),
  }));
  return { gpus, driver: rows[0]?.[6] };
}
