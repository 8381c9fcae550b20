import { beforeEach, expect, test } from 'vitest';
import { needSandbox } from '../commands/processes.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';

beforeEach(needSandbox);

test('the model is told when an edit made with sed matched nothing', async () => {
  const commands = ['sed -i.bak s/absent/x/ a && rm a.bak', 'sed -n 1p a', 'sed -i.bak s/one/two/ a && rm a.bak'];
  const model = await scriptedModel([...commands.map((command) => call('run_command', { command })), say('Done.')]);
  await openJunior(model)
    .chat(scratch({ a: 'one\n' }))
    .work('Edit it');
  const told = model.requests.slice(1).map(({ body }) => body.messages.at(-1)?.content?.includes('No change'));
  expect(told).toEqual([true, false, false]);
});
