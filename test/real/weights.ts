import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { LlamaChoice } from '../../src/protocol/serving.ts';
import type { Launch } from '../../src/serving/backend.ts';
import { rowOf, sourceOf } from '../../src/serving/catalogue.ts';
import { downloadAll } from '../../src/serving/download.ts';
import { convertToGguf } from '../../src/serving/gguf/convert.ts';
import { readHardware } from '../../src/serving/hardware.ts';
import { hubOf, listRepo, safetensorsFiles } from '../../src/serving/hub.ts';
import { obtainWeights } from '../../src/serving/llama/weights.ts';

export const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'junior');

const name = 'SmolLM2-1.7B-Instruct';
const quiet = { signal: new AbortController().signal, onBytes() {} };

/** The folder of SmolLM2's original weights, downloaded once. */
export async function realSafetensors() {
  const folder = join(cache, 'models', name);
  // The weights are the largest file, so they arrive last.
  if (existsSync(join(folder, 'model.safetensors'))) return folder;
  const files = await listRepo(hubOf(process.env, process.env.HF_TOKEN), `HuggingFaceTB/${name}`);
  await downloadAll(safetensorsFiles(files), folder, quiet);
  return folder;
}

/** The folder of a small model that sees, downloaded once. */
export async function visionWeights() {
  const folder = join(cache, 'models', 'SmolVLM-256M-Instruct');
  if (existsSync(join(folder, 'model.safetensors'))) return folder;
  const files = await listRepo(hubOf(process.env, process.env.HF_TOKEN), 'HuggingFaceTB/SmolVLM-256M-Instruct');
  const needed = files.filter(({ path }) => /^[^/]+\.(json|txt|safetensors)$/.test(path));
  await downloadAll(
    needed.sort((a, b) => a.bytes - b.bytes),
    folder,
    quiet,
  );
  return folder;
}

/** SmolLM2 as a GGUF file, converted once. */
export async function realGguf() {
  const file = join(cache, 'models', `${name}-Q8_0.gguf`);
  if (!existsSync(file)) await convertToGguf(await realSafetensors(), file, quiet);
  return file;
}

export const STARTER: LlamaChoice = { kind: 'llama.cpp', model: 'smollm3-3b', flags: [] };

export async function quietLaunch(): Promise<Launch> {
  mkdirSync(cache, { recursive: true });
  const hardware = await readHardware(cache, { ...process.env, DOCKER_HOST: `unix://${join(cache, 'none.sock')}` });
  return { hardware, key: 'key', hubToken: undefined, keep: false, signal: quiet.signal, onProgress() {} };
}

/** A data folder that holds the starter model, fetched once in Junior's own way. */
export async function starterHome() {
  const home = join(cache, 'starter');
  mkdirSync(home, { recursive: true });
  const [hub, { fallback } = {}] = [hubOf(process.env, process.env.HF_TOKEN), rowOf(STARTER.model)];
  await obtainWeights({ home, hub, id: sourceOf(STARTER), fallback }, await quietLaunch());
  return home;
}
