import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../src/system/processes/program.ts';
import { needSandbox } from '../commands/processes.ts';
import { rewindable, write } from '../rewind/support.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { call } from '../support/script.ts';
import { contents } from '../workspace/support.ts';
import { diverged, hook, played, run, save, subjects } from './support.ts';

beforeEach(needSandbox);

describe('everyday git in the shell', () => {
  test('works in the lines that models write, with nobody asked', async () => {
    const folder = repository({ 'sub/a': '1\n', old: '1\n', gone: '1\n' });
    const { failures, asked, commits, results } = await played(folder, [
      'git switch -c topic && echo 2 > sub/a && cd sub && git add -A && git commit -m "Eror" && git log --oneline | head -3',
      `git commit --amend -m "$(cat <<'EOF'\nIt's fixed\n\ngit push comes later\nEOF\n)"`,
      'git mv old new && git rm -q gone && test -e new && git -C sub -c user.name=Someone commit -qF - <<< Tidy && git tag -a v1 -m One',
      'echo x > x; echo y > y; ls x y | xargs git add && git restore --staged y && git commit -qm X && git revert HEAD',
      'git stash -u && git branch -m topic topic/done && git stash pop && git reset -q --soft HEAD~1 && git commit -qm Last',
    ]);
    expect([failures, asked]).toEqual([[], []]);
    expect(results[0]?.text).toMatch(/Eror\n\w+ Start$/);
    expect(subjects(folder)).toEqual(['Last', 'X', 'Tidy', "It's fixed", 'Start']);
    expect(commits).toEqual(["It's fixed", 'Tidy', 'X', 'Last']);
    expect(git(folder, 'status', '--short', '--branch')).toBe('## topic/done\n?? y');
    expect(git(folder, 'describe', 'HEAD~2')).toBe('v1');
    expect(git(folder, 'fsck', '--no-dangling', '--strict')).toBe('');
  });

  test.each([
    ['git merge side', 'git merge --continue', ["Merge branch 'side'", 'Main', 'Start']],
    ['git rebase side', 'git rebase --continue', ['Main', 'Side', 'Start']],
    ['git rebase --apply side', 'git rebase --continue', ['Main', 'Side', 'Start']],
    ['git cherry-pick side', 'git cherry-pick --continue', ['Side', 'Main', 'Start']],
  ])('finishes the conflict of %s', async (begin, finish, log) => {
    const folder = diverged();
    const { failures, commits } = await played(folder, [begin, `echo both > a && git add a && ${finish}`]);
    expect(failures).toEqual([expect.stringContaining('CONFLICT')]);
    expect([subjects(folder, '--first-parent'), commits]).toEqual([log, log.slice(0, 1)]);
    expect(git(folder, 'status')).toBe('On branch main\nnothing to commit, working tree clean');
  });

  test('squashes with a rebase, and aborts one', async () => {
    const folder = diverged();
    const { failures } = await played(folder, [
      'git rebase side || git rebase --abort',
      'echo 2 > b && git commit -qa --fixup HEAD && git rebase -i --autosquash HEAD~2',
      `echo 3 > b && git commit -qam Three && GIT_SEQUENCE_EDITOR="sed -i.old 2s/pick/squash/" git rebase -i HEAD~2`,
    ]);
    expect([failures, subjects(folder), git(folder, 'show', 'HEAD:b')]).toEqual([[], ['Main', 'Start'], '3']);
  });

  test('makes a repository and commits in one line', async () => {
    const folder = scratch({ a: '' });
    const line = 'git init -b trunk && git add . && git -c user.name=T -c user.email=t@example.invalid commit -m First';
    const { failures, commits } = await played(folder, [line]);
    expect([failures, commits, subjects(folder, 'trunk')]).toEqual([[], ['First'], ['First']]);
    expect(readdirSync(folder)).toEqual(['.git', 'a']);
  });

  test('sets a branch to track, with refs that are packed', async () => {
    const folder = diverged();
    git(folder, 'pack-refs', '--all');
    const { failures } = await played(folder, [
      'git branch --track next main && git branch -m next later && git branch -D side',
    ]);
    expect([failures, git(folder, 'branch', '--format=%(refname:short) %(upstream)')]).toEqual([
      [],
      'later refs/heads/main\nmain',
    ]);
    expect(read(folder, '.git/config')).not.toContain('next');
  });

  test('uses the identity that the settings give to this folder alone', async () => {
    const folder = repository();
    git(folder, 'config', '--unset', 'user.name');
    const home = scratch({ work: '[user]\nname = At Work\n' });
    put(home, { config: `[includeIf "gitdir:${folder}/"]\npath = work\n` });
    vi.stubEnv('GIT_CONFIG_GLOBAL', join(home, 'config'));
    vi.stubEnv('GIT_AUTHOR_NAME', undefined);
    onTestFinished(() => void vi.unstubAllEnvs());
    await played(folder, ['git commit --allow-empty -m Work']);
    expect(git(folder, 'log', '-1', '--format=%an')).toBe('At Work');
  });

  test("a switch is not the task's change, and a stash does not make the user's files the task's", async () => {
    const folder = diverged();
    put(folder, { b: 'mine\n' });
    const calls = [
      'git switch side',
      'git stash',
      'git stash pop',
      write('c', ''),
      call('git_commit', { message: 'C' }),
    ];
    const { files, failures } = await played(folder, calls);
    expect([failures, files, git(folder, 'status', '--short')]).toEqual([[], ['c'], ' M b']);
  });

  test('git_commit takes the removal of a file that the task added and committed', async () => {
    const folder = repository();
    const commit = call('git_commit', { message: 'Work' });
    await played(folder, [
      write('debug', ''),
      write('x', ''),
      commit,
      write('y', ''),
      commit,
      'rm debug x',
      write('a', ''),
      commit,
    ]);
    expect([git(folder, 'ls-files'), git(folder, 'status', '--short')]).toEqual(['a\ny', '']);
  });

  test('with read access, reads and changes nothing', async () => {
    const folder = diverged();
    put(folder, { b: 'mine\n' });
    const before = contents(folder);
    const lines = [
      'git branch && git stash list && git status -s && git log -1',
      'git branch new',
      'git stash',
      'git push',
    ];
    const { results, asked } = await played(folder, lines, 'read');
    expect(results.map(({ failed = false }) => failed)).toEqual([false, true, true, true]);
    expect(results[1]?.text).toContain('can only be read');
    expect([asked, contents(folder)]).toEqual([[], before]);
  });

  test('in a private copy, leaves the real repository alone', async () => {
    const folder = diverged();
    const before = contents(folder);
    hook(folder, 'echo hook-ran');
    const calls = [
      'git switch -c topic side && echo 2 > b && git commit -am Copy',
      write('c', ''),
      call('git_commit', { message: 'C' }),
      'git log --format=%s; git status -s',
    ];
    const { failures, commits, results } = await played(folder, calls, 'sandbox');
    expect([failures, commits, results[3]?.text]).toEqual([[], ['Copy', 'C'], 'C\nCopy\nSide\nStart']);
    expect(results[0]?.text).toContain('hook-ran');
    expect(contents(folder)).toMatchObject(before);
  });
});

describe('kinds of repository', () => {
  test('a subfolder commits, and is told when git could not write outside it', async () => {
    const folder = diverged();
    save(folder, 'Package', { 'ui/x': '1\n' });
    const { failures, commits } = await played(join(folder, 'ui'), [
      'echo 2 > x && git commit -qam X',
      'git checkout -q -b next && git checkout side -- :/a',
    ]);
    expect([commits, read(folder, 'a')]).toEqual([['X'], 'main\n']);
    expect(failures).toEqual([expect.stringContaining('the sandbox kept a as before')]);
  });

  test('a subfolder asks before a switch that rewrites files outside it', async () => {
    const folder = repository({ 'ui/x': '1', a: '1' });
    git(folder, 'branch', 'old');
    save(folder, 'Two', { a: '2' });
    const { asked, failures } = await played(join(folder, 'ui'), ['git switch -c next', 'git switch old']);
    expect(asked).toMatchObject([{ why: expect.stringContaining('rewrites a, outside the granted folder') }]);
    expect([failures, read(folder, 'a')]).toEqual([[], '1']);
  });

  test('a linked worktree commits, and cannot take the branch of another', async () => {
    const folder = diverged();
    const tree = join(scratch(), 'tree');
    git(folder, 'worktree', 'add', '-q', tree, 'side');
    const calls = [
      'echo 2 > b && git commit -qam Two',
      write('c', ''),
      call('git_commit', { message: 'C' }),
      'git switch main',
    ];
    const { failures, commits } = await played(tree, calls);
    expect([commits, subjects(folder, 'side')]).toEqual([
      ['Two', 'C'],
      ['C', 'Two', 'Side', 'Start'],
    ]);
    expect(failures).toEqual([expect.stringMatching(/already (checked out|used)/)]);
    expect([git(folder, 'status', '-sb'), git(tree, 'status', '-sb')]).toEqual(['## main', '## side']);
  });

  test('a submodule commits, in the shell and with git_commit, and its parent records that', async () => {
    const folder = repository();
    git(folder, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', repository({ a: '1\n' }), 'lib');
    git(folder, 'commit', '-qm', 'Add lib');
    for (const [key, value] of [
      ['user.name', 'T'],
      ['user.email', 't@example.invalid'],
    ] as const)
      git(join(folder, 'lib'), 'config', key, value);
    const { failures, commits } = await played(folder, [
      write('lib/new', ''),
      call('git_commit', { message: 'New' }),
      '(cd lib && echo 2 > a && git commit -qam Inner) && git add lib && git commit -qm Outer',
    ]);
    expect([failures, commits?.toSorted(), git(folder, 'status', '-s')]).toEqual([[], ['Inner', 'New', 'Outer'], '']);
    expect(git(folder, 'rev-parse', 'HEAD:lib')).toBe(git(join(folder, 'lib'), 'rev-parse', 'HEAD'));
  });

  test('a shallow, sparse and partial clone widens, fetching what it lacks, and commits', async () => {
    const origin = repository({ 'src/a': 'a\n', 'docs/d': 'd\n', 'far/f': 'f\n' });
    save(origin, 'Second', { 'src/a': 'b\n' });
    git(origin, 'config', 'uploadpack.allowFilter', 'true');
    const folder = scratch();
    const identity = ['-c', 'user.name=T', '-c', 'user.email=t@example.invalid'];
    git(folder, 'clone', '-q', ...identity, '--depth=1', '--sparse', '--filter=blob:none', `file://${origin}`, '.');
    const { failures } = await played(folder, [
      'git sparse-checkout set docs && echo e >> docs/d && git commit -qam Docs',
    ]);
    expect([failures, subjects(folder), git(folder, 'status', '-s')]).toEqual([[], ['Docs', 'Second'], '']);
    expect([git(folder, 'show', 'HEAD~1:docs/d'), git(folder, 'sparse-checkout', 'list')]).toEqual(['d', 'docs']);
    expect(existsSync(join(folder, 'far'))).toBe(false);
  });

  test('LFS stores a new version, and brings an old one back', async ({ skip }) => {
    skip(!findProgram('git-lfs', process.env.PATH), 'git-lfs is not installed');
    const folder = repository();
    git(folder, 'lfs', 'install', '--local');
    save(folder, 'One', { '.gitattributes': '*.bin filter=lfs -text\n', 'a.bin': 'one' });
    const { failures, results } = await played(folder, [
      'printf two > a.bin && git status -s && git diff --stat && git commit -qam Two',
      'git checkout -q HEAD~1 && cat a.bin',
    ]);
    expect([failures, results[1]?.text]).toEqual([[], 'one']);
    expect(git(folder, 'show', 'main:a.bin')).toContain('oid sha256:');
    git(folder, 'switch', '-q', 'main');
    expect(read(folder, 'a.bin')).toBe('two');
  });
});

describe('a person is asked', () => {
  test("before a push or a pull, which then reach the remote; only the task's own commits are listed", async () => {
    const [folder, remote, other] = [repository({ a: '' }), scratch(), scratch()];
    git(remote, 'init', '-q', '--bare', '-b', 'main');
    git(folder, 'remote', 'add', 'origin', remote);
    git(folder, 'push', '-qu', 'origin', 'main');
    git(other, 'clone', '-q', '-c', 'user.name=T', '-c', 'user.email=t@example.invalid', remote, '.');
    save(other, 'Theirs', { b: '' });
    git(other, 'push', '-q');
    const { asked, failures, commits } = await played(folder, [
      'git pull -q && echo 1 > a && git commit -qam Mine && git push -q',
    ]);
    expect(asked).toMatchObject([{ personal: true, why: expect.stringContaining('with your credentials') }]);
    expect([failures, commits, subjects(remote)]).toEqual([[], ['Mine'], ['Mine', 'Theirs', 'Start']]);
  });

  test("before a fetch, which then has the user's credentials", async () => {
    const [folder, remote] = [repository(), repository({ a: '' })];
    git(remote, 'update-server-info');
    const server = createServer(({ headers, url = '' }, response) => {
      if (headers.authorization !== `Basic ${btoa('me:made-up')}`)
        return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
      const file = join(remote, '.git', url.replace(/\?.*/, ''));
      if (existsSync(file)) response.end(readFileSync(file));
      else response.writeHead(404).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    git(folder, 'remote', 'add', 'origin', `http://${address}`);
    git(
      folder,
      'config',
      'credential.helper',
      `store --file=${scratch({ logins: `http://me:made-up@${address}\n` })}/logins`,
    );
    const { asked, failures } = await played(folder, ['git fetch']);
    expect([asked.length, failures, git(folder, 'ls-tree', '--name-only', 'origin/main')]).toEqual([1, [], 'a']);
  });

  test('before a commit that is to be signed', async () => {
    const folder = repository();
    git(folder, 'config', 'commit.gpgsign', 'true');
    const { chat, replies } = await rewindable(folder);
    replies.push(write('a', ''), call('git_commit', { message: 'A' }), run('git commit -am A'));
    const why = { approval: { personal: true, why: expect.stringContaining('signs with your key') } };
    expect((await chat.work('Commit')).waiting).toMatchObject(why);
    expect((await chat.decide({ verdict: 'reject' })).waiting).toMatchObject(why);
  });
});
