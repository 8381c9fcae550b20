/**
 * Reads a reply's body by what it holds, whatever its content type says: server-sent events, or one JSON object.
 * The SDK's reader hides `[DONE]`, which is all that tells a server with no finish reasons from a broken stream.
 */

import { APIError } from 'openai/core/error';
import { tryJson } from '../protocol/tools.ts';
import type { Chunk } from './stream.ts';

type Parsed = (Chunk & { error?: object }) | null | undefined;

const ENDED: Chunk = { ended: true };
const FIELD = /^(data|error|event|id|retry|):\s*/;

export async function* chunksIn(response: Response): AsyncGenerator<Chunk> {
  let whole = '';
  let event = '';
  let data = '';
  for await (const line of linesIn(response)) {
    const field = whole === '' ? FIELD.exec(line) : null;
    const value = line.slice(field?.[0].length).trim();
    if (!field && value !== '') whole += line;
    else if (!field && data !== '') throw new Error(`An event is not JSON: ${data.slice(0, 200)}`);
    else if (field?.[1] === 'event') event = value;
    else if (field?.[1] === 'data' || field?.[1] === 'error') {
      if (value === '[DONE]') return yield ENDED;
      data += value;
      const chunk = tryJson(data) as Parsed;
      if (chunk === undefined) continue;
      if (chunk?.error || event === 'error' || field[1] === 'error') throw refusal(undefined, chunk?.error ?? chunk);
      [event, data] = ['', ''];
      yield chunk ?? {};
    }
  }
  if (whole === '') return;
  const body = tryJson(whole) as Parsed;
  if (body === undefined && whole.trimStart().startsWith('{')) throw new Error('The reply is not complete JSON.');
  if (!body?.choices) throw refusal(body?.error ? undefined : response.status, body);
  yield* [body, ENDED];
}

async function* linesIn({ body }: Response): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const bytes of body ?? []) {
    const lines = decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
  }
  if (rest !== '') yield rest;
}

function refusal(status: number | undefined, body: object | null | undefined): APIError {
  return new APIError(status, body ?? undefined, undefined, undefined);
}
