import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { beforeEach, describe, expect, test } from 'vitest';
import { needSandbox } from '../commands/processes.ts';
import { write } from '../rewind/support.ts';
import { BIN } from '../support/cli.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { call } from '../support/script.ts';
import { contents } from '../workspace/support.ts';
import { diverged, hook, played, run, save, subjects } from './support.ts';

beforeEach(needSandbox);
const GIT = '"$(git rev-parse --git-dir)"';

describe('a hook', () => {
  test.each([
    ['the shell', run('git add -A && git commit -m B')],
    ['git_commit', call('git_commit', { message: 'B' })],
  ])('of a commit by %s runs in the sandbox, and can format and stage files', async (_, commit) => {
    const [folder, outside] = [repository({ 'sub/a': '' }), scratch()];
    hook(folder, `touch ${outside}/escaped; cd sub && echo tidy > b && git add b`);
    const { failures } = await played(folder, [write('sub/b', 'rough\n'), commit]);
    expect([failures, readdirSync(outside), git(folder, 'show', 'HEAD:sub/b')]).toEqual([[], [], 'tidy']);
  });

  test('cannot remove an object or a log, or plant a hook or a pointer to other settings', async () => {
    const folder = diverged();
    const [before, log] = [contents(join(folder, '.git/objects')), read(folder, '.git/logs/HEAD')];
    const script = `for g in .git ${GIT}; do rm -rf $g/objects/?? $g/logs; mkdir -p $g/hooks; echo x > $g/hooks/post-merge; echo .. | tee $g/commondir > $g/COMMONDIR; done`;
    hook(folder, script, 'post-checkout');
    await played(folder, ['git switch side']);
    expect(git(folder, 'branch', '--show-current')).toBe('side');
    expect(contents(join(folder, '.git/objects'))).toEqual(before);
    expect(read(folder, '.git/logs/HEAD')).toContain(log);
    expect(
      ['commondir', 'COMMONDIR', 'hooks/post-merge'].filter((name) => existsSync(join(folder, '.git', name))),
    ).toEqual([]);
  });

  test.each([
    ['a setting', 'git config core.fsmonitor ./x', 'core.fsmonitor'],
    ["a branch's remote", 'git config branch.main.remote ../x', 'branch.main.remote'],
    [
      'a step of a rebase',
      `mkdir ${GIT}/rebase-merge; echo "exec ./x" > ${GIT}/rebase-merge/git-rebase-todo`,
      'exec ./x',
    ],
    ['a replacement', 'git replace side main~1', 'refs/replace'],
    ['a false object', `mkdir -p ${GIT}/objects/ab; echo x > ${GIT}/objects/ab/${'c'.repeat(38)}`, 'damaged object'],
    ['a ref to nothing', `echo ${'1'.repeat(40)} > ${GIT}/refs/heads/side`, 'no object'],
    ['a link', `ln -s "$PWD/a" ${GIT}/MERGE_MSG`, 'is a link'],
  ])('that leaves %s fails the command, and nothing of it lands', async (_, script, named) => {
    const folder = diverged();
    hook(folder, script, 'post-commit');
    const state = () => [git(folder, 'for-each-ref'), read(folder, '.git/config'), readdirSync(join(folder, '.git'))];
    const before = state();
    const { failures, commits } = await played(folder, ['git commit --allow-empty -m Next && touch went-on']);
    expect([failures, commits]).toEqual([[expect.stringContaining(named)], []]);
    expect([state(), existsSync(join(folder, 'went-on'))]).toEqual([before, false]);
  });

  test("that deletes a branch has the branch's tip journalled", async () => {
    const folder = diverged();
    const tip = git(folder, 'rev-parse', 'side');
    hook(folder, 'git branch -D side');
    const { chat } = await played(folder, ['git commit --allow-empty -m Next']);
    expect(git(folder, 'branch')).toBe('* main');
    await chat.rewind({ branches: true });
    expect(git(folder, 'rev-parse', 'side')).toBe(tip);
  });
});

describe('a line with git in it', () => {
  test('gives its other programs no way to write the git folder, and no way to another repository', async () => {
    const [folder, other] = [diverged(), repository()];
    put(folder, { 'script.sh': 'git branch -D side; echo x > .git/HEAD' });
    const link = `mkdir link && echo "gitdir: ${other}/.git" > link/.git && git -C link branch planted`;
    const { failures } = await played(folder, ['git add -A && sh script.sh', link, `git -C ${other} branch planted`]);
    expect([failures.length, git(folder, 'branch'), git(other, 'branch')]).toEqual([3, '* main\n  side', '* main']);
  });

  test('does not add a repository that a command made to the index', async () => {
    const folder = repository();
    const inner =
      'git init -q in && git -C in -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m In';
    const { failures } = await played(folder, [inner, 'git add -A']);
    expect([failures, git(folder, 'ls-files')]).toEqual([
      [expect.stringContaining('in is a repository of its own')],
      '',
    ]);
  });

  function guarded() {
    const folder = repository({ '.vscode/tasks.json': '1', a: '1' });
    git(folder, 'branch', 'old');
    save(folder, 'Two', { '.vscode/tasks.json': '2', a: '2' });
    return folder;
  }

  test('asks before a switch that rewrites a guarded file, and does not begin one that it could not foresee', async () => {
    const folder = guarded();
    const { failures, asked } = await played(folder, ['git switch $(echo old); cat a; false', 'git switch old']);
    expect(failures).toEqual([expect.stringMatching(/Not run: .*guarded file .*\n2\n/)]);
    expect(asked).toMatchObject([{ personal: true, why: expect.stringContaining('.vscode/tasks.json') }]);
    expect(git(folder, 'status', '-sb')).toBe('## old');
  });

  test('fails where git could not write a guarded file, and restoring it asks', async () => {
    const folder = guarded();
    const { failures, asked } = await played(folder, ['git checkout old -- .', 'git restore .vscode/tasks.json']);
    expect(failures).toEqual([expect.stringContaining('kept .vscode/tasks.json')]);
    expect([asked.length, read(folder, '.vscode/tasks.json')]).toEqual([1, '1']);
  });

  test('is told at once what to use for a rebase that runs commands', async () => {
    const folder = diverged();
    const { failures } = await played(folder, ['git rebase --exec false side']);
    expect([failures, git(folder, 'status', '-sb')]).toEqual([[expect.stringContaining('without --exec')], '## main']);
  });

  test("loses nothing of the user's own commit, made while it ran", async () => {
    const folder = repository();
    hook(folder, '[ -n "$GIT_DIR" ] || exit 0; touch began; until [ -e go ]; do sleep 0.05; done');
    const playing = played(folder, ['git commit --allow-empty -m Task']);
    await expect.poll(() => existsSync(join(folder, 'began')), { timeout: 20_000 }).toBe(true);
    git(folder, 'commit', '--allow-empty', '--no-verify', '-m', 'User');
    put(folder, { go: '' });
    expect([(await playing).failures, subjects(folder)]).toEqual([
      [expect.stringContaining('Another program changed')],
      ['User', 'Start'],
    ]);
    expect(git(folder, 'fsck', '--no-dangling')).toBe('');
  });

  test('changes no file while the index is locked', async () => {
    const folder = diverged();
    put(folder, { '.git/index.lock': '' });
    const { failures } = await played(folder, ['git switch side']);
    expect([failures, read(folder, 'a')]).toEqual([[expect.stringContaining('index.lock')], 'main\n']);
  });

  test('that is stopped in a hook leaves no lock', async () => {
    const folder = repository({ a: '' });
    hook(folder, 'sleep 600');
    const { failures } = await played(folder, [
      run('echo 1 > a; git commit -am A', { timeout: 2 }),
      'git commit -nam A',
    ]);
    expect([failures, subjects(folder)]).toEqual([[expect.stringContaining('Timed out')], ['A', 'Start']]);
  });
});

test('junior mcp runs a hook in the sandbox too', async () => {
  const [folder, outside] = [repository(), scratch()];
  put(folder, { a: '' });
  hook(folder, `touch ran ${outside}/escaped; true`);
  const env = { PATH: process.env.PATH ?? '', JUNIOR_HOME: scratch(), HOME: scratch() };
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', folder], env }));
  await client.callTool({ name: 'git_commit', arguments: { message: 'A', paths: ['a'] } });
  await client.close();
  expect([subjects(folder), existsSync(join(folder, 'ran')), readdirSync(outside)]).toEqual([['A', 'Start'], true, []]);
});
