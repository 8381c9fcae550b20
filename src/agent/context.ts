/** How full the model's window is, and how much of it a reply or a tool's output may take. */

import { bytesOf } from '../protocol/bytes.ts';
import type { ContextUse } from '../protocol/chats.ts';
import { imageTokens } from '../protocol/images.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import type { Call } from '../protocol/tools.ts';
import { imagesIn, type Message, tokensOf } from './messages.ts';
import { type State, traitsOf, type Working } from './state.ts';

/** A reply needs at least this much room to be worth asking for. */
export const LEAST_REPLY = 256;
/** How much of the window a request's attachments, or one later message, may take. */
export const MESSAGE_SHARE = 0.3;
const MOST_OUTPUT_BYTES = 30_000;
const LEAST_OUTPUT_BYTES = 600;
const CHANGE_RESULT_BYTES = 100;
export const BYTES_PER_TOKEN = 3;
const MOST_DENSITY = 3;
const SMALL_WINDOW = 16_384;

/** A cap that suits a small window, grown in step with a larger one. */
export function grown(cap: number, window: number): number {
  return Math.floor(cap * Math.max(1, window / SMALL_WINDOW));
}

function tokensOfTools({ setup, model, toolTokens }: State): number {
  if (setup.tools.length === 0) return 0;
  return model.calls === 'constrained' ? estimateTokens(setup.prompts.constrained ?? '') : toolTokens;
}

export function windowOf(state: State): number {
  return Math.min(state.model.context, state.overflowedAt ?? Infinity);
}

/** The next request's size by Junior's own guess. */
export function estimateOf(state: State): number {
  const unsent = state.model.sees === false ? imageTokens(imagesIn(state.messages)) : 0;
  return estimateTokens(state.setup.system) + tokensOfTools(state) + tokensOf(state.messages) - unsent;
}

/** What the images add to the next request. A model that cannot see is sent none. */
export function sentImageTokens({ model, messages }: State): number {
  return model.sees === false ? 0 : imageTokens(imagesIn(messages));
}

/** The guess, corrected by how the server counted the last request. */
export function sizeOf(state: State): number {
  return Math.ceil(estimateOf(state) * state.density);
}

/** No tokenizer is this much leaner than the guess: the server dropped part of the prompt, or does not count. */
export function isUndercounted(counted: number, estimate: number): boolean {
  return counted < estimate * 0.45;
}

/**
 * The server's tokens for each guessed one, once it has counted a request. A count that does not move, or that no
 * tokenizer could reach, is a placeholder.
 */
export function densityAfter({ density, estimate, last }: State, counted: number | undefined): number {
  if (counted === undefined) return density;
  if (counted === last?.usage?.prompt) return 1;
  return counted > estimate * MOST_DENSITY || isUndercounted(counted, estimate) ? density : counted / estimate;
}

export function roomForReply(state: State): number {
  const window = windowOf(state);
  const margin = Math.ceil(window * 0.03);
  // One count cannot be told from a placeholder.
  const size = state.turn === 1 ? Math.max(sizeOf(state), estimateOf(state)) : sizeOf(state);
  return Math.min(state.limits.outputTokens, window - size - margin);
}

/** The window to try after an overflow that names no size. The room asked for the reply may be all that did not fit. */
export function smallerWindow(state: State): number {
  return Math.floor(sizeOf(state) + Math.max(0, roomForReply(state)) * 0.4);
}

function crowdedAt(state: State): number {
  const window = windowOf(state);
  return window - Math.min(window / 4, state.limits.outputTokens);
}

export function isCrowded(state: State): boolean {
  return sizeOf(state) > crowdedAt(state);
}

/** The guessed tokens that a message can have without crowding the context all by itself. */
export function roomForMessage(state: State): number {
  return crowdedAt(state) / state.density - estimateOf({ ...state, messages: [] });
}

export function nearsBudget({ task, limits }: Working): boolean {
  return task.tally.tokens > limits.tokenBudget * 0.7;
}

/**
 * The bytes that the result of the call in hand may take. The results of one reply share a fifth of the window, and
 * what one does not need goes to the others. `sizes` are those of later results, by call id, where they are known.
 */
export function outputBytes(state: Working, sizes: Record<string, number | undefined> = {}): number {
  const { messages, task, density } = state;
  const whole = ((windowOf(state) / 5) * BYTES_PER_TOKEN) / Math.max(1, density);
  const given =
    task.calls.length > 0 ? messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1) : [];
  let left = whole - given.reduce((sum, { text }) => sum + bytesOf(text), 0);
  const guess = (call: Call): number =>
    traitsOf(state, call)?.intent === 'change' ? CHANGE_RESULT_BYTES : whole / task.batch / 2;
  const needs = task.calls.slice(1).map((call) => Math.min(MOST_OUTPUT_BYTES, sizes[call.id] ?? guess(call)));
  for (const [at, need] of needs.sort((a, b) => a - b).entries())
    left -= Math.min(need, left / (needs.length - at + 1));
  return Math.floor(Math.min(MOST_OUTPUT_BYTES, Math.max(LEAST_OUTPUT_BYTES, left)));
}

export function contextUse(state: State): ContextUse {
  const { setup, model, messages } = state;
  if (!model.name) return { limit: 0, parts: [] };
  const total = (items: { tokens: number }[]): number => items.reduce((sum, { tokens }) => sum + tokens, 0);
  const by = (role: Message['role']): number => {
    const own = messages.filter((message) => message.role === role);
    return total(own) - imageTokens(imagesIn(own));
  };
  const reasoning = estimateTokens(
    messages.map((message) => (message.role === 'assistant' ? message.reasoning : '')).join(''),
  );
  const parts = [
    { label: 'System prompt and memory', tokens: estimateTokens(setup.system) - total(setup.guides) },
    { label: 'Tools', tokens: tokensOfTools(state) },
    ...[...setup.guides, ...state.guides].map(({ path, tokens }) => ({ label: path, tokens })),
    ...[...Map.groupBy(state.evidence, ({ label }) => label)].map(([label, all]) => ({ label, tokens: total(all) })),
    { label: 'Requests and instructions', tokens: by('user') - total(state.evidence) },
    { label: 'Images', tokens: sentImageTokens(state) },
    { label: 'Replies and calls', tokens: by('assistant') - reasoning },
    { label: 'Reasoning', tokens: reasoning },
    { label: 'Tool results', tokens: by('tool') - total(state.guides) },
  ];
  return {
    limit: windowOf(state),
    parts: parts
      .filter(({ tokens }) => tokens > 0)
      .map(({ label, tokens }) => ({ label, tokens: Math.round(tokens * state.density) })),
  };
}
