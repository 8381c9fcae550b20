import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { downloadAll } from '../../src/serving/download.ts';
import { convertToGguf } from '../../src/serving/gguf/convert.ts';
import { hubOf, listRepo, safetensorsFiles } from '../../src/serving/hub.ts';

export const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'junior');

const name = 'SmolLM2-1.7B-Instruct';
const quiet = { signal: new AbortController().signal, onBytes() {} };

/** The folder of the starter model's original weights, downloaded once. */
export async function realSafetensors() {
  const folder = join(cache, 'models', name);
  // The weights are the largest file, so they arrive last.
  if (existsSync(join(folder, 'model.safetensors'))) return folder;
  const files = await listRepo(hubOf(process.env, process.env.HF_TOKEN), `HuggingFaceTB/${name}`);
  await downloadAll(safetensorsFiles(files), folder, quiet);
  return folder;
}

/** The starter model as a GGUF file, converted once. */
export async function realGguf() {
  const file = join(cache, 'models', `${name}-Q8_0.gguf`);
  if (!existsSync(file)) await convertToGguf(await realSafetensors(), file, quiet);
  return file;
}
