import type { Said } from '../protocol/events.ts';
import { type Image, imageTokens, withImages } from '../protocol/images.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import type { Call } from '../protocol/tools.ts';

/** A message of working memory. It becomes a wire message only when a request is rendered. */
export type Message = Said & { tokens: number };

type Memory = { messages: Message[]; sent: number };

/** What a chat template puts around a message or a call. */
const FRAME_TOKENS = 12;

/** Stands in history for a reply that could not be kept, since some servers refuse an empty message. */
export const NOTHING_SAID = '…';

export function message(content: Said): Message {
  const calls = content.role === 'assistant' ? content.calls : [];
  const callTokens = calls.reduce(
    (sum, call) => sum + FRAME_TOKENS + estimateTokens(call.name + JSON.stringify(call.args)),
    0,
  );
  const reasoning = content.role === 'assistant' ? content.reasoning : '';
  const ownTokens = estimateTokens(content.text + reasoning) + imageTokens(imagesIn([content]));
  return { ...content, tokens: FRAME_TOKENS + ownTokens + callTokens };
}

export function imagesIn(messages: Said[]): Image[] {
  return messages.flatMap((said) => (said.role === 'assistant' ? [] : (said.images ?? [])));
}

export function withoutReasoning(old: Message): Message {
  return old.role === 'assistant' && old.reasoning ? message({ ...old, reasoning: '' }) : old;
}

export function addMessage<M extends Memory>(memory: M, content: Said): M {
  return { ...memory, messages: [...memory.messages, message(content)] };
}

/**
 * Adds the harness's words. They ride on a tool result that is still unsent, because a new user message makes some
 * templates drop the reasoning before it, and the server's cache with it.
 */
export function addNote<M extends Memory>(memory: M, text: string): M {
  return join(memory, text, ['tool', 'user']);
}

/** A call of Junior's own is in no reply, so its result can only be a note. */
export function addResult<M extends Memory>(memory: M, call: Call, text: string, images?: Image[]): M {
  return call.own ? addNote(memory, text) : addMessage(memory, { role: 'tool', call, text, ...withImages(images) });
}

/** Adds the user's words, which must not look like a tool's output. */
export function addUserWords<M extends Memory>(memory: M, text: string, images?: Image[]): M {
  return join(memory, text, ['user'], images);
}

function join<M extends Memory>(memory: M, text: string, roles: Message['role'][], images: Image[] = []): M {
  const last = memory.messages.at(-1);
  if (!last || memory.messages.length <= memory.sent || !roles.includes(last.role))
    return addMessage(memory, { role: 'user', text, ...withImages(images) });
  const joined = { ...last, text: `${last.text}\n\n${text}`, ...withImages([...imagesIn([last]), ...images]) };
  return { ...memory, messages: memory.messages.with(-1, message(joined)) };
}

export function tokensOf(messages: Message[]): number {
  return messages.reduce((sum, { tokens }) => sum + tokens, 0);
}
