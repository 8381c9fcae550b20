import { expect, test } from 'vitest';
import { type Responder, refuse, type ScriptedOptions, say, scriptedModel } from '../support/model.ts';
import { ableModel } from './support/able-model.ts';
import { machineWith, never, servingOn } from './support/machine.ts';

async function tested(script: Responder, options?: ScriptedOptions) {
  const server = await scriptedModel((request, index) => script(request, index) ?? ableModel(request, index), options);
  const { serving, ask } = servingOn(machineWith());
  await ask['models/connect']({ baseUrl: server.baseUrl });
  const report = await ask['models/test']({});
  const notes = Object.fromEntries(report.checks.map(({ name, outcome, note }) => [name, `${outcome}: ${note}`]));
  return { report, notes, calls: (await serving.endpoint(never)).calls };
}

test('a capable model passes every check and gets native calls', async () => {
  const { report, calls } = await tested(ableModel);
  expect(report.checks.map(({ outcome }) => outcome)).toEqual(Array(5).fill('passed'));
  expect(calls).toBe('native');
});

test('a very small model that passes every check gets constrained calls, and native ones only with no schema', async () => {
  const model = 'ggml-org/SmolLM3-3B-GGUF:Q4_K_M';
  const { report, calls } = await tested(ableModel, { model });
  expect(report.checks.map(({ outcome }) => outcome)).toEqual(Array(5).fill('passed'));
  expect(calls).toBe('constrained');
  const unheld = await tested((request) => request.response_format && say('Paris.'), { model });
  expect(unheld.calls).toBe('native');
});

test('a template that drops tools is noticed, and calls become constrained', async () => {
  const { notes, calls } = await tested(ableModel, { warmUp: { text: '.', usage: { prompt: 20 } } });
  expect(notes.tools).toContain('template drops tools');
  expect(calls).toBe('constrained');
});

test.each([
  [
    'refuses tools',
    refuse(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
  ],
  ['returns the call as text', say('<tool_call>{"name":"get_weather","arguments":{"city":"Paris"}}</tool_call>')],
])('the missing flag is named when the server %s', async (_, reply) => {
  const { notes, calls } = await tested((request) => request.tools && reply);
  expect(notes.tools).toContain('Start vLLM with --enable-auto-tool-choice');
  expect(calls).toBe('constrained');
});

test('a model that neither calls nor follows a schema has no way to call', async () => {
  const { report, notes } = await tested(() => say('It is sunny.'));
  expect([report.calls, notes.schema]).toEqual([null, 'failed: The server ignored the JSON schema.']);
});

test('a cache that never hits and a small context are warnings', async () => {
  const { notes, calls } = await tested(ableModel, { context: 4_096, warmUp: { text: '.', usage: { cached: 0 } } });
  expect(notes.cache).toMatch(/^warning: .*--enable-prefix-caching/);
  expect(notes.context).toMatch(/^warning: .*too small/);
  expect(calls).toBe('native');
});
