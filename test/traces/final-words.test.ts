import { execFile } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { WireRequest } from '../../src/protocol/model.ts';
import { applyDifference, differenceOf } from '../../src/store/requests.ts';
import { openRelease1 } from '../fixtures/release-1/open.ts';
import { put, read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { expectOnlyGrowth } from '../support/requests.ts';

const ROOT = join(import.meta.dirname, '../..');

/** The command line of a later Junior: a copy of the source with another estimator, other prompts and other rules. */
function laterJunior() {
  const root = scratch();
  for (const name of ['src', 'resources', 'package.json'])
    cpSync(join(ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'), 'junction');
  for (const [file, from, to] of [
    ['protocol/sizes.ts', '/ 3.4', '/ 2.9'],
    ['agent/prompts.ts', 'return template', "return (template + ' Please.')"],
    ['agent/messages.ts', 'FRAME_TOKENS = 12', 'FRAME_TOKENS = 5'],
    ['agent/render.ts', 'include_usage: true', 'include_usage: true, later: true'],
    ['agent/offer.ts', 'message: !mustCall(state)', 'message: true'],
  ] as const) {
    const text = read(root, `src/${file}`);
    expect(text).toContain(from);
    put(root, { [`src/${file}`]: text.replace(from, to) });
  }
  return (home: string, ...args: string[]) =>
    promisify(execFile)(process.execPath, [join(root, 'src/cli/main.ts'), ...args], {
      env: { ...process.env, JUNIOR_HOME: home, HOME: scratch() },
    });
}

test('another estimator, other prompts and other rules break no replay, and reword no history', async () => {
  const later = laterJunior();
  const write = call('write_file', { path: 'a', content: 'a' });
  const script = [call('plan', { steps: ['Write a'] }), write, say('Made.'), say('Done.')];
  const model = await scriptedModel(script, { model: 'SmolLM2', context: 8_192 });
  const junior = openJunior(model);
  const chat = junior.chat(scratch());
  await chat.send('Write a');
  await chat.approve();
  await junior.close();
  expect((await later(junior.home, 'replay', chat.id)).stdout).toContain('3 of 3');

  await later(junior.home, 'resume', chat.id, '--yes', '--base-url', model.baseUrl);
  const [before, after] = model.requests.slice(-2).map(({ body }) => body);
  expect([after.stream_options, after.messages.at(-1)?.content]).toEqual([
    { include_usage: true, later: true },
    expect.stringMatching(/Please\.$/),
  ]);
  // What `result` puts around a constrained call's answer is worded for each request; every stored word stays.
  const stored = ({ messages }: WireRequest) => JSON.stringify(messages.slice(0, 6)).replaceAll(/ Please\.(?=")/g, '');
  expect(stored(after)).toBe(stored(before));
  expect((await later(junior.home, 'replay', chat.id)).stdout).toContain('4 of 4');

  const { home, chats } = openRelease1();
  for (const { id, requests } of [chats.planned, chats.constrained])
    expect((await later(home, 'replay', id)).stdout).toContain(`${requests.length} of ${requests.length}`);
});

test('a request stores only what it adds, also after an approval and a restart', async () => {
  const model = await scriptedModel([call('plan', { steps: ['Look'] }), say('Seen.'), say('Done.')]);
  const first = openJunior(model);
  const { id, send } = first.chat(scratch());
  await send('Go');
  await first.close();
  const chat = openJunior(model, { home: first.home }).reopen(id);
  await chat.approveAll();
  const stored = chat.events('model.requested').map(({ difference }) => difference);
  expect(stored.map((it) => [it?.keep, it?.add.length, 'tools' in (it?.fields ?? {})])).toEqual([
    [0, 2, true],
    [2, 2, false],
    [4, 2, false],
  ]);
  expectOnlyGrowth(model);
});

test('any run of requests comes back from its differences, byte for byte', async () => {
  const fields = fc.dictionary(fc.constantFrom('a', 'b', 'tools', '7'), fc.jsonValue({ maxDepth: 1 }), { maxKeys: 2 });
  const messages = fc.array(fc.record({ role: fc.constant('user'), content: fc.constantFrom('x', 'y') }), {
    maxLength: 3,
  });
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fields, messages, fields, fc.boolean())), async (steps) => {
      let [sent, rebuilt]: (WireRequest | undefined)[] = [];
      for (const [before, added, after, extending] of steps) {
        const request = {
          ...before,
          messages: [...((extending && sent?.messages) || []), ...added],
          ...after,
        } as WireRequest;
        rebuilt = applyDifference(rebuilt, JSON.parse(JSON.stringify(differenceOf(sent, request))));
        expect(JSON.stringify(rebuilt)).toBe(JSON.stringify(request));
        sent = request;
      }
    }),
    { seed: 1 },
  );
});
