/** A model call outside the chat's own conversation: one question, no tools and no thinking. */
import { message } from '../agent/messages.ts';
import { renderConversation } from '../agent/render.ts';
import { liveText } from '../agent/reply/live.ts';
import { streamReply } from '../model/client.ts';
import { profileOf, thinkingOptions } from '../model/profiles.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import type { JsonObject } from '../protocol/tools.ts';
import { inTurn } from './model-choice.ts';
import type { Recording } from './run.ts';

/** `label` is shown meanwhile. An answer under a `schema` is the model's likeliest, and not a sample. */
type Question = {
  purpose: string;
  label: string;
  system: string;
  text: string;
  maxTokens: number;
  schema?: JsonObject;
};

/** Empty where the model gave no answer. Throws a `ModelFailure`. */
export async function consult(run: Recording, question: Question): Promise<string> {
  const { purpose, label, system, text, maxTokens, schema } = question;
  const { model, setup, limits } = run.chat.working;
  // Thinking would use up the little room that the answer has.
  const unthinking = thinkingOptions(profileOf(model.name), 'off', model.server);
  const request = renderConversation({
    model: { ...model, options: { ...model.options, ...unthinking, ...(schema && { temperature: 0 }) } },
    system,
    prompts: setup.prompts,
    tools: [],
    messages: [message({ role: 'user', text })],
    maxTokens,
    schema,
  });
  const raw = await inTurn(run, { prompt: estimateTokens(text), reply: maxTokens }, async () => {
    run.show({ doing: 'thinking', label });
    return streamReply(await run.endpoint(), request, { signal: run.signal, limits });
  });
  const { blobs } = run.services.store;
  const stored = { request: blobs.put(JSON.stringify(request)), raw: blobs.put(JSON.stringify(raw)) };
  run.chat.append({ type: 'model.consulted', purpose, ...stored, usage: raw.usage, timing: raw.timing });
  // An answer that the limit cut short is better than none.
  if (!['stop', 'length'].includes(raw.finish)) return '';
  return (schema ? raw.content : liveText(raw.content, 'native').text).trim();
}
