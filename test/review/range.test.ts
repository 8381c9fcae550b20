import { pathToFileURL } from 'node:url';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Problem } from '../../src/protocol/problem.ts';
import { findChange } from '../../src/review/git-change.ts';
import { git, put, repository, scratch } from '../support/folders.ts';
import { commit, targetOf } from './support.ts';

async function found(cwd: string, target: string) {
  const { subject, files } = await findChange(targetOf(target), { cwd });
  return [subject.replace(/\b[\da-f]{7}$/, 'ID'), ...files.map(({ path }) => path)].join(', ');
}

/** `feature` has two commits, and `main` has gone on since. */
function forked() {
  const folder = repository({ 'first.txt': 'first\n' });
  git(folder, 'switch', '-qc', 'feature');
  commit(folder, { 'a.txt': 'a\n' });
  commit(folder, { 'b.txt': 'b\n' });
  git(folder, 'tag', '-am', 'One', 'v1');
  git(folder, 'switch', '-q', 'main');
  commit(folder, { 'later.txt': 'later\n' });
  return folder;
}

test('a branch or a range is what it adds since the merge base, and anything else is one commit', async () => {
  const folder = forked();
  for (const range of ['feature', 'main..feature', 'main...feature', ' refs/heads/feature '])
    expect(await found(folder, range)).toBe('feature since main, a.txt, b.txt');
  for (const range of ['v1', 'feature^!', git(folder, 'rev-parse', '--short', 'feature')])
    expect(await found(folder, range)).toBe('commit ID, b.txt');
  expect(await found(folder, 'HEAD')).toBe('commit ID, later.txt');
  expect(await found(folder, 'HEAD~1')).toBe('commit ID, first.txt');
  expect(await found(folder, 'feature..')).toBe('main since feature, later.txt');
  expect(await found(folder, 'main..main')).toBe('main since main');
  git(folder, 'merge', '-q', '--no-edit', 'feature');
  expect(await found(folder, 'HEAD')).toBe('commit ID, a.txt, b.txt');
});

test('the main branch stands for the current one’s work, or for what is not pushed, and is never an empty review', async () => {
  const folder = forked();
  await expect(found(folder, 'main')).rejects.toThrow('main is the main branch');
  const clone = scratch();
  git(clone, 'clone', '-q', '-c', 'user.name=T', '-c', 'user.email=t@example.invalid', folder, '.');
  commit(clone, { 'unpushed.txt': 'x\n' });
  expect(await found(clone, 'main')).toBe('main since origin/main, unpushed.txt');
  git(folder, 'switch', '-q', 'feature');
  expect(await found(folder, 'main')).toBe('feature since main, a.txt, b.txt');

  // The local main branch is now behind the one that the work began from.
  git(clone, 'switch', '-qc', 'topic', 'origin/main');
  commit(clone, { 'topic.txt': 'x\n' });
  git(clone, 'branch', '-f', 'main', 'origin/main~1');
  expect(await found(clone, 'topic')).toBe('topic since origin/main, topic.txt');
});

test('with no main branch, a branch is compared with the current one', async () => {
  const folder = forked();
  git(folder, 'branch', '-m', 'trunk');
  expect(await found(folder, 'feature')).toBe('feature since trunk, a.txt, b.txt');
  await expect(found(folder, 'trunk')).rejects.toThrow('no main branch');
});

test.each([
  ['nowhere', 'There is no branch or commit "nowhere"'],
  ['main..nowhere', 'There is no branch or commit "nowhere"'],
  ['^main', 'There is no branch or commit'],
  ['HEAD:first.txt', 'There is no branch or commit'],
  ['--output=out.txt', 'cannot be the name'],
  ['main..--all', 'cannot be the name'],
  ['a\0b', 'cannot be the name'],
  [' ', 'The range is empty'],
])('the range %j is refused with its cause', async (range, cause) => {
  await expect(found(repository({ 'first.txt': '' }), range)).rejects.toThrow(cause);
});

test('any text is a range or a plain refusal', async () => {
  const folder = forked();
  const piece = fc.constantFrom(
    'main',
    'feature',
    'HEAD',
    '..',
    '.',
    '-',
    '^',
    '!',
    '~',
    '@',
    '{',
    '}',
    ':',
    '/',
    ' ',
    '1',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 4 }), async (pieces) => {
      const result = await found(folder, pieces.join('')).catch((error) => error);
      if (result instanceof Problem) expect(result.message).not.toContain('Git failed');
      else expect(result).toMatch(/^commit ID| since /);
    }),
    { seed: 7, numRuns: 60 },
  );
});

test('a shallow clone’s edge is not taken for a first commit', async () => {
  const clone = scratch();
  git(clone, 'clone', '-q', '--depth=1', '--no-single-branch', pathToFileURL(forked()).href, '.');
  await expect(found(clone, 'HEAD')).rejects.toThrow('shallow');
  await expect(found(clone, 'origin/feature')).rejects.toThrow(/no commit in common.*shallow/);
});

test('a repository with no commits has staged and uncommitted work, and a plain folder has neither', async () => {
  const folder = scratch({ 'staged.txt': 'a\n', 'loose.txt': 'b\n' });
  await expect(found(folder, 'uncommitted')).rejects.toThrow('is not in a git repository');
  git(folder, 'init', '-q');
  git(folder, 'add', 'staged.txt');
  expect(await found(folder, 'staged')).toBe('the staged changes, staged.txt');
  expect(await found(folder, 'uncommitted')).toBe('the uncommitted changes, loose.txt, staged.txt');
  await expect(found(folder, 'HEAD')).rejects.toThrow('no commits yet');
});

test('a conflict is uncommitted work, and cannot be reviewed as staged', async () => {
  const folder = forked();
  commit(folder, { 'a.txt': 'mine\n' });
  expect(() => git(folder, 'merge', 'feature')).toThrow();
  await expect(found(folder, 'staged')).rejects.toThrow('a.txt has a conflict');
  expect(await found(folder, 'uncommitted')).toBe('the uncommitted changes, a.txt, b.txt');
});

test('a file that was only touched, is ignored, or differs only by git’s line endings, is no change', async () => {
  const folder = repository({
    'a.txt': 'a\n',
    '.gitignore': '*.log\n',
    '.gitattributes': '*.bat eol=crlf\n',
    'b.bat': 'b\r\n',
  });
  put(folder, { 'a.txt': 'a\n', 'b.bat': 'b\r\n', 'out.log': 'x\n' });
  expect(await found(folder, 'uncommitted')).toBe('the uncommitted changes');
});
