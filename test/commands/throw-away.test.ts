import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { need, overlays, placeIn, userHome } from './places.ts';
import { needSandbox } from './processes.ts';

beforeEach(needSandbox);
afterEach(() => void vi.unstubAllEnvs());

describe.for([true, false])('with overlays: %s', (overlaid) => {
  beforeEach((context) => overlays(overlaid, context));

  test('a throw-away command changes neither the project, an opened folder, a cache nor what later commands see', async () => {
    const [shed, user] = [scratch(), userHome({ '.cache/old': '' })];
    const { run, print, root, shell } = placeIn(repository({ a: 'old\n' }));
    const kept = shell.keep('kept');
    const places = `${shed} $TMPDIR \${XDG_CACHE_HOME:-~/.cache} $CARGO_HOME`;
    const ran = await run(
      `echo new >> a; git branch b; for to in ${places}; do mkdir -p $to/made; done; cat a ${kept}`,
      { discard: true, folders: [shed] },
    );

    expect([ran.writes, await shell.overlays()]).toEqual([overlaid ? 'discarded' : 'refused', overlaid]);
    expect(ran.output).toMatch(overlaid ? /^old\nnew\nkept$/ : /old\nkept$/);
    expect([read(root, 'a'), git(root, 'branch'), readdirSync(root).sort()]).toEqual([
      'old\n',
      '* main',
      ['.git', 'a'],
    ]);
    expect([readdirSync(shed), readdirSync(join(user, '.cache'))]).toEqual([[], ['old']]);
    expect(await print(`find ${places} -name made 2>/dev/null`)).toBe('');
  });

  test('pytest runs in it', async (context) => {
    need(context, 'pytest');
    const { run, root } = placeIn(
      scratch({
        'pytest.ini': '[pytest]\nfilterwarnings = error',
        'test_a.py': 'def test_a(tmp_path):\n  (tmp_path / "a").touch()',
      }),
    );
    expect(await run('pytest -q', { discard: true })).toMatchObject({ exitCode: 0, hindrances: [] });
    expect(readdirSync(root).sort()).toEqual(['pytest.ini', 'test_a.py']);
  });

  test('spared folders and the scratch folder keep what is written', async () => {
    const { run, root, shell } = placeIn(scratch({ a: 'old', 'build/b': 'old' }));
    await run('echo new > a; printf new > build/b; printf report > $TMPDIR/r', {
      discard: true,
      spare: [join(root, 'build')],
    });
    expect([read(root, 'a'), read(root, 'build/b'), read(shell.scratch() ?? '', 'r')]).toEqual([
      'old',
      'new',
      'report',
    ]);
  });

  describe.runIf(process.platform === 'linux')('a copy', () => {
    test('loads its own workspace package, even through an installed one, and so does a copy of it', async () => {
      const folder = repository({
        'packages/core/index.js': 'module.exports = "original"',
        '.gitignore': 'node_modules',
      });
      put(folder, { 'node_modules/plugin/index.js': 'module.exports = require("core")' });
      symlinkSync('../packages/core', join(folder, 'node_modules/core'));
      const copy = await placeIn(folder).copy();
      put(copy.root, { 'packages/core/index.js': 'module.exports = "copied"' });
      await copy.run(
        'mkdir node_modules/new; echo "module.exports = 7" > node_modules/new/index.js; echo >> node_modules/plugin/index.js',
      );
      const second = await copy.copy();
      put(second.root, { 'packages/core/index.js': 'module.exports = "second"' });

      const line = `node -p 'require("plugin") + require("new")'; git log --format=%s; pwd`;
      expect(await copy.print(line)).toBe(`copied7\nStart\n${folder}`);
      expect(await second.print(line, { discard: true })).toBe(`second7\nStart\n${folder}`);
      expect([await copy.faithful(), await second.faithful()]).toEqual([true, true]);
      expect(readdirSync(join(folder, 'node_modules'))).toEqual(['core', 'plugin']);
      expect(read(folder, 'node_modules/plugin/index.js')).toBe('module.exports = require("core")');
    });

    test('loads its own editable Python package, in the sandbox and out of it', async (context) => {
      need(context, 'python3');
      const folder = scratch({ 'pyproject.toml': '', 'lib/pond.py': 'print("original")' });
      execFileSync('python3', ['-m', 'venv', '--without-pip', 'env'], { cwd: folder });
      const [python = ''] = readdirSync(join(folder, 'env/lib'));
      put(folder, { [`env/lib/${python}/site-packages/pond.pth`]: join(folder, 'lib') });
      const copy = await placeIn(folder).copy();
      put(copy.root, { 'lib/pond.py': 'print("copied")' });

      expect(await copy.print('python -c "import pond"')).toBe('copied');
      expect(await copy.print('python -c "import pond"', { unsandboxed: true })).toBe('copied');
      const installing = await copy.run(`touch env/lib/${python}/site-packages/new.py`);
      expect(installing.hindrances).toEqual(
        overlaid ? [] : [expect.stringContaining('already installed are read-only')],
      );
      expect(readdirSync(join(folder, `env/lib/${python}/site-packages`))).toEqual(['pond.pth']);
    });
  });
});

describe.runIf(process.platform === 'linux')('a copy at the path of its project', () => {
  test('takes the writes to that path, and keeps its guards', async () => {
    const folder = repository({ 'sub/a': '', '.env': 'A=1' });
    const copy = await placeIn(folder).copy();
    const printed = await copy.print(`echo x > ../.env; echo x > ${folder}/sub/b; realpath b`, {
      cwd: join(copy.root, 'sub'),
    });
    expect(printed.split('\n').at(-1)).toBe(join(folder, 'sub/b'));
    expect([read(copy.root, 'sub/b'), read(copy.root, '.env'), git(folder, 'status', '--short')]).toEqual([
      'x\n',
      'A=1',
      '',
    ]);
  });

  test('is not called faithful where there is no sandbox, unless nothing installed can lead back', async () => {
    const [python, plain] = [placeIn(scratch({ 'setup.py': '' })), placeIn(scratch({ 'go.mod': '' }))];
    const copies = [await python.copy(), await plain.copy()];
    vi.stubEnv('PATH', scratch());
    expect(await Promise.all(copies.map((copy) => copy.faithful()))).toEqual([false, true]);
  });
});

test('the copy of a shallow, sparse clone without blobs can commit, and loses no file by it', async () => {
  const source = repository({ 'src/a': 'a', 'docs/d': 'd' });
  git(source, 'config', 'uploadpack.allowFilter', 'true');
  git(source, 'commit', '-q', '--allow-empty', '-m', 'Second');
  const part = join(scratch(), 'part');
  mkdirSync(part);
  git(part, 'clone', '-q', '--depth=1', '--sparse', '--filter=blob:none', `file://${source}`, '.');
  git(part, 'sparse-checkout', 'set', 'src');
  const { root, print } = await placeIn(part).copy();
  expect([await print('git status --short; git log --format=%s'), existsSync(join(root, 'docs'))]).toEqual([
    'Second',
    false,
  ]);
  put(root, { 'src/a': 'changed' });
  git(root, '-c', 'user.name=T', '-c', 'user.email=t@example.invalid', 'commit', '-qam', 'Third');
  expect(git(root, 'ls-tree', '-r', '--name-only', 'HEAD')).toBe('docs/d\nsrc/a');
});
