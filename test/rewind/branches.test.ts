import { once } from 'node:events';
import { beforeEach, expect, test } from 'vitest';
import { marked, needSandbox, uniqueSeconds } from '../commands/processes.ts';
import { diverged, played, run, save, subjects } from '../git/support.ts';
import { commandLine } from '../support/cli.ts';
import { git, put, read, repository } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { write } from './support.ts';

beforeEach(needSandbox);

const stateOf = (folder: string) =>
  [
    ['status', '-sb'],
    ['show-ref', '--heads', '--tags'],
    ['stash', 'list', '--format=%H %gs'],
    ['diff'],
    ['diff', '--cached'],
  ].map((args) => git(folder, ...args));

test('a rewind puts back branches, tags, stashes and HEAD, keeps what the user staged, and is undone', async () => {
  const folder = diverged();
  put(folder, { b: 'stashed\n' });
  git(folder, 'stash', '-m', 'Mine');
  put(folder, { staged: '' });
  git(folder, 'add', 'staged');
  const before = stateOf(folder);
  const { chat, failures } = await played(folder, [
    'git commit --amend --only -m Reworded && git switch -c topic && git stash drop && git branch -D side && git tag v1',
    write('c', ''),
    call('git_commit', { message: 'C' }),
  ]);
  const after = stateOf(folder);
  expect([failures, (await chat.preview({})).refs.moves.length]).toEqual([[], 6]);
  await chat.rewind({ branches: true });
  expect(stateOf(folder)).toEqual(before);
  await chat.rewind({ to: chat.lastRewind() });
  expect(stateOf(folder)).toEqual(after);
});

test('a branch that the user has moved since stays, and so does one in a merge', async () => {
  const folder = diverged();
  const { chat } = await played(folder, ['git tag v1 && git commit --allow-empty -m Task']);
  save(folder, 'User', { c: '' });
  expect((await chat.preview({})).refs).toMatchObject({
    moves: [{ ref: 'refs/tags/v1' }],
    kept: [{ move: { ref: 'refs/heads/main' }, why: 'It was also moved outside this chat.' }],
  });
  expect(() => git(folder, 'merge', 'side')).toThrow();
  expect((await chat.preview({})).refs.moves).toEqual([]);
  git(folder, 'merge', '--abort');
  await chat.rewind({ branches: true });
  expect([subjects(folder)[0], git(folder, 'tag')]).toEqual(['User', '']);
});

test.each(['merge', 'rebase', 'cherry-pick'])(
  'a %s that the task left unfinished ends, and comes back',
  async (name) => {
    const folder = diverged();
    const before = stateOf(folder);
    const { chat } = await played(folder, [`git ${name} side`]);
    const after = git(folder, 'status');
    expect((await chat.preview({})).refs.warning).toContain(`A ${name} is in progress`);
    await chat.rewind({ branches: true });
    expect([stateOf(folder), git(folder, 'status')]).toEqual([before, expect.not.stringContaining('--abort')]);
    await chat.rewind({ to: chat.lastRewind() });
    expect(git(folder, 'status')).toBe(after);
    put(folder, { a: 'both\n' });
    git(folder, 'add', 'a');
    git(folder, '-c', 'core.editor=true', name, '--continue');
    expect([git(folder, 'status', '-sb'), git(folder, 'show', 'main:a')]).toEqual(['## main', 'both']);
  },
);

test("what was only staged or stashed comes back, even after git's clean-up, and what the task staged goes", async () => {
  const folder = diverged();
  put(folder, { b: 'stashed\n' });
  git(folder, 'stash', '-m', 'Mine');
  put(folder, { a: 'only staged\n' });
  git(folder, 'add', 'a');
  put(folder, { a: 'on disk\n' });
  const before = stateOf(folder);
  const { chat, failures } = await played(folder, [
    'git reset -q --hard && git stash drop && git branch -D side && git commit --amend -qm One',
    'git commit --amend -qm Two && echo > new && git add new && git rm -q b',
  ]);
  const after = stateOf(folder);
  const cleanUp = () => {
    git(folder, 'reflog', 'expire', '--expire-unreachable=now', 'HEAD', 'refs/heads/main');
    git(folder, 'gc', '--quiet', '--prune=now');
  };
  cleanUp();
  await chat.rewind({ branches: true });
  expect([failures, stateOf(folder)]).toEqual([[], before]);
  cleanUp();
  await chat.rewind({ to: chat.lastRewind() });
  expect([stateOf(folder), git(folder, 'fsck', '--no-dangling')]).toEqual([after, '']);
});

test('the command offers the branches, and moves them only when told to', async () => {
  const folder = repository({ a: '1\n' });
  const { chat, junior } = await played(folder, ['echo 2 > a && git commit -qam Two']);
  const rewind = (...args: string[]) => commandLine({ home: junior.home }).run(['rewind', chat.id, '--yes', ...args]);
  const { stdout } = await rewind('--only', 'files');
  expect(stdout).toMatch(
    /"Two" stays.*\n.*With --branches, this would also:\n {2}move branch main from \w{7} to \w{7}/,
  );
  expect([read(folder, 'a'), subjects(folder)]).toEqual(['1\n', ['Two', 'Start']]);
  await rewind('--branches');
  expect([git(folder, 'status', '-s'), subjects(folder)]).toEqual(['', ['Start']]);
});

test('a commit that was made just before Junior was killed is journalled', async () => {
  const folder = repository();
  const [seconds, fraction] = uniqueSeconds().split('.');
  const line = `git commit --allow-empty -m Made && touch made && sleep ${seconds}.'${fraction}'`;
  const model = await scriptedModel([run(line), say('Done.')]);
  const cli = commandLine();
  const child = cli.start(['run', 'Commit', '--base-url', model.baseUrl, '--no-plan', '--yes'], folder);
  // The file alone may be there while `touch` is still writing to it. Only the sleeper has the number unquoted.
  await expect.poll(() => marked(`${seconds}.${fraction}`)).toHaveLength(1);
  child.kill('SIGKILL');
  await once(child, 'exit');
  const [listed] = (await cli.run(['list', '--json'])).json();
  expect((await cli.run(['rewind', listed.chat ?? listed.id, '--yes', '--branches'])).stderr).toBe('');
  expect(subjects(folder)).toEqual(['Start']);
});
