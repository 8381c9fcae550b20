/** The routes outside `/v1` on which llama.cpp, Ollama and LM Studio tell the window that a model was loaded with. */
import { z } from 'zod';
import type { Endpoint, ServerKind } from '../protocol/model.ts';
import { exchange } from '../system/http.ts';
import { authorization, serverRoot } from './address.ts';

export const Size = z.number().int().positive().optional().catch(undefined);

const LlamaProps = z.object({ default_generation_settings: z.object({ n_ctx: Size }) });
const OllamaLoaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: Size })) });
const StudioInstance = z.object({ id: z.string().optional(), config: z.object({ context_length: Size }) });
const StudioModels = z.object({
  models: z.array(z.object({ key: z.string().optional(), loaded_instances: z.array(StudioInstance) })),
});

const ANSWER_SECONDS = 5;
const LOAD_SECONDS = 600;

type Asking = { signal?: AbortSignal; seconds?: number; body?: object };

/** Undefined when the route fails: most servers have none of these. */
export async function askRoute(
  endpoint: Endpoint,
  path: string,
  { signal, seconds = ANSWER_SECONDS, body }: Asking,
): Promise<unknown> {
  try {
    const sending = { authorization: authorization(endpoint), body: body && JSON.stringify(body), signal };
    return (await exchange(serverRoot(endpoint.baseUrl) + path, seconds, sending)).body;
  } catch {
    signal?.throwIfAborted();
    return undefined;
  }
}

export async function askOwnApi(
  endpoint: Endpoint,
  model: string,
  signal?: AbortSignal,
): Promise<{ server?: ServerKind; context?: number }> {
  const llama = LlamaProps.safeParse(await askRoute(endpoint, '/props', { signal })).data;
  if (llama) return { server: 'llama.cpp', context: llama.default_generation_settings.n_ctx };

  const ollama = OllamaLoaded.safeParse(await askRoute(endpoint, '/api/ps', { signal })).data;
  if (ollama) {
    const loaded = ollama.models.find(({ name }) => name === model || name === `${model}:latest`);
    return { server: 'ollama', context: loaded?.context_length };
  }

  const studio = StudioModels.safeParse(await askRoute(endpoint, '/api/v1/models', { signal })).data;
  if (!studio) return {};
  const instances = studio.models.flatMap(({ key, loaded_instances }) =>
    loaded_instances.filter(({ id }) => id === model || key === model),
  );
  return { server: 'lm-studio', context: instances[0]?.config.context_length };
}

/** Ollama tells a model's window only while it is loaded. A request with no prompt loads it and generates nothing. */
export async function loadInOllama(
  endpoint: Endpoint,
  model: string,
  signal?: AbortSignal,
): Promise<number | undefined> {
  await askRoute(endpoint, '/api/generate', { signal, seconds: LOAD_SECONDS, body: { model, stream: false } });
  return (await askOwnApi(endpoint, model, signal)).context;
}
