import { expect, test } from 'vitest';
import { git, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';

const WRITE = call('write_file', { path: 'a.txt', content: 'a\n' });
const COMMIT = call('git_commit', { message: 'Add a' });

async function remindersAfter(request: string, script = [WRITE, say('Done.'), say('Done.')], folder = scratch()) {
  const chat = openJunior(await scriptedModel(script)).chat(folder);
  expect(await chat.work(request)).toMatchObject({ status: 'idle' });
  return chat.events('model.nudged').filter(({ why }) => why === 'commit').length;
}

test.each([
  ['Write a.txt and commit it', 1],
  ['Write a.txt.\nCommit when it is there.', 1],
  ['Создай a.txt и закоммить', 1],
  ['创建 a.txt 并提交', 1],
  ['Write a.txt', 0],
  ['Write the id of the last commit to a.txt', 0],
  ['Describe branches and commit messages in a.txt', 0],
  ['Write a.txt, but do not stage and commit it', 0],
  ['Создай a.txt. Не коммить, я сделаю это сам', 0],
])('after %j, a model that ends with no commit is reminded %i times', async (request, times) => {
  expect(await remindersAfter(request)).toBe(times);
});

test('a model that has tried to commit is not reminded', async () => {
  expect(await remindersAfter('Write a.txt and commit it', [WRITE, COMMIT, say('There is no repository.')])).toBe(0);
});

test('a commit that the plan left out is asked for in its last step, with the git tools alone on offer', async () => {
  const plan = call('plan', { steps: ['Write a.txt', 'Look it over'] });
  const model = await scriptedModel([plan, WRITE, say('Made.'), say('Fine.'), COMMIT, say('Committed.'), say('Done.')]);
  const folder = repository();
  const chat = openJunior(model, { endpoint: { calls: 'constrained' } }).chat(folder);
  await chat.send('Write a.txt and commit it');
  expect(await chat.approveAll()).toMatchObject({ status: 'idle' });

  const { messages, response_format } = model.requests[4].body;
  expect(messages.at(-1)?.content).toContain('asked for a commit');
  expect(JSON.stringify(response_format).match(/(?<="const":")\w+/g)).toEqual(['git_inspect', 'git_commit']);
  expect(git(folder, 'log', '-1', '--format=%s')).toBe('Add a');
});
