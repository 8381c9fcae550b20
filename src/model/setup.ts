import type { Effort, Endpoint, ModelSetup, ServerKind } from '../protocol/model.ts';
import { describeServer } from './describe.ts';
import { askSight, llamaProps, loadForWindow } from './own-apis.ts';
import { budgetField, profileOf, requestOptions } from './profiles.ts';

/**
 * The window to assume when a server does not tell. Ollama and LM Studio can cut a long prompt without a word, so they
 * get their smallest default. The others answer with an error that names the real size.
 */
const ASSUMED_CONTEXT: Record<ServerKind, number> = {
  ollama: 4_096,
  'lm-studio': 4_096,
  vllm: 32_768,
  'llama.cpp': 32_768,
  other: 32_768,
};

/** What the server says of itself, then the model's profile, then the endpoint's own settings, which win. */
export async function setUpModel(endpoint: Endpoint, effort: Effort, signal?: AbortSignal): Promise<ModelSetup> {
  const { server, baseUrl, model, weights, context } = await describeServer(endpoint, signal);
  const reported = context ?? (await loadForWindow(endpoint, { server, model }, signal));
  const window = reported ?? endpoint.context ?? ASSUMED_CONTEXT[server];
  const props = server === 'llama.cpp' ? await llamaProps(endpoint, model, signal) : undefined;
  const slots = server === 'llama.cpp' ? props?.total_slots : endpoint.slots;
  const profile = profileOf(`${model} ${weights ?? ''}`);
  return {
    baseUrl,
    server,
    name: model,
    context: Math.min(window, endpoint.context ?? window),
    slots,
    calls: endpoint.calls ?? profile.calls,
    narrow: profile.narrow,
    sees: props?.modalities?.vision ?? (await askSight(endpoint, { server, model }, signal)),
    replayReasoning: profile.replayReasoning,
    strictTurns: profile.strictTurns,
    budgetField: budgetField(profile, effort, server),
    options: { ...requestOptions(profile, effort, server), ...endpoint.options },
  };
}
