import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CUT_MARK } from '../../src/protocol/tools.ts';
import { globFilter } from '../../src/workspace/listing.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { toolsIn } from '../workspace/support.ts';

async function answersIn(folder: string, outputBytes = 30_000) {
  const { call } = await toolsIn(folder, { outputBytes });
  return async (name: string, args: Record<string, unknown> = {}) => (await call(name, args)).text;
}
const keptBy = (text: string) => / in (\S+)\]$/.exec(text)?.[1] ?? '';

describe('what is skipped', () => {
  test('a tracked file is found whatever ignores it, unless it is gone or behind a link', async () => {
    const names = ['jobs/nightly.py', 'jobs/gone.py', 'moved/a.py', 'node_modules/own/a.js', 'old.py'];
    const folder = repository(Object.fromEntries(names.map((name) => [name, 'needle\n'])));
    put(folder, { '.gitignore': 'jobs/*\nmoved\n', '.ignore': 'old.py\n', 'jobs/new.py': 'needle\n' });
    for (const name of ['jobs/gone.py', 'moved']) rmSync(join(folder, name), { recursive: true });
    symlinkSync(scratch({ 'a.py': 'needle outside\n' }), join(folder, 'moved'));
    const answer = await answersIn(folder);
    expect(await answer('list_files', { glob: '*.{py,js}' })).toBe('jobs/nightly.py\nnode_modules/own/a.js\nold.py');
    expect(await answer('search', { pattern: 'needle', output_mode: 'count' })).toBe(
      'jobs/nightly.py (1)\nnode_modules/own/a.js (1)\nold.py (1)',
    );
    expect(await answer('list_files', { path: 'jobs' })).toBe('jobs/new.py\njobs/nightly.py');
    expect(git(folder, 'diff', '--cached')).toBe('');
  });

  test('an empty answer names the ignored and binary files that match, and what was not looked into', async () => {
    const folder = scratch({
      '.gitignore': 'dist\n.env\n',
      '.env': 'built',
      'a.txt': 'plain',
      'data.bin': 'packed\0',
      'dist/deep/out.js': 'built',
      'node_modules/x/a.js': 'built',
      'web/node_modules/y/a.js': '',
    });
    symlinkSync(scratch({ 'a.js': 'built' }), join(folder, 'shared'));
    const answer = await answersIn(folder);
    const skipped = 'every node_modules/ (packages); shared (links).';
    expect(await answer('search', { pattern: 'built' })).toBe(
      `No matches but in ignored files: dist/deep/out.js. Skipped, unless given as path: .env (secrets); ${skipped}`,
    );
    expect(await answer('search', { pattern: 'packed' })).toContain('No matches but in binary files: data.bin.');
    expect(await answer('list_files', { glob: '*.js' })).toBe(
      `No files but ignored ones: dist/deep/out.js. Skipped, unless given as path: ${skipped}`,
    );
    expect(await answer('search', { pattern: 'plain', glob: '*.py' })).toContain('The glob fits none of the 3 files');
    expect(await answer('search', { pattern: 'built', path: 'node_modules' })).toBe('node_modules/x/a.js\n1: built');
  });

  test.each([
    ['app/[lang]/(shop)/**', 'app/[lang]/(shop)/cart/page.tsx'],
    ['app/[[...rest]]/*.{ts,tsx}', 'app/[[...rest]]/page.tsx'],
    ['**/(shop)/**/*.[jt]sx', 'app/[lang]/(shop)/cart/page.tsx'],
    ['[post-id].tsx', 'app/[post-id].tsx'],
    ['{{name}}/*.py', '{{name}}/a.py'],
    ['c++/', 'c++/a.h'],
    ['*.py, *.h', 'c++/a.h\n{{name}}/a.py'],
    ['!app/**', 'c++/a.h\n{{name}}/a.py'],
  ])('the glob %s finds what it names', async (glob, expected) => {
    const names = [
      'app/[lang]/(shop)/cart/page.tsx',
      'app/[[...rest]]/page.tsx',
      'app/[post-id].tsx',
      '{{name}}/a.py',
      'c++/a.h',
    ];
    const answer = await answersIn(scratch(Object.fromEntries(names.map((name) => [name, '']))));
    expect(await answer('list_files', { glob })).toBe(expected);
  });

  test('any path, given as a glob, fits itself', async () => {
    const root = scratch();
    const name = fc.string({ unit: fc.constantFrom(...'ab-[](){}+@$ '), minLength: 1, maxLength: 6 });
    const property = fc.asyncProperty(fc.array(name, { minLength: 1, maxLength: 3 }), async (names) => {
      expect((await globFilter(root, { glob: names.join('/') }))(names.join('/'))).toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test.each([
    ['rows[0]', '[No match as a regex. As plain text:]\na.py\n1: x = rows[0]'],
    ['\\]\\ny =', 'a.py\n1: x = rows[0]\ny = 2'],
    ['y =\\|z =', '[No match as a regex. With \\| as "or":]\na.py\n2: y = 2'],
    ['café', '[No match as a regex. With accents as marks of their own:]\na.py\n3: cafe\u0301'],
    ['total(', 'No matches. The pattern is no regex (unclosed group), so it was taken as text.'],
  ])('the pattern %s is read as it was meant', async (pattern, expected) => {
    expect(
      await (await answersIn(scratch({ 'a.py': 'x = rows[0]\r\ny = 2\r\ncafe\u0301' })))('search', { pattern }),
    ).toBe(expected);
  });
});

describe('a name that is not there', () => {
  test('gets its look-alike, spelled so that it can be copied, and changes nothing', async () => {
    const name = 'Notes/Potter’s list – 9.15\u202fAM.md';
    const folder = scratch({ [name]: 'glaze', '.gitignore': 'Notes\n' });
    const answer = await answersIn(folder);
    const path = "notes/Potter's list - 9.15 AM.md";
    const meant = 'Notes/Potter’s list – 9.15\\u202fAM.md';
    expect(await answer('delete_file', { path })).toContain(`Did you mean ${meant}?`);
    expect(await answer('read_file', { path: meant })).toBe('glaze');
    expect(await answer('write_file', { path, content: 'new' })).toContain(`${meant} is another file`);
    expect(read(folder, name)).toBe('glaze');
  });

  test.each([
    ['read_file', 'kiln/firing.py', 'src/kiln/firing.py'],
    ['read_file', 'src/kiln/fireing.py', 'src/kiln/firing.py'],
    ['list_files', 'kiln', 'src/kiln'],
  ])('to %s, %s suggests %s', async (tool, path, meant) => {
    const answer = await answersIn(scratch({ 'src/kiln/firing.py': '', 'test/firing.py': '' }));
    expect(await answer(tool, { path })).toContain(`Did you mean ${meant}?`);
  });
});

describe('a cut answer', () => {
  const files = (count: number, lines: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${100 + n}.py`, 'old_name()\n'.repeat(lines + n)]));

  test('of a search names every file with its count, and shows lines of each', async () => {
    const answer = await answersIn(scratch(files(25, 20)), 2_000);
    const text = await answer('search', { pattern: 'old_name' });
    for (let n = 0; n < 25; n++) expect(text).toContain(`f${100 + n}.py (${20 + n})\n1: old_name()\n`);
    expect([text.length <= 2_000, text.includes('800 matches in 25 files')]).toEqual([true, true]);
    expect(readFileSync(keptBy(text), 'utf8').match(/old_name/g)).toHaveLength(800);
    expect(await answer('read_file', { path: keptBy(text), offset: -1 })).toBe(
      '[lines 825-825 of 825]\n44: old_name()',
    );
  });

  test('keeps the names that it has no room for', async () => {
    const answer = await answersIn(scratch(files(200, 1)), 600);
    for (const [text, last] of [
      [await answer('search', { pattern: 'old_name' }), 'f299.py (200)'],
      [await answer('list_files'), 'f299.py'],
    ] as const) {
      expect(text.length).toBeLessThanOrEqual(600);
      expect(await answer('search', { pattern: 'f299', path: keptBy(text) })).toContain(
        `${keptBy(text)}\n200: ${last}`,
      );
    }
  });

  test('of a file is read on to its end, through long lines and any script', async () => {
    const folder = scratch();
    const answer = await answersIn(folder, 200);
    const unit = fc.constantFrom('a', 'я', '😀', '\n', 'x'.repeat(70));
    const property = fc.asyncProperty(fc.string({ unit, minLength: 1, maxLength: 60, size: 'max' }), async (text) => {
      put(folder, { a: text });
      let whole = '';
      for (let next: object | undefined = {}; next; ) {
        const page: string = await answer('read_file', { path: 'a', ...next });
        expect(Buffer.byteLength(page)).toBeLessThanOrEqual(200);
        const [, offset, column] = /offset=(\d+)(?: column=(\d+))?\]$/.exec(page) ?? [];
        whole += page.split(`${column ? '\n' : ''}${CUT_MARK}`)[0].replace(/^\[lines \d+-\d+ of \d+\]\n/, '');
        next = offset ? { offset: Number(offset), column: Number(column ?? 1) } : undefined;
      }
      expect(whole).toBe(text);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('is kept where no link leads a read elsewhere, and where nothing is written', async () => {
    const { call, outputs } = await toolsIn(scratch());
    const [kept, elsewhere] = [outputs.keep('kept'), scratch({ a: 'private' })];
    symlinkSync(elsewhere, join(outputs.folder(), 'folder'));
    symlinkSync(join(elsewhere, 'a'), join(outputs.folder(), 'file'));
    for (const name of ['folder', 'folder/a', 'file']) {
      const path = join(outputs.folder(), name);
      for (const result of [await call('read_file', { path }), await call('search', { pattern: '.', path })])
        expect(result).toMatchObject({ failed: true, text: expect.stringContaining('outside') });
    }
    expect((await call('search', { pattern: '.', path: outputs.folder() })).text).toBe(`${kept}\n1: kept`);
    expect((await call('write_file', { path: kept, content: '' })).failed).toBe(true);
  });

  test('from a secret file is not copied to where commands can read it', async () => {
    const { call, outputs } = await toolsIn(scratch({ '.env': 'KEY=1\n'.repeat(200) }));
    expect(keptBy((await call('search', { pattern: 'KEY', path: '.env' })).text)).toBe('.env');
    expect(outputs.scratch()).toBeUndefined();
  });

  test('that is gone says so', async () => {
    const earlier = await toolsIn(scratch());
    const path = earlier.outputs.keep('kept');
    await earlier.outputs.close();
    expect(await (await answersIn(scratch()))('read_file', { path })).toContain('is gone');
  });
});
