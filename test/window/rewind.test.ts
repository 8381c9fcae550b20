import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

const settings = { planning: false, approvals: 'plan' } as const;
const write = (path: string, content: string) => call('write_file', { path, content });

test('a rewind is previewed, stops at a conflict, offers to revert the commit, and is undone', async () => {
  const folder = repository({ 'notes.txt': 'Buy milk\n' });
  const model = await scriptedModel([
    write('notes.txt', 'Buy milk\nBuy bread\n'),
    write('todo.txt', 'Call the plumber\n'),
    call('git_commit', { message: 'Add the errands' }),
    say('The errands are in.'),
  ]);
  const { page, button, send, see, audit, timeline } = await openWindow({ model, folder, settings });
  await send('Add my errands');
  await see('The errands are in.');
  put(folder, { 'todo.txt': 'Call the plumber on Monday\n' });

  await button('Checkpoint before this task').click();
  await page.getByRole('menuitem', { name: 'Rewind to here…' }).click();
  await see('It was changed outside this chat since.');
  await see('on Monday');
  await expect.poll(() => button('Rewind').isDisabled()).toBe(true);
  await audit('rewind-preview');
  await page.getByLabel('Conflicts').selectOption('overwrite');
  await button('Rewind').click();

  await button('Revert commit').waitFor();
  expect([readdirSync(folder), await timeline.getByText('The errands are in.').count()]).toEqual([
    ['.git', 'notes.txt'],
    0,
  ]);
  await audit('rewound');
  await button('Revert commit').click();
  await see(/reverts "Add the errands"/);
  expect(git(folder, 'status', '--short')).toBe('');

  await button('Undo rewind').click();
  await button('Undo').click();
  await see('The errands are in.');
  expect(read(folder, 'todo.txt')).toBe('Call the plumber on Monday\n');
});

test('a rewind offers to put the branches back, and its undo brings them again', async () => {
  const folder = repository({ 'notes.txt': 'Buy milk\n' });
  const model = await scriptedModel([
    write('notes.txt', 'Buy bread\n'),
    call('git_commit', { message: 'Buy bread instead', branch: 'errands' }),
    say('It is on its own branch.'),
  ]);
  const { page, button, send, see, audit } = await openWindow({ model, folder, settings });
  await send('Change my errands on a new branch');
  await see('It is on its own branch.');

  await button('Checkpoint before this task').click();
  await page.getByRole('menuitem', { name: 'Rewind to here…' }).click();
  await see('switch from errands to main');
  await page.getByRole('switch', { name: 'Also put git’s branches back' }).click();
  await audit('rewind-branches');
  await button('Rewind').click();
  await see(/and git’s branches/);
  expect([git(folder, 'branch'), git(folder, 'status', '--short')]).toEqual(['* main', '']);

  await button('Undo rewind').click();
  await see('switch from main to errands');
  await button('Undo').click();
  await see('It is on its own branch.');
  expect([git(folder, 'status', '-sb'), git(folder, 'log', '-1', '--format=%s')]).toEqual([
    '## errands',
    'Buy bread instead',
  ]);
});

test('one step and one file are undone, and a step is forked from', async () => {
  const folder = scratch();
  const model = await scriptedModel([
    call('plan', { steps: ['Write a', 'Write b and c'] }),
    ...[write('a.txt', 'a\n'), say('Wrote a.'), write('b.txt', 'b\n'), write('c.txt', 'c\n'), say('Wrote b and c.')],
    say('All three are written.'),
  ]);
  const { page, button, send, see, chat, audit } = await openWindow({ model, folder, settings: { approvals: 'plan' } });
  await send('Write three files');
  await button('Approve plan').click();
  await see('All three are written.');

  await button('Checkpoint before step 1').click();
  await page.getByRole('menuitem', { name: 'Undo only step 1…' }).click();
  await button('Undo').click();
  await see('Rewound a.txt');
  expect(readdirSync(folder)).toEqual(['b.txt', 'c.txt']);
  await button('Undo the changes to c.txt').click();
  await button('Undo').click();
  await expect.poll(() => readdirSync(folder)).toEqual(['b.txt']);

  const first = await chat();
  await button('Checkpoint before step 2').click();
  await page.getByRole('menuitem', { name: 'Fork from here…' }).click();
  await page.getByRole('switch', { name: /Also rewind the folder/ }).click();
  await page.getByRole('dialog').getByText('b.txt').waitFor();
  await audit('fork');
  await button('Fork').click();
  await see('Forked here');
  expect(await chat()).not.toBe(first);
  expect(readdirSync(folder)).toEqual(['a.txt']);
});

test('a message is retried, or edited and sent again', async () => {
  const model = await scriptedModel([say('First answer.'), say('Second answer.'), say('Third answer.')]);
  const { page, button, send, see, timeline } = await openWindow({ model });
  await send('What is a monad?');
  await see('First answer.');
  await button('Retry').click();
  await see('Second answer.');
  await button('Edit and send again').click();
  await page.getByRole('dialog').getByRole('textbox').fill('What is a functor?');
  await button('Rewind and send').click();
  await see('Third answer.');
  expect(await timeline.getByText(/monad|First answer|Second answer/).count()).toBe(0);
  expect(JSON.stringify(model.requests.at(-1)?.body.messages)).not.toContain('monad');
});

test('a private copy is applied by file and whole, with its conflict shown', async () => {
  const folder = scratch({ 'a.txt': 'one\n', 'b.txt': 'one\n' });
  const model = await scriptedModel([
    write('a.txt', 'two\n'),
    write('b.txt', 'two\n'),
    write('c.txt', 'two\n'),
    () => {
      put(folder, { 'b.txt': 'mine\n' });
      return say('Changed them.');
    },
  ]);
  const { page, button, send, see, audit } = await openWindow({ model, folder, access: 'sandbox', settings });
  await send('Change the files');
  await see('3 files changed in the private copy');
  await audit('apply-bar');
  await button('Review and apply').click();
  await see('It has changed in your folder too.');
  await audit('apply');

  const dialog = page.getByRole('dialog');
  await dialog.getByRole('figure', { name: 'Changes to a.txt' }).getByRole('button', { name: 'Apply' }).click();
  await expect.poll(() => read(folder, 'a.txt')).toBe('two\n');
  expect(readdirSync(folder)).toEqual(['a.txt', 'b.txt']);
  await page.getByLabel('Conflicts').selectOption('keep');
  await button('Apply all').click();
  await see('1 file changed in the private copy');
  expect([read(folder, 'b.txt'), read(folder, 'c.txt')]).toEqual(['mine\n', 'two\n']);
});
