import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { CUT_MARK } from '../../src/protocol/tools.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { contents, toolsIn } from '../workspace/support.ts';

describe('paths', () => {
  async function garden() {
    const top = scratch({
      'garden/config.py': 'a',
      'garden/src/app.py': 'b',
      'shed/tool.txt': 'outside',
      'garden2/x': 'outside',
    });
    const root = join(top, 'garden');
    symlinkSync('../shed', join(root, 'link'));
    symlinkSync('../shed/tool.txt', join(root, 'file-link'));
    symlinkSync('../shed/missing/new.txt', join(root, 'dangling'));
    symlinkSync('src', join(root, 'inner'));
    symlinkSync('loop', join(root, 'loop'));
    return { top, root, ...(await toolsIn(root)) };
  }

  test.each([
    '../shed/tool.txt',
    'src/../../shed/tool.txt',
    '..\\shed\\tool.txt',
    '../garden2/x',
    'link/tool.txt',
    'link/new/a.txt',
    'file-link',
    'dangling',
    'dangling/a',
    'loop',
    'a\0b',
    'x'.repeat(5_000),
  ])('no tool gets out by way %#', async (path) => {
    const { top, call } = await garden();
    const before = contents(top);
    const others = {
      read_file: {},
      write_file: { content: 'x' },
      edit_file: { old_string: 'outside', new_string: 'x' },
      list_files: {},
      search: { pattern: 'outside' },
    };
    for (const [tool, args] of Object.entries(others)) {
      expect(await call(tool, { path, ...args }), tool).toMatchObject({ failed: true });
    }
    expect(await call('move_file', { path: 'config.py', to: path })).toMatchObject({ failed: true });
    expect(contents(top)).toEqual(before);
  });

  test('a link that stays inside is written through, and one that is deleted leaves its target', async () => {
    const { top, root, call, prepare } = await garden();
    expect(await prepare('read_file', { path: join(root, 'inner/app.py') })).toEqual({
      kind: 'read',
      paths: ['src/app.py'],
    });
    await call('write_file', { path: 'inner\\new.py', content: 'c' });
    await call('delete_file', { path: 'link' });
    expect([read(root, 'src/new.py'), existsSync(join(root, 'link')), read(top, 'shed/tool.txt')]).toEqual([
      'c',
      false,
      'outside',
    ]);
    expect((await call('search', { pattern: 'outside' })).text).toBe(
      'No matches. Skipped, unless given as path: dangling, file-link, inner, loop (links).',
    );
  });

  test.each([
    ['/home/user/project/config.py', 'config.py'],
    ['/path/to/src/app.py', 'src/app.py'],
    ['/workspace/src/new.py', 'src/new.py'],
    ['/even.py', 'even.py'],
    ['C:\\Users\\me\\project\\config.py', 'config.py'],
    ['~/project/config.py', 'config.py'],
  ])('the invented %s is refused in favour of %s', async (path, meant) => {
    const { prepare, call } = await garden();
    expect(await prepare('write_file', { path, content: 'x' })).toBeUndefined();
    expect((await call('read_file', { path })).text).toMatch(new RegExp(`probably ${meant}$`));
  });

  test('a folder that has vanished is named, and is not made again', async () => {
    const { root, call } = await garden();
    rmSync(root, { recursive: true });
    expect((await call('write_file', { path: 'a', content: 'a' })).text).toContain(`${root} does not exist`);
    expect(existsSync(root)).toBe(false);
  });
});

describe('read_file', () => {
  test('gives a long file in pages that add up to it', async () => {
    const text = Array.from({ length: 200 }, (_, index) => `line ${index + 1}\n`).join('');
    const { call } = await toolsIn(scratch({ a: text }), { outputBytes: 500 });
    let whole = '';
    for (let offset = 1; offset; ) {
      const { text: page, cut = false } = await call('read_file', { path: 'a', offset });
      expect(cut).toBe(page.includes(CUT_MARK));
      expect(page.length).toBeLessThanOrEqual(500);
      whole += page.split(CUT_MARK)[0].replace(new RegExp(`^.lines ${offset}-\\d+ of 200.\n`), '');
      offset = Number(/offset=(\d+)/.exec(page)?.[1]);
    }
    expect(whole).toBe(text);
    expect((await call('read_file', { path: 'a', offset: 199, limit: 2 })).text).toBe(
      '[lines 199-200 of 200]\nline 199\nline 200\n',
    );
  });

  test('says what a file is when it cannot show it', async () => {
    const folder = scratch({
      'src/app.py': '',
      huge: '',
      image: Buffer.from([0xff, 0xd8, 0, 0, 1]),
      long: 'x'.repeat(50_000),
    });
    truncateSync(join(folder, 'huge'), 2 ** 33);
    execFileSync('mkfifo', [join(folder, 'pipe')]);
    const { call } = await toolsIn(folder);
    const answers = {
      'src/app.py': 'empty',
      huge: 'too large',
      image: 'binary',
      long: 'long line 1',
      pipe: 'pipe',
      src: 'list_files',
      'app.js': 'Did you mean src/app.py?',
    };
    for (const [path, answer] of Object.entries(answers))
      expect((await call('read_file', { path })).text).toContain(answer);
  });
});

describe('list_files and search', () => {
  const project = {
    '.gitignore': 'dist/\n*.gen.py\n',
    '.env': 'needle=1',
    'keys/server.pem': 'needle',
    'dist/out.py': 'needle',
    'src/a.py': 'x = 1\r\nneedle(2)\r\n',
    'src/a.gen.py': 'needle',
    'src/deep/b.ps1': Buffer.from('\ufeffneedle ü\r\n', 'utf16le'),
  };

  test.each([scratch, repository])('honour ignore files and keep secrets in a %o', async (make) => {
    const folder = make(project);
    put(folder, { 'node_modules/x/index.js': 'needle' });
    const { call } = await toolsIn(folder);
    const text = async (name: string, args: Record<string, unknown>) => (await call(name, args)).text;
    expect(await text('list_files', {})).toBe('.env\n.gitignore\nkeys/server.pem\nsrc/a.py\nsrc/deep/b.ps1');
    expect(await text('list_files', { glob: '*.py' })).toBe('src/a.py');
    expect(await text('list_files', { path: 'src', glob: 'deep/*' })).toBe('src/deep/b.ps1');
    expect(await text('list_files', { path: 'dist' })).toBe('dist/out.py');
    expect(await text('search', { pattern: 'needle' })).toBe('src/a.py\n2: needle(2)\nsrc/deep/b.ps1\n1: needle ü');
    expect(await text('search', { pattern: 'needle(', path: 'src' })).toBe('src/a.py\n2: needle(2)');
    expect(await text('search', { pattern: '= 1$' })).toBe('src/a.py\n1: x = 1');
    expect(await text('search', { pattern: '.', glob: '{.env,*.pem}' })).toBe(
      'No matches. Skipped, unless given as path: .env, keys/server.pem (secrets); node_modules/ (packages).',
    );
    expect(await text('search', { pattern: '--files', path: 'src' })).toBe('No matches.');
  });

  test('a search beyond ASCII finds its words in legacy encodings too', async () => {
    const russian = 'x = 1\r\n# привет, это проверка поиска';
    const { call } = await toolsIn(
      scratch({
        'a.py': iconv.encode(russian, 'windows-1251'),
        'b.txt': iconv.encode('Grüße\n', 'windows-1252'),
        'c.py': iconv.encode(`\n${russian}`, 'koi8-r'),
        'd.md': 'Привет\n',
        '.env': iconv.encode(russian, 'windows-1251'),
      }),
    );
    const line = '# привет, это проверка поиска';
    expect((await call('search', { pattern: 'привет' })).text).toBe(
      `a.py\n2: ${line}\nc.py\n3: ${line}\nd.md\n1: Привет`,
    );
    expect((await call('search', { pattern: 'ü.e$', path: 'b.txt' })).text).toBe('b.txt\n1: Grüße');
  });

  test('an ignore file above a repository does not hide it', async () => {
    const top = scratch({ '.gitignore': '*\n', 'project/a.txt': 'a' });
    git(join(top, 'project'), 'init', '-q');
    expect((await (await toolsIn(join(top, 'project'))).call('list_files')).text).toBe('a.txt');
  });

  test('a large answer is capped, and a listing keeps the top of the tree', async () => {
    const folder = scratch({ 'z.txt': `${'x'.repeat(9_000)}needle` });
    put(folder, Object.fromEntries(Array.from({ length: 400 }, (_, index) => [`data/rows/${index}.csv`, 'needle'])));
    const { call } = await toolsIn(folder, { outputBytes: 1_000 });
    const [listed, found] = [(await call('list_files')).text, (await call('search', { pattern: 'needle' })).text];
    expect(listed).toMatch(/z\.txt\n\[junior: cut \d+ more files \(data\/rows \d+\)/);
    expect(found).toContain(CUT_MARK);
    expect(Math.max(listed.length, found.length)).toBeLessThanOrEqual(1_000);
    expect((await call('search', { pattern: 'needle', path: 'z.txt' })).text).toMatch(/^z\.txt\n1: …x{80}needle/);
  });
});

describe('move_file and delete_file', () => {
  test('take files and folders, and overwrite nothing', async () => {
    const folder = scratch({ 'a.txt': 'a', 'b.txt': 'b', 'old/x/c.txt': 'c' });
    const { call, prepare } = await toolsIn(folder);
    for (const to of ['b.txt', 'b.txt/a.txt'])
      expect((await call('move_file', { path: 'a.txt', to })).failed).toBe(true);
    expect((await call('move_file', { path: 'old', to: 'old/x' })).failed).toBe(true);
    expect((await call('move_file', { path: 'a.txt', to: 'old' })).text).toBe('Moved to old/a.txt.');
    expect((await call('move_file', { path: 'old/a.txt', to: 'old/' })).text).toBe(
      'No change: old/a.txt is there already.',
    );
    await call('move_file', { path: 'old', to: 'new' });
    expect(await prepare('delete_file', { path: 'new' })).toMatchObject({
      changes: [
        { path: 'new/a.txt', after: null },
        { path: 'new/x/c.txt', after: null },
      ],
    });
    await call('delete_file', { path: 'new' });
    expect([(await call('delete_file', { path: '.' })).failed, readdirSync(folder)]).toEqual([true, ['b.txt']]);
  });
});
