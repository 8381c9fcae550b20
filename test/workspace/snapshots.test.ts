import { execSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { applyChanges, reversed } from '../../src/workspace/journal.ts';
import { openSnapshots } from '../../src/workspace/snapshots.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { contents, workspace } from './support.ts';

function watching(folder: string, quota?: number) {
  const { ws, home } = workspace(folder, quota);
  const snapshots = openSnapshots(ws, home);
  async function run(command: string | (() => void)) {
    const snapshot = await snapshots.take({});
    if (typeof command === 'string') execSync(command, { cwd: folder, stdio: 'pipe' });
    else command();
    const { changes, uncovered } = await snapshots.changesSince(snapshot);
    return {
      paths: changes.map(({ path }) => path),
      uncovered: uncovered.map(({ path }) => path),
      whys: uncovered.map(({ why }) => why).join(),
      undo: () => applyChanges(ws, changes.map(reversed)),
    };
  }
  return { ws, home, snapshots, run };
}

test('whatever a command does to files is undone exactly, with no repository', async () => {
  const folder = scratch({
    'a.txt': 'a\n',
    'run.sh': 'x',
    key: 'k',
    swap: 'file',
    'dir/in.txt': 'in',
    'ü [1]*.txt': 'u',
  });
  chmodSync(join(folder, 'key'), 0o600);
  const before = contents(folder);
  const ran = await watching(folder).run(
    'echo b > a.txt; chmod +x run.sh; rm key swap ü*; mkdir swap; echo x > swap/x; rm -r dir; ln -s swap dir',
  );
  expect(ran.paths).toEqual(['a.txt', 'dir', 'dir/in.txt', 'key', 'run.sh', 'swap', 'swap/x', 'ü [1]*.txt']);
  ran.undo();
  expect(contents(folder)).toEqual(before);
});

test("the project's attributes and inherited git variables change nothing", async () => {
  const folder = repository({ '.gitattributes': '* text=auto ident\n*.ps1 working-tree-encoding=UTF-16\n' });
  put(folder, { 'a.txt': 'one\r\n$Id: kept $\r\n', 'b.ps1': Buffer.from('\ufeffhi\r\n', 'utf16le') });
  const before = contents(folder);
  vi.stubEnv('GIT_INDEX_FILE', join(folder, '.git/index'));
  vi.stubEnv('GIT_OBJECT_DIRECTORY', join(folder, '.git/objects'));
  onTestFinished(() => void vi.unstubAllEnvs());
  (await watching(folder).run('rm a.txt b.ps1')).undo();
  expect(contents(folder)).toEqual(before);
});

test('files of nested repositories and submodules are covered, and no .git is touched', async () => {
  const folder = repository({ 'top.txt': 't' });
  git(folder, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', repository({ 's.txt': 's' }), 'sub');
  execSync('git init -q libs/gear && git init -q libs/gear/inner && git init -q empty', { cwd: folder });
  put(folder, { 'sub/s.txt': 'dirty', 'libs/gear/g.txt': 'g', 'libs/gear/inner/i.txt': 'i' });
  const before = contents(folder);
  const ran = await watching(folder).run(
    'for f in sub/s.txt libs/gear/g.txt libs/gear/inner/i.txt empty/new; do echo x > $f; done',
  );
  expect(ran.paths).toEqual(['empty/new', 'libs/gear/g.txt', 'libs/gear/inner/i.txt', 'sub/s.txt']);
  ran.undo();
  expect(contents(folder)).toEqual(before);
});

test('a subfolder and a second worktree are recorded by themselves', async () => {
  const north = repository({ 'ui/a.txt': 'a', 'jobs/q.py': 'q' });
  const south = join(scratch(), 'south');
  git(north, 'worktree', 'add', '-q', south);
  const ran = await watching(join(south, 'ui')).run('echo b > a.txt; echo r > ../jobs/q.py');
  ran.undo();
  expect([ran.paths, read(south, 'ui/a.txt'), read(south, 'jobs/q.py')]).toEqual([['a.txt'], 'a', 'r\n']);
  expect((await watching(south).run('echo c > ui/a.txt')).paths).toEqual(['ui/a.txt']);
  expect(git(north, 'status', '--short')).toBe('');
});

test('a loose ignored file is covered, a changed ignored folder is named, and caches are passed over', async () => {
  const folder = scratch({ '.gitignore': '.env\ndist/\nstill/\n', '.env': 'A=1', 'dist/x/a.js': 'a', 'still/b': 'b' });
  const ran = await watching(folder).run('rm .env; echo new > dist/x/a.js; mkdir __pycache__; touch __pycache__/a.pyc');
  expect([ran.paths, ran.uncovered]).toEqual([['.env'], ['dist/']]);
});

test('files that only stop or start being ignored are neither new nor deleted', async () => {
  const folder = scratch({ '.gitignore': 'scans/\n', 'scans/a.tif': 'scan', 'notes/a.md': 'note' });
  const before = contents(folder);
  const ran = await watching(folder).run('echo notes/ > .gitignore');
  expect(ran.paths).toEqual(['.gitignore']);
  ran.undo();
  expect(contents(folder)).toEqual(before);
});

test('a huge file is never stored, and is named when it changes', async () => {
  const folder = scratch({ 'disk.img': '', 'grows.bin': 'small', 'a.txt': 'a' });
  truncateSync(join(folder, 'disk.img'), 30 * 2 ** 30);
  const { run } = watching(folder);
  expect(await run('echo b > a.txt')).toMatchObject({ paths: ['a.txt'], uncovered: [] });
  const ran = await run(() => {
    writeFileSync(join(folder, 'disk.img'), 'now small');
    truncateSync(join(folder, 'grows.bin'), 2 ** 30);
  });
  expect([ran.paths, ran.uncovered.sort()]).toEqual([[], ['disk.img', 'grows.bin']]);
});

test('what could not be read is not taken for new later', async ({ skip }) => {
  skip(process.getuid?.() === 0, 'root can read every file');
  const folder = scratch({ locked: 'l', 'closed/a.txt': 'a', 'a.txt': 'a' });
  execSync('chmod 0 locked closed', { cwd: folder });
  const ran = await watching(folder).run('chmod 700 locked closed; echo b > a.txt');
  expect([ran.paths, ran.uncovered.sort()]).toEqual([['a.txt'], ['closed/', 'locked']]);
});

test('past the quota the small files are still covered, and the rest is named', async () => {
  const folder = scratch({ 'small.txt': 'a', 'big.txt': 'b'.repeat(900_000) });
  const ran = await watching(folder, 500_000).run('echo x >> small.txt; echo x >> big.txt');
  expect(ran).toMatchObject({ paths: ['small.txt'], uncovered: ['big.txt'], whys: expect.stringContaining('quota') });
});

test('old snapshots make room for new ones', async () => {
  const folder = scratch();
  const { snapshots, home, run } = watching(folder, 1_000_000);
  for (let version = 0; version < 3; version++) {
    put(folder, { data: randomBytes(300_000) });
    await snapshots.take({});
  }
  execSync('find snapshots -path "*/objects/*" -exec touch -t 200001010000 {} +', { cwd: home });
  vi.setSystemTime(Date.now() + 2 * 24 * 3_600_000);
  onTestFinished(() => void vi.useRealTimers());
  expect(await run(() => put(folder, { more: randomBytes(300_000) }))).toMatchObject({
    paths: ['more'],
    uncovered: [],
  });
});

test('a lost store is reported, never read as an empty folder', async () => {
  const folder = scratch({ 'a.txt': 'a' });
  const { run, home } = watching(folder);
  const ran = await run(() => {
    put(folder, { 'a.txt': 'b' });
    rmSync(join(home, 'snapshots'), { recursive: true });
  });
  expect(ran).toMatchObject({ paths: [], uncovered: ['.'] });
});

test('a damaged store is started afresh', async () => {
  const { run, home } = watching(scratch({ 'a.txt': 'a' }));
  await run('true');
  for (const store of readdirSync(join(home, 'snapshots'))) put(home, { [`snapshots/${store}/index`]: 'garbage' });
  expect((await run('echo b > a.txt')).paths).toEqual(['a.txt']);
});

test('several chats snapshot one folder at once, and only the first shows progress', async () => {
  const folder = scratch(Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`f/${index}`, `${index}`])));
  const { ws, home, snapshots } = watching(folder);
  const labels: string[] = [];
  const onProgress = (label: string) => labels.push(label);
  const taken = await Promise.all([1, 2, 3].map(() => openSnapshots(ws, home).take({ onProgress })));
  expect(labels.splice(0)).toContain('Recording files: 0 of 600');
  put(folder, { 'f/7': 'changed' });
  for (const snapshot of taken)
    expect((await snapshots.changesSince(snapshot)).changes).toMatchObject([{ path: 'f/7' }]);
  await snapshots.take({ onProgress });
  expect(labels).toEqual([]);
});

test('with no git installed, a command can still run and is said to be uncovered', async () => {
  vi.stubEnv('PATH', scratch());
  onTestFinished(() => void vi.unstubAllEnvs());
  const { snapshots } = watching(scratch({ 'a.txt': 'a' }));
  const { uncovered } = await snapshots.changesSince(await snapshots.take({}));
  expect(uncovered).toEqual([{ path: '.', why: expect.stringContaining('Git is not installed') }]);
});
