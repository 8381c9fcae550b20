import { z } from 'zod';
import { askRoute } from '../model/own-apis.ts';
import type { Endpoint } from '../protocol/model.ts';
import type { Figures } from '../protocol/serving.ts';

/** A server may be too busy to answer. */
const QUICKLY = { seconds: 3 };

const Slots = z.array(z.object({ n_ctx: z.number(), n_prompt_tokens: z.number().optional() }));

/** Prometheus text as a value for each name, summed over its labels. */
function parseMetrics(text: string): Map<string, number> {
  const values = new Map<string, number>();
  for (const [, name = '', value] of text.matchAll(/^([\w:]+)(?:\{.*\})? (\S+)/gm)) {
    if (Number.isFinite(Number(value))) values.set(name, (values.get(name) ?? 0) + Number(value));
  }
  return values;
}

/** Reads live figures from vLLM or llama.cpp. Speed is that of the last stretch in which the server wrote. */
export function openFigures(): (endpoint: Endpoint) => Promise<Figures> {
  let last: { baseUrl: string; tokens: number; seconds: number; speed: number | undefined } | undefined;

  return async (endpoint) => {
    const metrics = parseMetrics(String(await askRoute(endpoint, '/metrics', QUICKLY)));
    const either = (vllm: string, llama: string): number | undefined =>
      metrics.get(`vllm:${vllm}`) ?? metrics.get(`llamacpp:${llama}`);
    const tokens = either('generation_tokens_total', 'tokens_predicted_total');
    if (tokens === undefined) return {};
    const seconds = either('inter_token_latency_seconds_sum', 'tokens_predicted_seconds_total') ?? 0;
    const before =
      last?.baseUrl === endpoint.baseUrl && last.tokens <= tokens ? last : { tokens: 0, seconds: 0, speed: undefined };
    const speed = seconds > before.seconds ? (tokens - before.tokens) / (seconds - before.seconds) : before.speed;
    last = { baseUrl: endpoint.baseUrl, tokens, seconds, speed };
    return {
      cacheUse: metrics.get('vllm:kv_cache_usage_perc') ?? slotUse(await askRoute(endpoint, '/slots', QUICKLY)),
      tokensPerSecond: speed,
      running: either('num_requests_running', 'requests_processing'),
      waiting: either('num_requests_waiting', 'requests_deferred'),
    };
  };
}

function slotUse(slots: unknown): number | undefined {
  const shares = (Slots.safeParse(slots).data ?? []).flatMap((slot) =>
    slot.n_prompt_tokens === undefined ? [] : slot.n_prompt_tokens / slot.n_ctx,
  );
  return shares.length > 0 ? Math.max(...shares) : undefined;
}
