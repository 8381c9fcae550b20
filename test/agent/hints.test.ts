import { expect, test } from 'vitest';
import { needSandbox } from '../commands/processes.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';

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

test('a planner that reads the same again is reminded of the request, once', async () => {
  const read = call('read_file', { path: 'a' });
  const model = await scriptedModel([read, read, call('plan', { steps: ['Empty a'] })]);
  await openJunior(model)
    .chat(scratch({ a: 'one' }))
    .send('Make a empty');
  const results = model.requests[2].body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  expect(results).toEqual(['one', expect.stringMatching(/^one\nYou have seen this already.*Make a empty$/)]);
});

test.each([
  ['one', 'one\nYou have seen this already. Now answer the question from the results above.'],
  ['one\n'.repeat(100), 'Answer now, from the result above: What is in a?'],
])('a model that reads a question’s file again is told to answer (%#)', async (a, told) => {
  const read = call('read_file', { path: 'a' });
  const model = await scriptedModel([read, read, say('One.')]);
  await openJunior(model).chat(scratch({ a })).work('What is in a?');
  expect(model.requests[2].body.messages.at(-1)?.content).toBe(told);
});
