/** Turns the state into the request that is sent. The two ways to call differ here and in the reply reader alone. */
import type { Said } from '../protocol/events.ts';
import { addressOf, withImages } from '../protocol/images.ts';
import type { CallStyle, ModelSetup, WireMessage, WireRequest } from '../protocol/model.ts';
import type { JsonObject, ToolSpec } from '../protocol/tools.ts';
import { roomForReply } from './context.ts';
import { imagesIn, type Message } from './messages.ts';
import { narrowOffer, type Offer } from './offer.ts';
import { fillPrompt } from './prompts.ts';
import { replySchema, spellReply } from './reply/constrained.ts';
import type { Working } from './state.ts';

export type Conversation = {
  model: ModelSetup;
  system: string;
  /** A setup's prompts: `constrained` must already list `tools`. */
  prompts: Record<string, string>;
  tools: ToolSpec[];
  messages: Message[];
  maxTokens: number;
  thinkingTokens?: number;
  /** What a constrained reply may be now; by default, any call or a message. */
  offer?: Offer;
  /** A schema for the whole reply, in place of calls. */
  schema?: JsonObject;
};

export function renderRequest(state: Working): WireRequest {
  const { model, setup, task, messages } = state;
  return renderConversation({
    model,
    ...setup,
    messages,
    maxTokens: roomForReply(state),
    thinkingTokens: state.limits.thinkingTokens,
    offer: model.narrow ? narrowOffer(state) : undefined,
    schema: task.role === 'reporter' ? task.request.report?.schema : undefined,
  });
}

/** With no tools there is nothing to constrain, and the model just talks. */
export function styleOf(model: ModelSetup, tools: ToolSpec[]): CallStyle {
  return tools.length > 0 ? model.calls : 'native';
}

export function renderConversation(conversation: Conversation): WireRequest {
  const { model, prompts, maxTokens, thinkingTokens } = conversation;
  const tools = conversation.tools.filter(({ name }) => !model.refused?.tools?.includes(name));
  const { offer = { tools, message: true } } = conversation;
  const constrained = styleOf(model, tools) === 'constrained';
  const system = constrained ? `${conversation.system}\n\n${prompts.constrained}` : conversation.system;
  const schema = conversation.schema ?? (constrained ? replySchema(offer.tools, offer) : undefined);
  return {
    ...model.options,
    model: model.name,
    messages: [{ role: 'system', content: system }, ...wireMessages(conversation, constrained)],
    ...(!constrained &&
      tools.length > 0 && {
        tools: tools.map(({ name, description, parameters }) => ({
          type: 'function',
          function: { name, description, parameters },
        })),
        // The tools stay in the prompt, and so does the server's cache.
        ...(schema && { tool_choice: 'none' }),
      }),
    ...(schema && { response_format: { type: 'json_schema', json_schema: { name: 'reply', schema } } }),
    // Half of the room is always left for the reply itself.
    ...(model.budgetField && thinkingTokens && { [model.budgetField]: Math.min(thinkingTokens, maxTokens >> 1) }),
    max_tokens: maxTokens,
    stream: true,
    stream_options: { include_usage: true },
  };
}

function wireMessages(conversation: Conversation, constrained: boolean): WireMessage[] {
  const { model, prompts } = conversation;
  const wire: WireMessage[] = [];
  for (const message of placedImages(conversation, constrained ? joinedResults(conversation) : conversation.messages)) {
    const last = wire.at(-1);
    const next = withParts(constrained ? asConstrained(message) : asNative(message), message);
    // Many templates insist that turns alternate.
    if (next.role === 'user' && (last?.role === 'user' || (last?.role === 'tool' && model.strictTurns))) {
      const text = fillPrompt(prompts, 'acknowledge');
      wire.push({ role: 'assistant', content: constrained ? spellReply(text, []) : text });
    }
    wire.push(next);
  }
  return wire;
}

/** With constrained calls there is no tool role: the results of one reply are one message of the user's. */
function joinedResults({ messages, prompts }: Conversation): Said[] {
  const joined: Said[] = [];
  for (const [at, message] of messages.entries()) {
    if (message.role !== 'tool') {
      joined.push(message);
      continue;
    }
    const own = { ...message, text: fillPrompt(prompts, 'result', { tool: message.call.name, text: message.text }) };
    const all = [...(messages[at - 1]?.role === 'tool' ? joined.splice(-1) : []), own];
    joined.push({ role: 'user', text: all.map(({ text }) => text).join('\n\n'), ...withImages(imagesIn(all)) });
  }
  return joined;
}

/**
 * Only vLLM and llama.cpp take an image in a tool's result. Elsewhere it follows the results as a message of the user's,
 * which costs the cache with some templates.
 */
function placedImages({ model, prompts }: Conversation, messages: Said[]): Said[] {
  const staysInResult = model.server === 'vllm' || model.server === 'llama.cpp';
  return messages.flatMap((message, at): Said[] => {
    if (message.role === 'assistant') return [message];
    const bare = { ...message, images: undefined };
    if (model.sees === false)
      return [message.images ? { ...bare, text: `${message.text}\n${fillPrompt(prompts, 'image-unseen')}` } : message];
    if (message.role === 'user' || staysInResult) return [message];
    if (messages[at + 1]?.role === 'tool') return [bare];
    const first = messages.findLastIndex(({ role }, before) => before < at && role !== 'tool') + 1;
    const images = imagesIn(messages.slice(first, at + 1));
    return images.length > 0 ? [bare, { role: 'user', text: fillPrompt(prompts, 'image-follows'), images }] : [bare];
  });
}

function withParts(wire: WireMessage, message: Said): WireMessage {
  const images = imagesIn([message]);
  if (wire.role === 'assistant' || images.length === 0) return wire;
  const parts = images.map((image) => ({ type: 'image_url' as const, image_url: { url: addressOf(image) } }));
  return { ...wire, content: [...parts, { type: 'text', text: message.text }] };
}

function asNative(message: Said): WireMessage {
  switch (message.role) {
    case 'user':
      return { role: 'user', content: message.text };
    case 'tool':
      return { role: 'tool', tool_call_id: message.call.id, content: message.text };
    case 'assistant': {
      const calls = message.calls.map(({ id, name, args }) => ({
        id,
        type: 'function' as const,
        function: { name, arguments: JSON.stringify(args) },
      }));
      return {
        role: 'assistant',
        content: message.text,
        ...thought(message.reasoning),
        ...(calls.length > 0 && { tool_calls: calls }),
      };
    }
  }
}

function asConstrained(message: Said): WireMessage {
  if (message.role !== 'assistant') return { role: 'user', content: message.text };
  return { role: 'assistant', content: spellReply(message.text, message.calls), ...thought(message.reasoning) };
}

/** Each server reads only one of the two names. */
function thought(reasoning: string): { reasoning?: string; reasoning_content?: string } {
  return reasoning ? { reasoning, reasoning_content: reasoning } : {};
}
