import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { type Streaming, streamReply } from '../../src/model/client.ts';
import { ModelFailure } from '../../src/model/failure.ts';
import type { Endpoint, WireRequest } from '../../src/protocol/model.ts';
import {
  call,
  drop,
  endless,
  hang,
  type ScriptedReply,
  say,
  scriptedModel,
  think,
  together,
} from '../support/model.ts';

const REQUEST: WireRequest = {
  model: 'scripted',
  messages: [{ role: 'user', content: 'Привет' }],
  max_tokens: 100,
  stream: true,
  stream_options: { include_usage: true },
};
const LIMITS = { prefillSeconds: 60, idleSeconds: 60, thinkingTokens: 500 };

function ask(endpoint: Endpoint, streaming: Partial<Streaming> = {}, request = REQUEST) {
  return streamReply(endpoint, request, { signal: new AbortController().signal, limits: LIMITS, ...streaming });
}

async function failureOf(asking: Promise<unknown>) {
  const error = await asking.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ModelFailure);
  return (error as ModelFailure).failure;
}

const YES = JSON.stringify({ choices: [{ delta: { content: 'Да' } }] });
const WHOLE = JSON.stringify({ choices: [{ message: { content: 'Да' } }] }, null, 2);

async function serving(type: string, body: string) {
  const server = createServer((_, response) => response.setHeader('content-type', type).end(body));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}

test.each([
  ['a stream with no finish reason', 'text/event-stream', `data: ${YES}\n\ndata: [DONE]\n\n`],
  ['a stream labelled as JSON', 'application/json', `data:${YES}\r\n\r\ndata:[DONE]`],
  ['a stream with no blank lines', 'text/event-stream', `data: ${YES}\ndata: [DONE]\n`],
  ['a stream with comments and empty events', 'text/event-stream', `: hi\n\ndata:\n\ndata: ${YES}\n\ndata: [DONE]\n\n`],
  ['an event of several lines', 'text/event-stream', `${WHOLE.replace(/^/gm, 'data: ')}\n\ndata: [DONE]\n\n`],
  ['one object with no finish reason', 'application/json', WHOLE],
  ['one object labelled as text', 'text/plain', WHOLE],
])('%s is read as a whole reply', async (_, type, body) => {
  expect(await ask(await serving(type, body))).toMatchObject({ content: 'Да', finish: 'stop' });
});

test.each([
  ['half an object', WHOLE.slice(0, 40)],
  ['an event that is not JSON', `data: ${YES}\n\ndata: {"cho\n\ndata: [DONE]\n\n`],
  ['an error before the end mark', `data: ${YES}\n\nerror: {"message":"dead"}\n\ndata: [DONE]\n\n`],
])('%s is a dropped reply', async (_, body) => {
  expect((await failureOf(ask(await serving('text/event-stream', body)))).kind).toBe('dropped');
});

test('a reply arrives with its reasoning, calls, counts and progress', async () => {
  const calls = together(call('read_file', { path: 'я' }), call('list_files'));
  const server = await scriptedModel([
    { ...think('Hm.', calls), text: 'Да 😀', pieceSize: 1, usage: { prompt: 9, cached: 4, output: 7 } },
  ]);
  const onProgress = vi.fn();
  expect(await ask(server, { onProgress })).toEqual({
    content: 'Да 😀',
    reasoning: 'Hm.',
    calls: [
      { id: 'call-1-0', name: 'read_file', arguments: '{"path":"я"}' },
      { id: 'call-1-1', name: 'list_files', arguments: '{}' },
    ],
    finish: 'tool_calls',
    usage: { prompt: 9, cached: 4, output: 7 },
    timing: { firstTokenMs: expect.any(Number), totalMs: expect.any(Number) },
  });
  expect(server.requests.map(({ body }) => body)).toEqual([REQUEST]);
  expect(onProgress).toHaveBeenNthCalledWith(1, { content: '', reasoning: 'H', calls: [] });
  expect(onProgress).toHaveBeenLastCalledWith({
    content: 'Да 😀',
    reasoning: 'Hm.',
    calls: ['read_file', 'list_files'].map((name) => expect.objectContaining({ name })),
  });
});

test('connections are reused, and a restart of the server goes unnoticed', async () => {
  const server = await scriptedModel(() => say('Yes.'));
  for (let round = 0; round < 10; round++) await ask(server);
  expect(server.connections()).toBeLessThanOrEqual(2);
  await server.close();
  await server.restart();
  expect((await ask(server)).content).toBe('Yes.');
});

test('a server that answers in one piece is understood', async () => {
  const body = { choices: [{ message: { content: 'Yes.', reasoning_content: 'Hm.' }, finish_reason: 'stop' }] };
  const server = await scriptedModel([{ error: { status: 200, body } }]);
  expect(await ask(server)).toMatchObject({ content: 'Yes.', reasoning: 'Hm.', finish: 'stop' });
});

test("only the endpoint's own key is sent, whatever OPENAI_ variables say", async () => {
  const [server, other] = [await scriptedModel(() => say('Yes.')), await scriptedModel()];
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) vi.stubEnv(`OPENAI_${name}`, 'private');
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Team: private');
  vi.stubEnv('OPENAI_BASE_URL', other.baseUrl);
  await ask(server);
  await ask({ ...server, apiKey: ' key\n' });
  await ask({ baseUrl: server.baseUrl.replace('//', '//ann:p%40ss@') });
  const headers = server.requests.map((request) => request.headers);
  expect(headers.map(({ authorization }) => authorization)).toEqual([
    undefined,
    'Bearer key',
    `Basic ${btoa('ann:p@ss')}`,
  ]);
  expect(JSON.stringify(headers)).not.toContain('private');
  expect(other.visits).toEqual([]);
});

test('a redirect is reported and not followed', async () => {
  const other = await scriptedModel();
  const location = `${other.baseUrl}/chat/completions`;
  const server = await scriptedModel([{ error: { status: 307, body: '', headers: { location } } }]);
  expect(await failureOf(ask(server))).toMatchObject({ kind: 'refused', message: expect.stringContaining(location) });
  expect(other.visits).toEqual([]);
});

test('a server that is down is named by its URL, without the password', async () => {
  const server = await scriptedModel();
  await server.close();
  const failure = await failureOf(ask({ baseUrl: server.baseUrl.replace('//', '//ann:secret@') }));
  expect(failure).toMatchObject({
    kind: 'unreachable',
    message: expect.stringContaining(`${server.baseUrl}: nothing is listening`),
  });
});

test('a wrong model name lists the served ones', async () => {
  const failure = await failureOf(ask(await scriptedModel([], { model: 'kiln-7b' })));
  expect(failure).toMatchObject({ kind: 'wrong-model', message: expect.stringMatching(/"scripted".*kiln-7b/) });
});

const nested = (message: string, more = {}) => ({ error: { message, ...more } });

test.each([
  [400, nested("This model's maximum context length is 8192 tokens. However, you requested 99"), 'overflow', 8192],
  [400, { object: 'error', message: "The model's context length is only 4096 tokens" }, 'overflow', 4096],
  [400, nested('max_tokens=9000 cannot be greater than max_model_len=max_total_tokens=2048.'), 'overflow', 2048],
  [400, nested('request exceeds the available context size', { n_prompt_tokens: 9000, n_ctx: 1024 }), 'overflow', 1024],
  [
    400,
    { error: 'Trying to keep the first 9000 tokens. The model is loaded with context length of only 512 tokens' },
    'overflow',
    512,
  ],
  [400, nested('prompt is longer than the context length'), 'overflow'],
  [400, nested('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'), 'no-tools'],
  [500, nested('tools param requires --jinja flag'), 'no-tools'],
  [400, nested('gemma does not support tools'), 'no-tools'],
  [401, { error: 'Unauthorized' }, 'unauthorized'],
  [503, nested('Loading model'), 'loading'],
  [502, '<html>Bad gateway</html>', 'dropped'],
  [500, nested('Failed to parse tool call arguments as JSON'), 'refused'],
  [400, nested('System message must be at the beginning'), 'refused'],
  [404, '404 page not found', 'refused'],
  [200, '<html>Welcome</html>', 'refused'],
])('HTTP %i %j is %s, and is sent once', async (status, body, kind, context = undefined) => {
  const server = await scriptedModel([{ error: { status, body } }]);
  const failure = await failureOf(ask(server));
  expect([failure.kind, failure.context]).toEqual([kind, context]);
  expect(server.requests).toHaveLength(1);
});

test.each<[string, ScriptedReply, string]>([
  ['a broken connection', drop(call('write_file', '{"path":')), 'dropped'],
  ['a clean end with no finish reason', { text: 'It is', finish: null }, 'dropped'],
  ['an engine that dies', { ending: { error: { message: 'EngineCore encountered an issue' } } }, 'dropped'],
  ['an overflow inside the stream', { ending: { error: 'Context size has been exceeded' } }, 'overflow'],
])('%s fails the reply', async (_, reply, kind) => {
  expect((await failureOf(ask(await scriptedModel([reply])))).kind).toBe(kind);
});

test('a long prefill is not silence', async () => {
  const server = await scriptedModel([{ ...say('Yes.'), wait: 1_200, prefill: 1_200 }]);
  expect((await ask(server, { limits: { ...LIMITS, idleSeconds: 1 } })).content).toBe('Yes.');
});

test('silence before and during a reply each have their limit', async () => {
  const server = await scriptedModel([hang(say('It')), hang()]);
  const during = await failureOf(ask(server, { limits: { ...LIMITS, idleSeconds: 0.05 } }));
  const before = await failureOf(ask(server, { limits: { ...LIMITS, prefillSeconds: 0.2 } }));
  expect(during).toMatchObject({ kind: 'silent', message: expect.stringContaining('middle of a reply') });
  expect(before).toMatchObject({ kind: 'silent', message: expect.stringContaining('did not begin') });
});

test.each([{ wait: new Promise(() => {}) }, hang(say('It'))])(
  'stopping ends the request at the server',
  async (reply) => {
    const server = await scriptedModel([reply]);
    const stop = new AbortController();
    const asking = ask(server, { signal: stop.signal }).catch((reason) => reason);
    await expect.poll(() => server.requests.length).toBe(1);
    stop.abort('stopped');
    expect(await asking).toBe('stopped');
    await expect.poll(() => server.requests[0].aborted).toBe(true);
  },
);

test.each<[string, ScriptedReply, string]>([
  ['thinking', endless({ reasoning_content: 'Let me think again. ' }), 'thinking-limit'],
  ['thinking in the content', endless({ content: 'Hm, again. ' }, say('<think>')), 'thinking-limit'],
  ['whitespace', endless({ content: '\n' }), 'runaway'],
  [
    'whitespace in a call',
    endless({ tool_calls: [{ index: 0, function: { arguments: ' ' } }] }, call('state', '{')),
    'runaway',
  ],
  ['repetition', endless({ content: 'I will do it now. ' }), 'runaway'],
])('endless %s is cut short', async (_, reply, finish) => {
  const server = await scriptedModel([reply]);
  expect((await ask(server)).finish).toBe(finish);
  await expect.poll(() => server.requests[0].aborted).toBe(true);
});
