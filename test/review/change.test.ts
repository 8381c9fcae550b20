import { chmodSync, existsSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { listHooks, setTrust } from '../../src/hooks/trust.ts';
import { fixFindings } from '../../src/review/settling.ts';
import { chatRoutes } from '../../src/server/routes/chats.ts';
import { traceRoutes } from '../../src/server/routes/traces.ts';
import { exportChat, importChat } from '../../src/traces/archive.ts';
import { linesOf, replay } from '../../src/traces/replay.ts';
import { sitsOn } from '../../src/view/findings.ts';
import { look } from '../checks/projects.ts';
import { git, put, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, refuse, say } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { commit, fingerprint, lines, report, review } from './support.ts';

const at = (path: string, line: number) => ({ path, line, text: `Wrong at ${line}.` });

/** `feature` is not checked out, and the working tree differs from it in every file. */
function withBranch() {
  const folder = repository({ 'app.py': 'start\n', 'lib.py': lines(3, 'shared') });
  git(folder, 'switch', '-qc', 'feature');
  commit(folder, { 'app.py': lines(5, 'branch') }, 'Count to five');
  git(folder, 'switch', '-q', 'main');
  put(folder, { 'app.py': lines(9, 'tree'), 'lib.py': lines(9, 'tree'), 'loose.py': 'tree\n' });
  return folder;
}

test('another branch is read and cited as it is, whatever the working tree holds', async () => {
  const { outcome, told } = await review(withBranch(), 'feature', [
    look('app.py'),
    look('lib.py'),
    call('search', { pattern: 'tree|shared 1' }),
    report(at('app.py', 5), at('app.py', 6), at('b/lib.py', 3), at('lib.py', 4), at('loose.py', 1), at('../x', 1)),
  ]);
  expect(told[0]).toMatch(/holds: app.py, lib.py\n[\s\S]*Count to five[\s\S]*-start\n\+1: branch 1/);
  expect(told.slice(1)).toEqual([lines(5, 'branch'), lines(3, 'shared'), expect.stringContaining('shared 1')]);
  expect(told.join()).not.toContain('tree');
  expect(outcome.findings).toEqual([at('app.py', 5), at('lib.py', 3)]);
  expect(outcome.unplaced).toEqual([at('app.py', 6), at('lib.py', 4), at('loose.py', 1), at('../x', 1)]);
});

test('the staged version is reviewed, and not what was edited since', async () => {
  const folder = repository({ 'app.py': 'start\n' });
  put(folder, { 'app.py': lines(2, 'staged') });
  git(folder, 'add', '.');
  put(folder, { 'app.py': lines(9, 'tree'), 'planned.py': 'tree\n' });
  git(folder, 'add', '-N', 'planned.py');
  const { outcome, told } = await review(folder, 'staged', [
    look('app.py'),
    report(at('app.py', 3)),
    report(at('app.py', 2)),
  ]);
  expect(told.slice(1)).toEqual([lines(2, 'staged'), expect.stringContaining('app.py has no line 3')]);
  expect([outcome.files, outcome.findings, outcome.failure]).toEqual([1, [at('app.py', 2)], undefined]);
});

test.each(['uncommitted', 'staged', 'HEAD'])('%s: renames, deletions, links and odd names', async (target) => {
  const odd = ['-dash.py', ':(glob)*.py', 'a b/"q".py', 'line\nbreak.py', 'файл.py'];
  const folder = repository({ 'old.py': lines(9), 'gone.py': lines(2, 'gone'), 'run.sh': 'true\n' });
  renameSync(join(folder, 'old.py'), join(folder, 'new.py'));
  rmSync(join(folder, 'gone.py'));
  chmodSync(join(folder, 'run.sh'), 0o755);
  symlinkSync(join(scratch({ far: 'OUTSIDE\n' }), 'far'), join(folder, 'link'));
  put(folder, { ...Object.fromEntries(odd.map((name, n) => [name, `odd ${n}\n`])), empty: '' });
  if (target !== 'uncommitted') git(folder, 'add', '-A');
  if (target === 'HEAD') git(folder, 'commit', '-qm', 'Work');

  const cited = odd.map((name) => at(name, 1));
  const replies = [look('link'), report(...cited, at('gone.py', 2), at('gone.py', 3), at('empty', 1))];
  const { outcome, told, junior, chat } = await review(folder, target, replies);
  for (const shown of [
    '--- a/old.py\n+++ b/new.py\nThe content is the same.',
    '--- a/gone.py\n+++ /dev/null\n-1: gone 1\n-2: gone 2',
    '+++ b/run.sh\nOnly the permissions changed.',
    '+++ "b/line\\nbreak.py"',
    '+++ b/empty\n',
    '+1: A link to ',
  ])
    expect(told[0]).toContain(shown);
  expect(told.join()).not.toContain('OUTSIDE');
  expect(outcome).toMatchObject({ files: 10, findings: [...cited, { ...at('gone.py', 2), removed: true }] });
  const { findings, scope } = await chatRoutes(junior)['chat/checks']({ chat: chat.id });
  expect(findings.filter((finding) => !scope?.changes.some((change) => sitsOn(finding, change)))).toEqual([]);
});

test.each(['uncommitted', 'HEAD'])('%s: what is left out is named with its reason, and never shown', async (target) => {
  const folder = repository({ 'by-hand.go': 'package a\n' });
  const inner = repository({ 'x.txt': 'HIDDEN\n' });
  renameSync(inner, join(folder, 'inner'));
  put(folder, {
    '.gitattributes': 'api/** linguist-generated\nkept.lock linguist-generated=false\n',
    '.env': 'KEY=HIDDEN-9f8e7d\n',
    'api/client.ts': 'HIDDEN\n',
    'app.min.js': 'HIDDEN\n',
    'bundle.js': 'HIDDEN;'.repeat(200),
    'by-hand.go': '// Code generated by nobody. DO NOT EDIT.\npackage a\n',
    'dump.sql': 'HIDDEN\n'.repeat(400_000),
    'kept.lock': 'kept\n',
    'logo.png': Uint8Array.from([0x89, 0x50, 0, 0, 1, 2, 0]),
    'made.go': '// Code generated by protoc. DO NOT EDIT.\nHIDDEN\n',
    'node_modules/a/index.js': 'HIDDEN\n',
    'node_modules/b/index.js': 'HIDDEN\n',
    'package-lock.json': '{"HIDDEN":1}\n',
  });
  if (target === 'HEAD') commit(folder, {});
  const { outcome, told, chat } = await review(folder, target);
  expect(outcome.leftOut?.map(({ path, why }) => `${path.replace('inner/', 'inner')} ${why}`)).toEqual([
    '.env secret',
    'api/client.ts generated',
    'app.min.js minified',
    'bundle.js minified',
    'dump.sql too large',
    'inner submodule',
    'logo.png binary',
    'made.go generated',
    'node_modules/ generated',
    'package-lock.json generated',
  ]);
  expect(chat.events('review.started')[0].changes.map(({ path }) => path)).toEqual([
    '.gitattributes',
    'by-hand.go',
    'kept.lock',
  ]);
  expect(told).toEqual([expect.stringContaining('package-lock.json (generated)')]);
  expect(told[0]).not.toContain('HIDDEN');
});

test('the secrets of the reviewed version, and of the one before it, are masked though the folder has neither', async () => {
  const [earlier, later] = ['sk-old-4f9a8b7c6d5e', 'sk-new-1a2b3c4d5e6f'];
  const folder = repository({ 'readme.md': '' });
  git(folder, 'switch', '-qc', 'feature');
  commit(folder, { 'old/.env': `OLD_KEY=${earlier}\n`, 'prod.env': `NEW_KEY=${later}\n` });
  git(folder, 'mv', 'old/.env', 'settings.txt');
  commit(folder, { 'app.py': `a = "${earlier}"\nb = "${later}"\n` });
  git(folder, 'switch', '-q', 'main');
  const replies = [look('prod.env'), look('settings.txt'), look('app.py'), report(at('prod.env', 1), at('app.py', 1))];
  const { outcome, model, told } = await review(folder, 'feature^!', replies);
  expect(outcome).toMatchObject({ findings: [at('app.py', 1)], leftOut: [{ path: 'settings.txt', why: 'secret' }] });
  expect(told[0]).toMatch(/\+1: a = "\[secret:.*\n\+2: b = "\[secret:/);
  expect(JSON.stringify(model.requests)).not.toMatch(new RegExp(`${earlier}|${later}`));
});

test.each(['uncommitted', 'staged', 'HEAD'])(
  '%s: a subfolder shows nothing of the rest of its repository',
  async (target) => {
    const folder = repository({
      '.gitattributes': '*.out linguist-generated\n',
      'api/a.py': '',
      'web/moved.py': lines(9),
    });
    git(folder, 'mv', 'web/moved.py', 'api/moved.py');
    put(folder, { 'api/a.py': 'inside\n', 'api/b.out': 'x\n', 'web/c.py': 'OUTSIDE\n' });
    if (target !== 'uncommitted') git(folder, 'add', '-A');
    if (target === 'HEAD') git(folder, 'commit', '-qm', 'Work');
    const replies = [look('../web/c.py'), look('a.py'), report(at('a.py', 1))];
    const { outcome, told, chat } = await review(join(folder, 'api'), target, replies);
    expect(chat.events('review.started')).toMatchObject([
      { subject: expect.stringMatching(/ in api\/$/), changes: [{ path: 'a.py' }, { path: 'moved.py', before: null }] },
    ]);
    expect(outcome).toMatchObject({ findings: [at('a.py', 1)], leftOut: [{ path: 'b.out' }] });
    expect([told[2], told.join().includes('OUTSIDE')]).toEqual(['inside\n', false]);
  },
);

test('a review writes nothing in the repository, and git runs none of its programs', async () => {
  const folder = withBranch();
  commit(folder, { '.gitattributes': '*.py diff=own filter=own\n' });
  put(folder, { 'app.py': 'staged\n' });
  git(folder, 'add', '.');
  git(folder, 'update-index', '--split-index');
  put(folder, { 'app.py': 'edited\n', 'new.py': 'new\n' });
  utimesSync(join(folder, 'lib.py'), 1, 1);
  const ran = join(scratch(), 'ran');
  const programs = ['diff.external', 'diff.own.textconv', 'diff.own.command', 'filter.own.clean', 'filter.own.smudge'];
  for (const name of [...programs, 'core.fsmonitor', 'core.pager']) git(folder, 'config', name, `touch ${ran}; cat`);
  const before = fingerprint(folder);
  for (const target of ['uncommitted', 'staged', 'feature', 'HEAD']) {
    const { outcome, told } = await review(folder, target, [look('app.py')]);
    expect([outcome.failure, told.length]).toEqual([undefined, 2]);
  }
  expect(fingerprint(folder)).toEqual(before);
  expect(existsSync(ran)).toBe(false);
});

test('the folder’s own hooks guard the reading of another version, and what they write is not kept', async () => {
  const folder = withBranch();
  const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'sh guard.sh' }] }] };
  put(folder, {
    '.claude/settings.json': JSON.stringify({ hooks }),
    'guard.sh': 'touch wrote; if grep -q "lib.py"; then echo Not that one >&2; exit 2; fi\n',
  });
  const first = openJunior({ baseUrl: '' });
  const site = { folder, records: first.store.records };
  await setTrust(
    site,
    (await listHooks(site)).hooks.map(({ fingerprint }) => fingerprint),
    true,
  );
  await first.close();
  const { outcome, told } = await review(folder, 'feature', [look('lib.py'), look('app.py')], { home: first.home });
  expect(told.slice(1)).toEqual([expect.stringContaining('Not that one'), lines(5, 'branch')]);
  expect([outcome.failure, existsSync(join(folder, 'wrote'))]).toEqual([undefined, false]);
});

test('a large diff goes in parts that fit, and a part with no report leaves the review incomplete', async () => {
  const folder = repository();
  put(folder, { 'a.py': lines(400, 'first'), 'b.py': lines(400, 'second'), 'c.py': lines(900, 'third') });
  const replies = [report(at('a.py', 400)), refuse(400, 'Out of memory')];
  const { outcome, told, model } = await review(folder, 'uncommitted', replies, { context: 8_192 });
  expect(outcome).toMatchObject({ findings: [at('a.py', 400)], unreviewed: ['b.py'] });
  expect(outcome.failure).toMatch(/^1 of 4 parts failed.*Out of memory/);
  expect(told[0]).toContain(
    'This is part 1 of 4 of a larger change. Judge only this part. The others change: b.py, c.py',
  );
  expect(new Set(told.join('\n').match(/^\+\d+: .*/gm)).size).toBe(1_700);
  expect(model.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([]);
});

test('a part that the context cannot hold is not taken for reviewed', async () => {
  const folder = repository({ 'AGENTS.md': `- ${'Be kind. '.repeat(50)}\n`.repeat(3) });
  put(folder, { 'a.py': lines(100, 'first') });
  const { outcome, chat } = await review(folder, 'uncommitted', [], { context: 1_600 });
  expect(outcome).toMatchObject({ unreviewed: ['a.py'], failure: expect.stringContaining('too small') });
  expect(chat.events('notice.raised')).toMatchObject([{ text: expect.stringContaining('too long') }]);
});

test('a repository with SHA-256 ids is reviewed from a linked worktree', async () => {
  const [main, linked] = [scratch(), scratch()];
  git(main, 'init', '-q', '-b', 'main', '--object-format=sha256');
  git(main, 'config', 'user.name', 'Test');
  git(main, 'config', 'user.email', 'test@example.invalid');
  commit(main, { 'app.py': 'first\n' });
  git(main, 'worktree', 'add', '-q', linked);
  commit(linked, { 'app.py': 'second\n' });
  const { outcome, told } = await review(linked, 'HEAD~1', [look('app.py'), report(at('app.py', 1))]);
  expect([told[1], outcome.findings]).toEqual(['first\n', [at('app.py', 1)]]);
});

test('a partial clone fetches nothing, and says what it lacks', async () => {
  const origin = withBranch();
  git(origin, 'config', 'uploadpack.allowFilter', 'true');
  const clone = scratch();
  git(clone, 'clone', '-q', '--no-checkout', '--filter=blob:none', pathToFileURL(origin).href, '.');
  await expect(review(clone, 'origin/feature')).rejects.toThrow('This is a partial clone');
  git(clone, 'diff', 'main...origin/feature');
  const { outcome, chat } = await review(clone, 'origin/feature', [report(at('app.py', 5))]);
  expect(outcome.findings).toEqual([at('app.py', 5)]);
  expect(chat.events('notice.raised')).toMatchObject([
    { text: expect.stringMatching(/cannot read every file.*lib.py/) },
  ]);
});

test.runIf(process.platform === 'linux')('a file that cannot be read leaves the review incomplete', async () => {
  const folder = repository();
  writeFileSync(Buffer.from(`${folder}/caf\xe9.py`, 'latin1'), 'a = 1\n');
  const { outcome } = await review(folder, 'uncommitted');
  expect(outcome).toMatchObject({ failure: '1 file could not be read.', leftOut: [{ why: 'unreadable' }] });
});

test('a reviewer that only ever cites lines that are not there has not found the change sound', async () => {
  const wrong = at('app.py', 99);
  const { outcome } = await review(withBranch(), 'feature', [
    report(wrong),
    say('Hm.'),
    say(JSON.stringify({ findings: [wrong] })),
  ]);
  expect(outcome).toMatchObject({ findings: [], unplaced: [wrong], failure: expect.stringContaining('do not exist') });
});

test('a fix waits until the reviewed branch is checked out, and names the line by its text too', async () => {
  const folder = withBranch();
  const { junior, chat, model, outcome } = await review(folder, 'feature', [
    report(at('app.py', 2)),
    say('It is fine.'),
  ]);
  await expect(fixFindings(junior.engine, chat.id, outcome.findings)).rejects.toThrow('Switch to feature first');
  git(folder, 'switch', '-qf', 'feature');
  git(folder, 'commit', '-q', '--amend', '-m', 'Reworded');
  await fixFindings(junior.engine, chat.id, outcome.findings);
  await chat.settled();
  expect(lastTold(model)).toContain('- app.py:2: Wrong at 2.\n  > branch 2');
});

test('a review has a trace, replays, and survives export and import with its diff', async () => {
  const { junior, chat, model } = await review(withBranch(), 'feature', [look('app.py'), report(at('app.py', 2))]);
  const other = openJunior(model);
  const id = importChat(other, await exportChat(junior, chat.id));
  const { trace } = await traceRoutes(other)['trace/get']({ chat: id });
  expect(trace).toMatchObject({ title: 'Review of feature since main', totals: { outcome: 'done', modelCalls: 2 } });
  expect(replay(...linesOf(other.store, id).values())).toEqual({ requests: 2, firstDifference: undefined });
  const routes = chatRoutes(other);
  const { scope, findings } = await routes['chat/checks']({ chat: id });
  const [change] = scope?.changes ?? [];
  expect([sitsOn(findings[0], change), (await routes['change/diff']({ change })).after]).toEqual([
    true,
    lines(5, 'branch'),
  ]);
});
