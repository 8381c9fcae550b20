/** Whole tasks behind a front that refuses as real servers and proxies do. */
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { STOPPED } from '../../src/engine/halt.ts';
import { retryAfterMs } from '../../src/model/waiting.ts';
import type { WireRequest } from '../../src/protocol/model.ts';
import { replay } from '../../src/traces/replay.ts';
import { entry, listOf, ODD } from '../commands/servers.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type ScriptedReply, say, scriptedModel, think } from '../support/model.ts';

type Answer = [status: number, body: string | object, headers?: Record<string, string>];
/** `request` is absent for a GET. No answer lets the request through. */
type Refuse = (request: WireRequest | undefined) => Answer | false | undefined;

const error = (message: string) => ({ error: { message } });
const tokensOf = (request?: WireRequest) => JSON.stringify(request ?? '').length >> 2;
const hasReasoning = (request?: WireRequest) => /"reasoning(_content)?":/.test(JSON.stringify(request?.messages));
const BEDS = Object.fromEntries(
  Array.from({ length: 8 }, (_, bed) => [
    `bed${bed}.txt`,
    Array.from({ length: 120 }, (_, row) => `bed ${bed} row ${row} holds ${row * 7919 + bed} seedlings\n`).join(''),
  ]),
);
const readBeds = () => Object.keys(BEDS).map((path) => call('read_file', { path }));

async function behind(refuse: Refuse, replies: ScriptedReply[], limits = {}) {
  const model = await scriptedModel((request) => (request.tools ? replies.shift() : say('Notes.')));
  const refused: number[] = [];
  const front = createServer(async (request, response) => {
    const raw = Buffer.concat(await request.toArray());
    const answer = refuse(raw.length > 0 ? JSON.parse(String(raw)) : undefined);
    if (answer) {
      refused.push(Date.now());
      const [status, body, headers] = answer;
      return response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
    }
    forward(new URL(request.url ?? '', model.baseUrl), { method: request.method }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 500, reply.headers)),
    )
      .on('error', () => response.destroy())
      .end(raw);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(front.address() as AddressInfo).port}/v1`;
  const junior = openJunior({ baseUrl }, { settings: { limits } });
  const shown: string[] = [];
  junior.subscribe((notice) => {
    if (notice.notice === 'activity') shown.push(`${notice.activity?.doing}: ${notice.activity?.label}`);
  });
  const chat = junior.chat(scratch(BEDS));
  const failures = () => chat.events('model.failed').map(({ failure }) => failure.kind);
  return { model, junior, chat, refused, shown, failures };
}

describe('an overflow', () => {
  test.each<[string, (size: number) => Answer]>([
    ['Ollama', (size) => [400, error(`prompt too long; exceeded max context length by ${size - 7_000} tokens`)]],
    ['a gateway', (size) => [400, error(`Input length ${size} exceeds the maximum allowed input length of 7000`)]],
    ['another language', (size) => [422, { detail: `请求 req-${size}a 超出限制` }]],
    ['no words', () => [400, '']],
    ['a server error', () => [500, error('Internal Server Error')]],
    ['an empty stream', () => [200, 'data: [DONE]\n\n']],
  ])('leads to compaction, as told by %s', async (_, answer) => {
    const replies = [...readBeds(), say('Done.')];
    const { chat } = await behind((request) => tokensOf(request) > 7_000 && answer(tokensOf(request)), replies);
    expect([(await chat.work('Read every bed')).status, replies]).toEqual(['idle', []]);
    expect(chat.events('context.compacted')).not.toEqual([]);
    expect(replay(chat.all()).firstDifference).toBeUndefined();
  });

  const filtered: Refuse = (request) => JSON.stringify(request ?? '').includes('bed 5 row') && [400, error('Filtered')];
  const quoting = { detail: [{ type: 'odd', msg: 'Not allowed', input: 'maximum context length is 99' }] };
  test.each<[string, Refuse, string]>([
    ['a filter on the content', filtered, 'Filtered'],
    [
      'a filter close to a real limit',
      (request) => (tokensOf(request) > 11_000 ? [400, error('Over the limit')] : filtered(request)),
      'Filtered',
    ],
    ['a template’s objection', (request) => (request?.messages.length ?? 0) > 9 && [400, error('Roles')], 'Roles'],
    ['a refusal of everything', (request) => request && [400, error('Bad field')], 'Bad field'],
    ['an error that quotes the request', (request) => filtered(request) && [422, quoting], 'Not allowed'],
  ])('is not taken for %s', async (_, refuse, words) => {
    const { chat, failures } = await behind(refuse, [...readBeds(), say('Done.')]);
    const { pause } = await chat.work('Read every bed');
    expect(pause).toMatchObject({ failure: 'refused', message: expect.stringContaining(words) });
    expect([failures(), chat.events('context.compacted')]).toEqual([['refused'], []]);
  });

  test('is not taken for a server that fails now and then', async () => {
    // Two requests fail, and then the probes pass and fail as they would in an overflow, but only once.
    const fails = [false, false, true, true, false, false, true];
    const { chat, failures } = await behind(
      (request) => request && fails.shift() && [500, error('Oops')],
      [...readBeds(), say('Done.')],
    );
    expect((await chat.work('Read every bed')).status).toBe('idle');
    expect([failures(), chat.events('context.compacted')]).toEqual([['dropped', 'dropped'], []]);
  });
});

describe('a refused part of a request', () => {
  test('a cap on replies is learned once, and costs no context', async () => {
    const { chat, model, failures } = await behind(
      (request) => (request?.max_tokens ?? 0) > 5_000 && [400, error('Invalid value, the range is [1, 5000]')],
      [...readBeds(), say('Done.'), say('Again.')],
    );
    await chat.work('Read every bed');
    expect((await chat.work('And now?')).status).toBe('idle');
    expect([failures(), chat.events('context.compacted')]).toEqual([['unsupported'], []]);
    expect(model.requests.at(-1)?.body.max_tokens).toBe(4_096);
  });

  test('a model that is known to take no reasoning is sent none of the last model’s', async () => {
    const { chat, model, failures } = await behind(() => undefined, [think('Be brief.', say('Hi.')), say('Bye.')]);
    await chat.work('Greet me');
    model.settings.model = 'devstral-small';
    await chat.work('Now leave');
    expect(model.requests.map(({ body }) => [body.model, hasReasoning(body)]).at(-1)).toEqual([
      'devstral-small',
      false,
    ]);
    expect([failures(), replay(chat.all())]).toEqual([[], { requests: 2 }]);
  });

  test('any other model loses the reasoning at its first refusal, and the next model gets its own again', async () => {
    let strict = false;
    const thinks = (reply: ScriptedReply) => think('Hm.', reply);
    const look = (path: string) => thinks(call('read_file', { path }));
    const { chat, model, failures } = await behind(
      (request) => strict && hasReasoning(request) && [400, error("property 'reasoning_content' is unsupported")],
      [thinks(say('Hi.')), look('bed0.txt'), thinks(say('Bye.')), say('Yes.'), look('bed1.txt'), say('Done.')],
    );
    await chat.work('Greet me');
    [strict, model.settings.model] = [true, 'kiln-7b'];
    await chat.work('Now leave');
    expect([(await chat.work('Gone?')).status, failures()]).toEqual(['idle', ['unsupported']]);

    [strict, model.settings.model] = [false, 'scripted'];
    await chat.work('Read on');
    expect(hasReasoning(model.requests.at(-1)?.body)).toBe(true);
    expect(replay(chat.all())).toEqual({ requests: 7 });
  });

  test('an outside tool whose schema the server cannot compile is named, and the others stay', async () => {
    const { junior, chat, model } = await behind(
      (request) => {
        const odd = /maxLength|anyOf/.exec(
          JSON.stringify(request?.tools?.filter((tool) => tool.function.name.startsWith('mcp__')) ?? ''),
        );
        return odd !== null && [400, error(`No grammar for ${odd[0]}`)];
      },
      [call('mcp__shed__rakes'), say('Done.')],
    );
    await junior.outside.import(listOf({ shed: entry([ODD]) }));
    expect((await chat.work('Count the rakes')).status).toBe('idle');
    expect(chat.events('model.failed').map(({ failure }) => failure.message)).toEqual([
      expect.stringContaining('schema of mcp__shed__either, mcp__shed__bounded, so'),
    ]);
    const offered = model.requests.at(-1)?.body.tools?.map((tool) => tool.function.name);
    expect(offered).toEqual(expect.arrayContaining(['read_file', 'mcp__shed__rakes', 'mcp__shed__bare']));
    expect(replay(chat.all()).firstDifference).toBeUndefined();
  });
});

describe('waiting', () => {
  const LOADING: Answer = [503, { error: { code: 503, message: 'Loading model', type: 'unavailable_error' } }];

  test.each<[string, (request?: WireRequest) => boolean]>([
    ['every route', () => true],
    ['chat requests', (request) => request !== undefined],
  ])('a model that is loading, and says so on %s, is waited for in sight', async (_, refuses) => {
    const { chat, shown, failures } = await behind(
      (request) => refuses(request) && !shown.some((line) => line.startsWith('loading')) && LOADING,
      [say('Hi.')],
    );
    expect([(await chat.work('Hello')).status, failures()]).toEqual(['idle', []]);
    expect(shown).toContainEqual(expect.stringMatching(/^loading: .*Loading model/));
  });

  test('a model that never loads pauses the task, which can go on', async () => {
    let loading = true;
    const { chat } = await behind(() => loading && LOADING, [say('Hi.')], { prefillSeconds: 1 });
    expect((await chat.work('Hello')).pause).toMatchObject({ reason: 'model', failure: 'loading' });
    loading = false;
    expect((await chat.resume()).status).toBe('idle');
  });

  test.each<[number, string, (at: number) => string]>([
    [429, 'seconds', () => '2'],
    [503, 'a date', (at) => new Date(at + 3_000).toUTCString()],
  ])('after a %i with %s in Retry-After, nothing is asked early', async (status, _, header) => {
    const times: number[] = [];
    const { chat, shown } = await behind(
      (request) =>
        request && times.push(Date.now()) === 1 && [status, error('Slow down'), { 'retry-after': header(Date.now()) }],
      [say('Hi.')],
    );
    expect((await chat.work('Hello')).status).toBe('idle');
    expect(times[1] - times[0]).toBeGreaterThan(1_900);
    expect(shown).toContainEqual(expect.stringMatching(/^retrying: .*Slow down.*wait of \d s/));
  });

  test('a rate limit is no overflow, and a wait beyond the limit pauses at once', async () => {
    const { chat, refused } = await behind(
      (request) => request && [429, error('The prompt is too long for this minute'), { 'retry-after': '86400' }],
      [],
    );
    const { pause } = await chat.work('Hello');
    expect(pause).toMatchObject({ failure: 'busy', message: expect.stringContaining('86400 s') });
    expect(refused).toHaveLength(1);
  });

  test.each([true, false])('Stop ends the wait (already at the list of models: %s)', async (everywhere) => {
    const { junior, chat, shown } = await behind(
      (request) => (everywhere || request) && [429, error('Slow down'), { 'retry-after': '600' }],
      [],
    );
    const working = chat.work('Hello');
    await expect.poll(() => shown.join()).toContain('600 s');
    await junior.engine.runner.halt(chat.id, STOPPED);
    expect((await working).pause?.reason).toBe('stopped');
  });

  test.each([
    ['120', 120_000],
    ['0.5', 500],
    ['Sun, 06 Nov 1994 08:49:37 GMT', 37_000],
    ['Sunday, 06-Nov-94 08:49:37 GMT', 37_000],
    ['Sun Nov  6 08:49:37 1994', 37_000],
    ['Sun, 06 Nov 1994 08:00:00 GMT', 0],
    ['-1', undefined],
    ['soon 5', undefined],
    ['', undefined],
  ])('Retry-After: %s is %s ms', (header, ms) => {
    expect(retryAfterMs(header, Date.UTC(1994, 10, 6, 8, 49))).toBe(ms);
  });

  test('any Retry-After gives a time or nothing', async () => {
    const piece = fc.constantFrom('9', '999999999', '.', '-', ' ', 'Nov', '08:49:37', '1994', 'GMT', 'e');
    const isSound = async (pieces: string[]) => {
      const ms = retryAfterMs(pieces.join(''), 0) ?? 0;
      return Number.isFinite(ms) && ms >= 0;
    };
    await fc.assert(fc.asyncProperty(fc.array(piece), isSound), { seed: 1, numRuns: 500 });
  });
});
