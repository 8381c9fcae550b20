/** The routes outside `/v1` on which llama.cpp, Ollama and LM Studio tell the window that a model was loaded with. */
import { z } from 'zod';
import type { Endpoint, ServerKind } from '../protocol/model.ts';
import { exchange } from '../system/http.ts';
import { authorization, serverRoot } from './address.ts';

export const Size = z.number().int().positive().optional().catch(undefined);

const Vision = z.object({ vision: z.boolean() }).optional().catch(undefined);
const LlamaProps = z.object({
  default_generation_settings: z.object({ n_ctx: Size }),
  total_slots: Size,
  modalities: Vision,
});
const OllamaShown = z.object({ capabilities: z.array(z.string()) });
const OllamaLoaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: Size })) });
const StudioInstance = z.object({ id: z.string().optional(), config: z.object({ context_length: Size }) });
const StudioModels = z.object({
  models: z.array(
    z.object({ key: z.string().optional(), loaded_instances: z.array(StudioInstance), capabilities: Vision }),
  ),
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

/** `loaded` holds the window of each model that is in memory, by its names. */
type Own = { server?: ServerKind; loaded: Map<string, number | undefined> };

export async function llamaProps(
  endpoint: Endpoint,
  model: string,
  signal?: AbortSignal,
): Promise<z.infer<typeof LlamaProps> | undefined> {
  const ask = async (query: string): Promise<z.infer<typeof LlamaProps> | undefined> =>
    LlamaProps.safeParse(await askRoute(endpoint, `/props${query}`, { signal })).data;
  const props = await ask('');
  // A router has no window of its own.
  if (!props || props.default_generation_settings.n_ctx) return props;
  return (await ask(`?${new URLSearchParams({ model, autoload: 'false' })}`)) ?? props;
}

export async function askOwnApi(endpoint: Endpoint, model: string, signal?: AbortSignal): Promise<Own> {
  const ask = (path: string): Promise<unknown> => askRoute(endpoint, path, { signal });
  const llama = await llamaProps(endpoint, model, signal);
  if (llama) return { server: 'llama.cpp', loaded: new Map([[model, llama.default_generation_settings.n_ctx]]) };

  const ollama = OllamaLoaded.safeParse(await ask('/api/ps')).data;
  if (ollama) {
    const named = ollama.models.flatMap(({ name, context_length }) =>
      [name, name.replace(/:latest$/, '')].map((each) => [each, context_length] as const),
    );
    return { server: 'ollama', loaded: new Map(named) };
  }

  const studio = StudioModels.safeParse(await ask('/api/v1/models')).data;
  const named = (studio?.models ?? []).flatMap(({ key = '', loaded_instances: instances }) =>
    instances
      .toReversed()
      .flatMap(({ id = key, config }) => [key, id].map((each) => [each, config.context_length] as const)),
  );
  return { ...(studio && { server: 'lm-studio' }), loaded: new Map(named) };
}

/** Whether a model of Ollama's or LM Studio's takes images, where the server tells. */
export async function askSight(
  endpoint: Endpoint,
  { server, model }: { server: ServerKind; model: string },
  signal?: AbortSignal,
): Promise<boolean | undefined> {
  if (server === 'ollama') {
    const shown = await askRoute(endpoint, '/api/show', { signal, body: { model } });
    return OllamaShown.safeParse(shown).data?.capabilities.includes('vision');
  }
  if (server !== 'lm-studio') return undefined;
  const { models = [] } = StudioModels.safeParse(await askRoute(endpoint, '/api/v1/models', { signal })).data ?? {};
  return models.find(({ key, loaded_instances: loaded }) => key === model || loaded.some(({ id }) => id === model))
    ?.capabilities?.vision;
}

/**
 * A server that loads models on demand tells a window only while the model is loaded. So it is made to load it, as a
 * first request would: LM Studio's own route for that would keep the model in memory for good.
 */
export async function loadForWindow(
  endpoint: Endpoint,
  { server, model }: { server: ServerKind; model: string },
  signal?: AbortSignal,
): Promise<number | undefined> {
  if (server === 'vllm' || server === 'other') return undefined;
  const [path, body] =
    server === 'ollama'
      ? ['/api/generate', { model, stream: false }]
      : ['/v1/chat/completions', { model, messages: [{ role: 'user', content: 'Hello.' }], max_tokens: 1 }];
  await askRoute(endpoint, path, { signal, seconds: LOAD_SECONDS, body });
  return (await askOwnApi(endpoint, model, signal)).loaded.get(model);
}
