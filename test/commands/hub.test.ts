import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { Problem } from '../../src/protocol/problem.ts';
import { type CallContext, CUT_MARK, type JsonObject, type ToolResult } from '../../src/protocol/tools.ts';
import { openHub } from '../../src/tools/hub/hub.ts';
import { capOutput, createToolServer, defineTool, PLAIN_CONTEXT, type Running } from '../../src/tools/server.ts';
import { storage } from '../support/storage.ts';

const intent = { kind: 'read' as const, paths: [] };
const callOf = (args: JsonObject = { path: 'a' }, name = 'look_up') => ({ id: '1', name, args });

async function hubWith(apply: (running: Running) => ToolResult | Promise<ToolResult>) {
  const { blobs } = storage();
  const tool = defineTool({
    name: 'look_up',
    description: 'Looks.',
    readOnly: true,
    args: z.object({ path: z.string(), limit: z.number().optional(), what: z.enum(['a', 'b']).optional() }),
    prepare({ path }) {
      if (path === 'gone') throw new Problem('It is gone.');
      return { intent, apply };
    },
  });
  const hub = await openHub({ own: [createToolServer('own', [tool])], folder: null, callsPerServer: 2, blobs });
  onTestFinished(hub.close);
  const call = (context: Partial<CallContext> = {}, running = {}) =>
    hub.call(callOf(), intent, { ...PLAIN_CONTEXT, ...context }, running);
  return { hub, call, blobs };
}

test('preparing changes nothing, and calling gives the whole result', async () => {
  let runs = 0;
  const { hub, call } = await hubWith(() => ({ text: `run ${++runs}`, seen: { a: 'hash' } }));
  expect(await hub.prepare(callOf(), PLAIN_CONTEXT)).toEqual({ intent });
  expect(await hub.prepare(callOf({ path: 'gone' }), PLAIN_CONTEXT)).toEqual({
    result: { text: 'It is gone.', failed: true },
  });
  expect(await call()).toEqual({ text: 'run 1', seen: { a: 'hash' } });
});

test('a bad call gets its exact fix and does not run', async () => {
  const { hub } = await hubWith(() => ({ text: 'ran' }));
  expect(hub.check(callOf())).toBeUndefined();
  expect(hub.check(callOf({}, 'lookup'))).toBe(
    'There is no tool named lookup. Did you mean look_up? The tools are: look_up.',
  );
  const bad = callOf({ file_path: 'a', limit: '3' });
  const fix =
    'look_up was not run: `path` is missing (you wrote `file_path`); `limit` must be of type number, not string. ' +
    'Call it again as look_up(path: string, limit?: number, what?: string).';
  expect(await hub.call(bad, intent, PLAIN_CONTEXT, {})).toEqual({ text: fix, failed: true });
  expect(hub.check(callOf({ path: 'a', what: 'c' }))).toContain('`what` must be one of ["a","b"]');
});

test('arguments past the limits are refused', async () => {
  const { hub } = await hubWith(() => ({ text: 'ran' }));
  const deep = JSON.parse(`${'['.repeat(100_000)}${']'.repeat(100_000)}`);
  expect(hub.check(callOf({ path: 'a', deep }))).toContain('deeper than 32 levels');
  expect(hub.check(callOf({ path: 'a'.repeat(9_000_000) }))).toContain('over 8000000 characters');
});

test('silence past the limit is a failed result, and cancels the tool', async () => {
  let signal: AbortSignal | undefined;
  const { call } = await hubWith((running) => {
    signal = running.signal;
    running.report('half way');
    return new Promise(() => {});
  });
  expect(await call({ seconds: 0.1 })).toEqual({ text: expect.stringMatching(/^half way\n.*0\.1 s/), failed: true });
  await expect.poll(() => signal?.aborted).toBe(true);
});

test('progress starts the limit anew', async () => {
  const { call } = await hubWith(async ({ report }) => {
    for (let step = 0; step < 60; step++) await sleep(25).then(() => report('.'));
    return { text: 'done' };
  });
  let shown = '';
  expect(await call({ seconds: 1 }, { onOutput: (text: string) => (shown += text) })).toEqual({ text: 'done' });
  expect(shown).toMatch(/^\.{59,60}$/);
});

test('a stop reaches the tool', async () => {
  const stop = new AbortController();
  let signal: AbortSignal | undefined;
  const { call } = await hubWith((running) => {
    signal = running.signal;
    stop.abort();
    return new Promise(() => {});
  });
  expect(await call({}, { signal: stop.signal })).toEqual({ text: expect.stringContaining('stopped'), failed: true });
  await expect.poll(() => signal?.aborted).toBe(true);
});

test('a server gets only so many calls at once', async () => {
  const seen = { now: 0, most: 0 };
  const { call } = await hubWith(async () => {
    seen.most = Math.max(seen.most, ++seen.now);
    await sleep(10);
    return { text: String(seen.now--) };
  });
  await Promise.all(Array.from({ length: 8 }, () => call()));
  expect(seen.most).toBe(2);
});

test('long output is cut with a mark, and kept whole for the window', async () => {
  const whole = Array.from({ length: 5_000 }, (_, line) => `line ${line}`).join('\n');
  const { call, blobs } = await hubWith(() => ({ text: whole }));
  const { text, full } = await call({ outputBytes: 500 });
  expect(text).toMatch(
    /^line 0\n[\s\S]*\nline \d+\n\[junior: cut \d+ characters\. To see the rest.*\nline \d+\n[\s\S]*line 4999$/,
  );
  expect(String(blobs.get(full ?? ''))).toBe(whole);
});

test('capped text fits its limit and splits no character', async () => {
  const unit = fc.constantFrom('a', '\n', '😀', 'я');
  const property = fc.property(
    fc.string({ unit, maxLength: 400, size: 'max' }),
    fc.integer({ min: 50, max: 300 }),
    (whole, limit) => {
      const { text } = capOutput(whole, limit, 'More.');
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(limit);
      expect(text).toBe(text.toWellFormed().replaceAll('\ufffd', ''));
      expect(text).toContain(Buffer.byteLength(whole) > limit ? CUT_MARK : whole);
    },
  );
  await fc.assert(property, { seed: 1 });
});
