/** One attempt at one streamed reply. Whether to try again is the caller's decision. */
import { OpenAI } from 'openai/client';
import { APIConnectionError, APIError } from 'openai/core/error';
import { BudgetField, type Endpoint, type RawReply, type WireRequest } from '../protocol/model.ts';
import { messageOf } from '../protocol/problem.ts';
import type { Limits } from '../protocol/settings.ts';
import { tryJson } from '../protocol/tools.ts';
import { asResponse, send } from '../system/http.ts';
import { apiRoots, authorization } from './address.ts';
import { chunksIn } from './chunks.ts';
import { listModels } from './describe.ts';
import { ModelFailure, refusalFailure, unreachableFailure, wrongModelFailure } from './failure.ts';
import { createStreamReader, type SoFar } from './stream.ts';

export type Streaming = {
  signal: AbortSignal;
  limits: Pick<Limits, 'prefillSeconds' | 'idleSeconds' | 'thinkingTokens'>;
  onProgress?(soFar: SoFar): void;
  /** True ends the reply. */
  isAhead?(soFar: SoFar): boolean;
};

/** A server counts exactly and Junior only estimates, so Junior's own cut must come well after the server's. */
const BUDGET_MARGIN = 1.5;

class Client extends OpenAI {
  constructor(baseURL: string, credentials: string | undefined) {
    super({
      baseURL,
      apiKey: 'unused',
      maxRetries: 0,
      timeout: 2 ** 31 - 1,
      logLevel: 'off',
      // The SDK's headers are dropped: they carry whatever OPENAI_* variables the user set for other programs.
      fetch: async (url, init) => {
        const sending = { authorization: credentials, body: String(init?.body), signal: init?.signal ?? undefined };
        return asResponse(await send(String(url), sending));
      },
    });
  }

  /** Keeps the whole body, since not every server puts its words under `error`. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, body ?? { message: text }, text, headers);
  }
}

let latest: { key: string; client: Client } | undefined;

function clientFor(url: string, credentials: string | undefined): Client {
  const key = `${url} ${credentials}`;
  if (latest?.key !== key) latest = { key, client: new Client(url, credentials) };
  return latest.client;
}

/** Throws a `ModelFailure`, or the signal's reason once it is aborted. */
export async function streamReply(endpoint: Endpoint, request: WireRequest, streaming: Streaming): Promise<RawReply> {
  const { signal, limits, onProgress, isAhead } = streaming;
  signal.throwIfAborted();
  const [url] = apiRoots(endpoint.baseUrl);
  const client = clientFor(url, authorization(endpoint));
  const isBudgeted = BudgetField.options.some((field) => field in request);
  const thinkingTokens = limits.thinkingTokens * (isBudgeted ? BUDGET_MARGIN : 1);
  const reader = createStreamReader(request.tools?.map((tool) => tool.function.name) ?? [], thinkingTokens);
  const silence = new AbortController();
  const startedAt = performance.now();
  let firstTokenMs: number | undefined;
  let watchdog = setTimeout(() => silence.abort(), limits.prefillSeconds * 1_000);
  let error: unknown;

  try {
    const options = { body: request, stream: true, signal: AbortSignal.any([signal, silence.signal]) };
    for await (const chunk of chunksIn(await client.post('/chat/completions', options).asResponse())) {
      if (!reader.add(chunk)) continue;
      if (firstTokenMs === undefined) {
        firstTokenMs = performance.now() - startedAt;
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silence.abort(), limits.idleSeconds * 1_000);
      }
      watchdog.refresh();
      const soFar = reader.soFar();
      onProgress?.(soFar);
      if (isAhead?.(soFar)) reader.cutShort();
      if (reader.gaveUp()) break;
    }
  } catch (thrown) {
    error = thrown;
  } finally {
    clearTimeout(watchdog);
    if (reader.gaveUp()) silence.abort();
  }

  signal.throwIfAborted();
  const totalMs = Math.round(performance.now() - startedAt);
  // Once the finish reason has come, a broken connection loses only the token counts.
  const reply = error instanceof APIError ? undefined : reader.reply();
  const timing = { firstTokenMs: Math.round(firstTokenMs ?? totalMs), totalMs };
  if (reply) return underSchema({ ...reply, timing }, request);
  if (silence.signal.aborted) throw silentFailure(url, limits, firstTokenMs !== undefined);
  const failure = failureOf(url, error, authorization(endpoint) !== undefined);
  if (failure.failure.kind !== 'wrong-model') throw failure;
  const served = await listModels(endpoint, signal).catch((): string[] => []);
  signal.throwIfAborted();
  throw served.length > 0 && !served.includes(request.model) ? wrongModelFailure(url, request.model, served) : failure;
}

/** A schema can leave the model no way to close its thinking, and LM Studio then reports the whole reply as that. */
function underSchema(reply: RawReply, request: WireRequest): RawReply {
  const { content, reasoning, calls } = reply;
  const isMisplaced =
    request.response_format && calls.length === 0 && !content.trim() && tryJson(reasoning) instanceof Object;
  return isMisplaced ? { ...reply, content: reasoning, reasoning: '' } : reply;
}

function failureOf(url: string, error: unknown, keyed: boolean): ModelFailure {
  if (error instanceof APIConnectionError) return unreachableFailure(url, error.cause ?? error);
  if (error instanceof APIError) {
    const [location, retryAfter] = [error.headers?.get('location'), error.headers?.get('retry-after')];
    return refusalFailure({ url, keyed, status: error.status, body: error.error, location, retryAfter });
  }
  return new ModelFailure({
    kind: 'dropped',
    message: `The model server at ${url} broke off its reply. Its log may say why.`,
    detail: error === undefined ? 'The stream ended with no finish reason.' : messageOf(error),
  });
}

function silentFailure(url: string, limits: Streaming['limits'], begun: boolean): ModelFailure {
  const what = begun
    ? `went silent for ${limits.idleSeconds} s in the middle of a reply`
    : `did not begin its reply within ${limits.prefillSeconds} s`;
  return new ModelFailure({
    kind: 'silent',
    message: `The model server at ${url} ${what}. Restart it, or raise the limit in Settings if it is only slow.`,
  });
}
