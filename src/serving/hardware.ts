import { statfs } from 'node:fs/promises';
import { availableParallelism, totalmem } from 'node:os';
import type { Hardware } from '../protocol/serving.ts';
import { readGpus } from './gpus.ts';

export async function readHardware(home: string, env: NodeJS.ProcessEnv): Promise<Hardware> {
  const [cards, engine, freeDiskBytes] = await Promise.all([
    readGpus(env),
    import('./vllm/engine.ts').then(({ probeEngine }) => probeEngine(env)),
    freeDisk(home),
  ]);
  return {
    ...cards,
    appleSilicon: process.platform === 'darwin' && process.arch === 'arm64',
    cores: availableParallelism(),
    memoryBytes: Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY),
    freeDiskBytes,
    engine,
  };
}

export async function freeDisk(folder: string): Promise<number> {
  const { bavail, bsize } = await statfs(folder);
  return bavail * bsize;
}
