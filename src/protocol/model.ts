import { z } from 'zod';
import { Call, JsonObject } from './tools.ts';

export const CallStyle = z.enum(['native', 'constrained']);
export type CallStyle = z.infer<typeof CallStyle>;

export const Effort = z.enum(['off', 'low', 'medium', 'high']);
export type Effort = z.infer<typeof Effort>;

export const ServerKind = z.enum(['vllm', 'llama.cpp', 'ollama', 'lm-studio', 'other']);
export type ServerKind = z.infer<typeof ServerKind>;

/** Where a model is served. What is left out is learned from the server and the model's profile. */
export type Endpoint = {
  baseUrl: string;
  apiKey?: string;
  model?: string;
  /** Caps the window, even when the server reports more. */
  context?: number;
  calls?: CallStyle;
  /** How many requests the server works on at once, for one that does not tell. */
  slots?: number;
  /** Request fields that win over the profile's, such as an eval's `seed`. */
  options?: JsonObject;
};

/** The request fields with which a server ends the model's thinking after so many tokens, and lets the reply go on. */
export const BudgetField = z.enum(['reasoning_budget_tokens', 'thinking_token_budget']);
export type BudgetField = z.infer<typeof BudgetField>;

/** What a server was found to refuse: earlier reasoning, a budget for thinking, images, these outside tools, room for a longer reply than this. */
export const Refused = z
  .object({
    reasoning: z.literal(true),
    budget: z.literal(true),
    images: z.literal(true),
    tools: z.array(z.string()),
    outputOver: z.number(),
  })
  .partial();
export type Refused = z.infer<typeof Refused>;

/** All that a request needs to know of the model. It is stored with the chat, so it holds no key. */
export const ModelSetup = z.object({
  baseUrl: z.string(),
  server: ServerKind,
  name: z.string(),
  context: z.number(),
  /** How many requests the server works on at once. Where that is unknown, none is held back. */
  slots: z.number().optional(),
  calls: CallStyle,
  /** Constrained replies are narrowed to what suits the state of the task, which only a very small model needs. */
  narrow: z.boolean().default(false),
  /** Whether it takes images. Where that is unknown, they are sent. */
  sees: z.boolean().optional(),
  /** Whether earlier reasoning is sent back. */
  replayReasoning: z.boolean(),
  /** The template refuses a user message straight after a tool result. */
  strictTurns: z.boolean(),
  budgetField: BudgetField.optional(),
  /** Added to every request as they are: sampling, effort, template arguments. */
  options: JsonObject,
  refused: Refused.optional(),
});
export type ModelSetup = z.infer<typeof ModelSetup>;

type WireCall = { id: string; type: 'function'; function: { name: string; arguments: string } };

export type WirePart = { type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } };

export type WireMessage =
  | { role: 'system' | 'user'; content: string | WirePart[] }
  | { role: 'assistant'; content: string; tool_calls?: WireCall[]; reasoning?: string; reasoning_content?: string }
  | { role: 'tool'; tool_call_id: string; content: string | WirePart[] };

export function contentText({ content }: WireMessage): string {
  if (typeof content === 'string') return content;
  return content.map((part) => (part.type === 'text' ? part.text : `[${part.image_url.url}]`)).join('\n');
}

/** The body of a chat completion request, exactly as it is sent, but that each image stands as its blob's address. */
export type WireRequest = {
  model: string;
  messages: WireMessage[];
  tools?: { type: 'function'; function: { name: string; description: string; parameters: JsonObject } }[];
  response_format?: { type: 'json_schema'; json_schema: { name: string; schema: JsonObject } };
  max_tokens: number;
  stream: true;
  stream_options: { include_usage: true };
  [option: string]: unknown;
};

/**
 * A request as its difference from the chat's previous one: the first `keep` messages of that, then `add`, and the
 * `fields` that changed. With `keep` 0 it is whole. Parsing keeps the order of keys, which the request's hash covers.
 */
export const RequestDifference = z.object({ keep: z.number(), add: z.array(JsonObject), fields: JsonObject });
export type RequestDifference = z.infer<typeof RequestDifference>;

export const Usage = z.object({ prompt: z.number(), cached: z.number().optional(), output: z.number() });
export type Usage = z.infer<typeof Usage>;

export const Timing = z.object({ firstTokenMs: z.number(), totalMs: z.number() });
export type Timing = z.infer<typeof Timing>;

/** A reply as the server streamed it. Junior itself ends a stream as `thinking-limit`, `runaway` or `ahead`. */
export const RawReply = z.object({
  content: z.string(),
  reasoning: z.string(),
  calls: z.array(z.object({ id: z.string().optional(), name: z.string(), arguments: z.string() })),
  finish: z.string(),
  usage: Usage.optional(),
  timing: Timing,
});
export type RawReply = z.infer<typeof RawReply>;

export const Repair = z.object({ kind: z.string(), note: z.string() });
export type Repair = z.infer<typeof Repair>;

/** A reply once it is read: the same for both ways to call. With a `fault`, the turn is not finished. */
export const Reply = z.object({
  text: z.string(),
  reasoning: z.string(),
  calls: z.array(Call),
  repairs: z.array(Repair),
  /** It went on past calls whose results it needed, and that part was dropped. */
  ranAhead: z.boolean().optional(),
  fault: z.enum(['cut-off', 'empty', 'malformed', 'unclear', 'thinking-limit', 'runaway']).optional(),
});
export type Reply = z.infer<typeof Reply>;

export const FailureKind = z.enum([
  'unreachable',
  'loading',
  'busy',
  'dropped',
  'silent',
  'overflow',
  'unauthorized',
  'wrong-model',
  'no-tools',
  /** A part of the request was refused, and the next request goes without it. */
  'unsupported',
  'refused',
]);
export type FailureKind = z.infer<typeof FailureKind>;

/** Why a model call failed. `context` is the window that an overflow error named. */
export const Failure = z.object({
  kind: FailureKind,
  message: z.string(),
  detail: z.string().optional(),
  terminal: z.string().optional(),
  context: z.number().optional(),
  /** How a server that cannot be reached had failed just before. */
  lastWords: z.string().optional(),
});
export type Failure = z.infer<typeof Failure>;
