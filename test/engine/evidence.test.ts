import { expect, test } from 'vitest';
import { PROMPTS } from '../../src/agent/prompts.ts';
import { needSandbox } from '../commands/processes.ts';
import { git, read, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

test('the model is told when an edit made with sed matched nothing', async (context) => {
  await needSandbox(context);
  const commands = ['sed -i.bak s/absent/x/ a && rm a.bak', 'sed -n 1p a', 'sed -i.bak s/one/two/ a && rm a.bak'];
  const model = await scriptedModel([...commands.map((command) => call('run_command', { command })), say('Done.')]);
  await openJunior(model)
    .chat(scratch({ a: 'one\n' }))
    .work('Edit it');
  const told = model.requests.slice(1).map(({ body }) => body.messages.at(-1)?.content?.includes('No change'));
  expect(told).toEqual([true, false, false]);
});

const WORDINGS = [
  'Fix the parser. I will review and commit it myself',
  'Add begin, rollback and commit methods',
  '让按钮校验表单并提交',
  'Write a.txt and commit it',
  'Why does a.txt fail?',
  'Создай a.txt и закоммить',
];

test.each([
  ['native', 'scripted'],
  ['constrained', 'SmolLM2'],
] as const)(
  'under %s calls, the words of a request and of a plan change nothing but themselves',
  async (calls, name) => {
    async function requestsFor(words: string) {
      const look = call('read_file', { path: 'a.txt' });
      const write = call('write_file', { path: 'a.txt', content: 'b\n' });
      const script = [look, look, call('plan', { steps: [words] }), write, say('Is that right?'), say('Done.')];
      const model = await scriptedModel(script, { model: name });
      const folder = repository({ 'a.txt': 'a\n' });
      const chat = openJunior(model, { endpoint: { calls } }).chat(folder);
      await chat.send(words);
      expect([(await chat.approveAll()).status, git(folder, 'log', '--format=%s')]).toEqual(['idle', 'Start']);
      return model.requests.map(({ body }) => JSON.stringify({ ...body, max_tokens: 0 }).replaceAll(words, 'WORDS'));
    }
    const neutral = await requestsFor('Qwerty');
    expect(neutral).toHaveLength(6);
    // A real path is looked up.
    const naming = await requestsFor('Qwerty a.txt');
    for (const words of WORDINGS) expect(await requestsFor(words)).toEqual(words.includes('a.txt') ? naming : neutral);
  },
);

test('a write that puts a comment in place of code is held once, and the same call in a later reply confirms it', async () => {
  const body = Array.from({ length: 12 }, (_, n) => `  step${n}();\n`).join('');
  const folder = scratch({ 'a.js': `function f() {\n${body}}\n` });
  const gut = call('write_file', { path: 'a.js', content: 'function f() {\n  // 略\n}\n' });
  const twice = { calls: [...(gut.calls ?? []), ...(gut.calls ?? [])] };
  const model = await scriptedModel([twice, gut, say('Done.')]);
  const chat = openJunior(model).chat(folder);
  await chat.work('Empty f');
  expect(chat.events('tool.finished').map(({ result }) => result.held === true)).toEqual([true, true, false]);
  expect(read(folder, 'a.js')).toBe('function f() {\n  // 略\n}\n');
});

test('a writing call among words is asked about once, and then taken as an answer', async () => {
  const shown = 'So:\n<tool_call>\n{"name": "delete_file", "arguments": {"path": "a"}}\n</tool_call>\nThat is all.';
  const folder = scratch({ a: 'one' });
  const model = await scriptedModel([say(shown), say(shown)]);
  const chat = openJunior(model).chat(folder);
  expect((await chat.work('How would you delete a?')).status).toBe('idle');
  expect([read(folder, 'a'), lastTold(model, 1)]).toEqual(['one', PROMPTS.unclear]);
  expect(chat.events('task.finished')).toMatchObject([{ answer: shown }]);
  expect(chat.events('notice.raised')).toMatchObject([{ text: expect.stringContaining('did not run') }]);
});
