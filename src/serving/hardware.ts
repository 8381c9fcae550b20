import { statfs } from 'node:fs/promises';
import { availableParallelism, totalmem } from 'node:os';
import type { Hardware } from '../protocol/serving.ts';
import { outputOf } from './programs.ts';

const query = [
  '--query-gpu=index,name,memory.total,memory.free,compute_cap,driver_version',
  '--format=csv,noheader,nounits',
];

/** `nvidia-smi` is looked for on `env`'s PATH, and the container engine where `env` says. */
export async function readHardware(home: string, env: NodeJS.ProcessEnv): Promise<Hardware> {
  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const [cards, engine, freeDiskBytes] = await Promise.all([
    outputOf('nvidia-smi', query, { env }).catch(() => ''),
    import('./vllm/engine.ts').then(({ probeEngine }) => probeEngine(env)),
    freeDisk(home),
  ]);
  const appleSilicon = process.platform === 'darwin' && process.arch === 'arm64';
  return {
    ...parseGpus(cards, memoryBytes),
    appleSilicon,
    cores: availableParallelism(),
    memoryBytes,
    freeDiskBytes,
    engine,
  };
}

export async function freeDisk(folder: string): Promise<number> {
  const { bavail, bsize } = await statfs(folder);
  return bavail * bsize;
}

/** A GPU that shares the machine's memory reports its own as `[N/A]`. */
export function parseGpus(csv: string, memoryBytes: number): Pick<Hardware, 'gpus' | 'driver'> {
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
