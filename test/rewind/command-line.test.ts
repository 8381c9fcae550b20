import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandLine } from '../support/cli.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { call } from '../support/script.ts';
import { rewindable, write } from './support.ts';

test('rewind previews and waits for a person, goes back with --yes, and says how to undo and revert', async () => {
  const folder = repository({ a: '0\n' });
  const { chat, junior } = await rewindable(folder);
  const first = await chat.task('First', write('a', '1\n'));
  await chat.task('Second', write('b', '2\n'), call('git_commit', { message: 'Add b' }));
  const { run } = commandLine({ home: junior.home });
  const rewind = (...args: string[]) => run(['rewind', chat.id, ...args]);

  expect((await rewind('--list', '--json')).json()).toMatchObject([
    { checkpoint: first, label: 'First' },
    { label: 'Second' },
  ]);
  const asked = await rewind();
  expect([asked.code, read(folder, 'b')]).toEqual([3, '2\n']);
  expect(asked.stdout).toContain('before task "Second":\n  deleted b (+0 −1)\nCommit');

  const done = await rewind('--yes');
  expect([done.code, readdirSync(folder), chat.asked()]).toEqual([0, ['.git', 'a'], ['First']]);
  await rewind('--revert', /--revert (\w+)/.exec(done.stdout)?.[1] ?? '', '--yes');
  expect(git(folder, 'log', '-1', '--format=%s')).toBe('Revert "Add b"');
  await rewind('--to', /--to (\d+)/.exec(done.stdout)?.[1] ?? '', '--yes');
  expect([read(folder, 'b'), chat.asked()]).toEqual(['2\n', ['First', 'Second']]);

  put(folder, { a: 'mine' });
  expect(await rewind('--to', `${first}`, '--yes')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('conflict in a'),
  });
  expect(await rewind('--to', '999999', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no checkpoint 999999'),
  });
  const [, forked] = (await rewind('--fork', '--only', 'conversation', '--yes', '--json')).json();
  expect([junior.reopen(forked.chat).events('task.started').length, read(folder, 'a'), read(folder, 'b')]).toEqual([
    1,
    'mine',
    '2\n',
  ]);
});

test('apply takes a private copy to the folder, by file or whole', async () => {
  const folder = scratch();
  const { chat, junior } = await rewindable(folder, 'sandbox');
  await chat.task('Write', write('a', 'one\n'), write('b', 'two\n'));
  const { run } = commandLine({ home: junior.home });
  expect(await run(['apply', chat.id, '--diff'])).toMatchObject({ code: 3, stdout: expect.stringContaining('+one') });
  await run(['apply', chat.id, 'b', '--yes']);
  expect(readdirSync(folder)).toEqual(['b']);
  expect((await run(['apply', chat.id, join(folder, 'a')])).stdout).toContain('created a');
  expect([(await run(['apply', chat.id, '--yes'])).code, readdirSync(folder)]).toEqual([0, ['a', 'b']]);
});
