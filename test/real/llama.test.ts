import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { streamReply } from '../../src/model/client.ts';
import type { Endpoint, WireRequest } from '../../src/protocol/model.ts';
import { Limits } from '../../src/protocol/settings.ts';
import { never } from '../serving/support/machine.ts';
import { git, repository } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { realLlama } from './support/llama.ts';

function ask(endpoint: Endpoint, content: string, more: Partial<WireRequest>) {
  const request: WireRequest = {
    model: 'any',
    messages: [{ role: 'user', content }],
    temperature: 0,
    max_tokens: 64,
    stream: true,
    stream_options: { include_usage: true },
    ...more,
  };
  return streamReply(endpoint, request, { signal: never, limits: Limits.parse({}) });
}

/** Asks for the function, approves whatever is proposed, and says what came of it. */
async function attempt(endpoint: Endpoint, seed: number) {
  const folder = repository();
  const settings = { limits: { callsPerTask: 16, outputTokens: 400 } };
  const junior = openJunior(endpoint, { endpoint: { ...endpoint, options: { seed } }, settings });
  const chat = junior.chat(folder);
  const planned = (await chat.send('Write a Python function is_even(n) in even.py and commit it')).waiting?.approval;
  const { status, pause } = await chat.approveAll();
  const run = ['-B', '-c', 'from even import is_even; print([bool(is_even(n)) for n in (0, 1, 2, 7, -4)])'];
  return {
    plan: planned?.kind === 'plan' ? planned.steps : undefined,
    replies: chat.events('model.replied').map(({ reply }) => (reply.calls.length > 0 ? reply.calls : reply.text)),
    ending: pause?.message ?? status,
    committed: git(folder, 'ls-tree', '--name-only', 'HEAD', 'even.py') !== '' && !git(folder, 'diff', 'HEAD'),
    output: spawnSync('python3', run, { cwd: folder, encoding: 'utf8' }).stdout.trim(),
  };
}

test('with constrained calls, a request goes through an approved plan to a commit that works', async ({ annotate }) => {
  const { endpoint, selfTest } = await realLlama();
  await annotate(`Self-test: ${JSON.stringify(selfTest)}`);
  expect(selfTest?.checks.map(({ outcome }) => outcome)).toEqual(['passed', 'failed', 'passed', 'passed', 'warning']);
  expect(endpoint.calls).toBe('constrained');

  const counted = await ask(endpoint, 'Count from one to twenty in words.', { max_tokens: 24 });
  expect(counted).toMatchObject({ usage: { prompt: 38 }, content: expect.stringMatching(/one.*two.*three/is) });

  const expected = { plan: expect.any(Array), committed: true, output: '[True, False, True, False, True]' };
  let outcome: Awaited<ReturnType<typeof attempt>> | undefined;
  for (const seed of [1, 2, 3]) {
    outcome = await attempt(endpoint, seed);
    await annotate(`Seed ${seed}: ${JSON.stringify(outcome)}`);
    if (outcome.plan && outcome.committed && outcome.output === expected.output) break;
  }
  expect(outcome).toMatchObject(expected);
});

test('with a tool template, the server’s own parser returns a native call', async ({ annotate }) => {
  const template = join(import.meta.dirname, '../../resources/tool-template.jinja');
  const { endpoint, selfTest, ask: requests } = await realLlama(['--chat-template-file', template]);
  await annotate(`Self-test: ${JSON.stringify(selfTest)}`);

  const parameters = { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] };
  const { calls } = await ask(endpoint, 'Read the file notes.txt.', {
    tools: [{ type: 'function', function: { name: 'read_file', description: 'Reads a file.', parameters } }],
  });
  expect(calls.map((call) => [call.name, JSON.parse(call.arguments)])).toEqual([['read_file', { path: 'notes.txt' }]]);
  expect(await requests['models/figures']({})).toMatchObject({
    memoryBytes: expect.any(Number),
    tokensPerSecond: expect.any(Number),
    waiting: 0,
  });
});
