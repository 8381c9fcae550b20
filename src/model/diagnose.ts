/**
 * Finds out why a request failed where the server's words do not tell. Each probe differs in one way from a short
 * request that the server takes, and that way is the cause if it brings the same failure back.
 */
import {
  BudgetField,
  type Endpoint,
  type Failure,
  type Refused,
  type WireMessage,
  type WirePart,
  type WireRequest,
} from '../protocol/model.ts';
import { countOf } from '../protocol/sizes.ts';
import { streamReply } from './client.ts';
import { isSameFailure, ModelFailure, OVERFLOW } from './failure.ts';

/** `tokens` is the prompt's size, as near as it is known. */
type Failed = { request: WireRequest; error: ModelFailure; tokens: number; outsideTools: string[] };
/** With `refused`, the request can go again without that. */
type Diagnosis = { failure: Failure; refused?: Refused };
type Tools = NonNullable<WireRequest['tools']>;

/** A server refuses before it reads the prompt, so one that is silent for this long has taken the request. */
const PROBE_LIMITS = { prefillSeconds: 15, idleSeconds: 15, thinkingTokens: Infinity };
/** The filler must be no smaller than the prompt, whose size is a guess. */
const FILLER_MARGIN = 1.5;
/** One token in any vocabulary. */
const FILLER = ' the';
const LEAST_OUTPUT = 256;
const ROUNDS = 4;

export async function diagnose(endpoint: Endpoint, failed: Failed, signal: AbortSignal): Promise<Diagnosis> {
  const { request, error, tokens, outsideTools } = failed;
  const { failure } = error;
  const system = request.messages.slice(0, 1);
  const short = { ...request, messages: [...system, ...exchange('Go on.')], max_tokens: 1 };
  const tryWith = (change: Partial<WireRequest>): Promise<ModelFailure | undefined> =>
    probe(endpoint, { ...short, ...change }, signal);
  const failsWith = async (change: Partial<WireRequest>): Promise<boolean> =>
    isSameFailure(error, await tryWith(change));
  // A server that fails at random must not cost the chat its context, so its answers have to repeat.
  const isCause = async (change: Partial<WireRequest>): Promise<boolean> => {
    for (let round = 0; round < (failure.kind === 'dropped' ? ROUNDS : 1); round++)
      if (!(await failsWith(change)) || (await tryWith({}))) return false;
    return true;
  };
  const leaveOut = (refused: Refused, what: string): Diagnosis => ({
    failure: { kind: 'unsupported', message: `The model server refuses ${what}.`, detail: failure.detail },
    refused,
  });

  const unchanged = await tryWith({});
  if (unchanged) {
    const budget = BudgetField.options.find((field) => field in request);
    const isRefusal = failure.kind === 'refused' && isSameFailure(error, unchanged);
    if (budget && isRefusal && !(await failsWith({ [budget]: undefined })))
      return leaveOut(
        { budget: true },
        'to end long thinking, as vLLM does with no --reasoning-parser, so Junior cuts it short itself',
      );
    const all = request.tools ?? [];
    const outside = all.filter((tool) => outsideTools.includes(tool.function.name));
    const own = all.filter((tool) => !outside.includes(tool));
    if (!isRefusal || outside.length === 0 || (await tryWith({ tools: own.length > 0 ? own : undefined })))
      return { failure };
    // Each schema is refused in words of its own.
    const isRefused = async (tools: Tools): Promise<boolean> =>
      (await tryWith({ tools, messages: exchange('Go on.') }))?.failure.kind === 'refused';
    const tools = await culprits(outside, isRefused);
    const what = `the schema of ${tools.join(', ')}, so this chat goes on without ${tools.length > 1 ? 'them' : 'it'}`;
    return tools.length > 0 ? leaveOut({ tools }, what) : { failure };
  }

  const images = request.messages.flatMap(({ content }) =>
    Array.isArray(content) ? content.filter(({ type }) => type === 'image_url') : [],
  );
  if (
    images.length > 0 &&
    (await isCause({ messages: [...system, ...exchange([...images, { type: 'text', text: 'Go on.' }])] }))
  )
    return leaveOut({ images: true }, 'images, so the model cannot see them. It is told only that there was one');

  const hasReasoning = request.messages.some((message) => message.role === 'assistant' && message.reasoning);
  if (hasReasoning && (await isCause({ messages: [...system, ...exchange('Go on.', 'A greeting.')] })))
    return leaveOut({ reasoning: true }, 'earlier reasoning, so it is left out');

  const { max_tokens } = request;
  if (await isCause({ max_tokens })) {
    for (let most = max_tokens >> 1; most >= LEAST_OUTPUT; most >>= 1) {
      if (await tryWith({ max_tokens: most })) continue;
      const what = `replies of ${countOf(max_tokens)} tokens, so they are held to ${countOf(most)}`;
      return leaveOut({ outputOver: most }, what);
    }
    return { failure };
  }

  // A proxy's limit may be in bytes.
  const bytes = Buffer.byteLength(JSON.stringify(request.messages));
  const filler = FILLER.repeat(Math.max(tokens * FILLER_MARGIN, bytes / FILLER.length));
  const isTooLong = await isCause({ messages: [...system, ...exchange(filler)], max_tokens });
  return { failure: isTooLong ? { ...failure, kind: 'overflow', message: OVERFLOW } : failure };
}

function exchange(last: string | WirePart[], reasoning?: string): WireMessage[] {
  return [
    { role: 'user', content: 'Hello.' },
    { role: 'assistant', content: 'Hello.', ...(reasoning && { reasoning, reasoning_content: reasoning }) },
    { role: 'user', content: last },
  ];
}

/** The names of the tools that fail alone, found by halving. */
async function culprits(tools: Tools, fails: (tools: Tools) => Promise<boolean>): Promise<string[]> {
  if (!(await fails(tools))) return [];
  if (tools.length === 1) return tools.map((tool) => tool.function.name);
  const half = tools.length >> 1;
  return [...(await culprits(tools.slice(0, half), fails)), ...(await culprits(tools.slice(half), fails))];
}

/** Undefined when the server takes the request, which is ended at its first token. */
async function probe(endpoint: Endpoint, request: WireRequest, stop: AbortSignal): Promise<ModelFailure | undefined> {
  const begun = new AbortController();
  const signal = AbortSignal.any([stop, begun.signal]);
  try {
    await streamReply(endpoint, request, { signal, limits: PROBE_LIMITS, onProgress: () => begun.abort() });
  } catch (error) {
    stop.throwIfAborted();
    if (error instanceof ModelFailure) return error.failure.kind === 'silent' ? undefined : error;
    if (!begun.signal.aborted) throw error;
  }
  return undefined;
}
