import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { CUT_MARK } from '../../src/protocol/tools.ts';
import { put, read, scratch } from '../support/folders.ts';
import { toolsIn } from '../workspace/support.ts';

async function withFile(content: string | Buffer, path = 'f.txt') {
  const folder = scratch({ [path]: content });
  const tools = await toolsIn(folder);
  return {
    ...tools,
    folder,
    text: () => read(folder, path),
    bytes: () => readFileSync(join(folder, path)),
    show: async () => (await tools.call('read_file', { path })).text,
    write: (text: string) => tools.call('write_file', { path, content: text }),
    edit: (old_string: string, new_string: string, replace_all?: boolean) =>
      tools.call('edit_file', { path, old_string, new_string, replace_all }),
  };
}

test.each([
  ['CRLF', 'red\r\ngreen\r\n', 'red\ngreen\n', 'one\ntwo\nthree\n', 'one\r\ntwo\r\nthree\r\n'],
  ['CRLF quoted as CRLF', 'a\r\nb\r\n', 'a\r\nb', 'a\r\nc\r\nb', 'a\r\nc\r\nb\r\n'],
  ['CR', 'a\rb\r', 'a\nb', 'a\nc\nb', 'a\rc\rb\r'],
  ['mixed endings', 'a\r\nb\nc\r\nd\n', 'a\nb\nc\nd', 'A\nb\nc\nD', 'A\r\nb\nc\r\nD\n'],
  ['mixed endings, in changed lines', 'a\r\nb\nc\r\n', 'a\nb\nc', 'A\nB\nC', 'A\r\nB\nC\r\n'],
  ['no last line break', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['a last line break that the file lacks', 'a\nb', 'b\n', 'c\n', 'a\nc'],
  ['a byte order mark', '\ufeffcity=Umeå', 'city=Umeå', 'town=Umeå', '\ufefftown=Umeå'],
  ['dollar signs', 'a', 'a', "$& $1 $'", "$& $1 $'"],
  ['emoji that share a half', '😀', '😀', '😁', '😁'],
  ['spaces for a tab', 'all:\n\tzip out\n', '    zip out', '    zip out\n    ls out', 'all:\n\tzip out\n\tls out\n'],
  ['spaces for tabs, nested', 'f {\n\ta()\n}\n', '  a()', '  if b {\n    a()\n  }', 'f {\n\tif b {\n\t\ta()\n\t}\n}\n'],
  ['tabs for spaces', 'def f():\n    a()\n', '\ta()', '\tif b:\n\t\ta()', 'def f():\n    if b:\n        a()\n'],
  [
    'too little indentation',
    'class A:\n    def f():\n        x = 1\n        y = 2\n',
    '  x = 1',
    '  if z:\n    x = 3',
    'class A:\n    def f():\n        if z:\n            x = 3\n        y = 2\n',
  ],
  [
    'no indentation at all',
    'if a:\n    b()\n    c()\n',
    'b()\nc()',
    'b()\nd()\nc()',
    'if a:\n    b()\n    d()\n    c()\n',
  ],
  ['trailing spaces', 'a  \nb\t\nc\n', 'a\nb\nc', 'a\nb\nd', 'a  \nb\t\nd\n'],
  ['a blank line left out', 'a\n\nb\nc\n', 'a\nb', 'a\nB', 'a\n\nB\nc\n'],
  ['a removed line', 'a\n\tb\nc\n', '  b\n', '', 'a\nc\n'],
])('an edit copes with %s', async (_, before, old, replacement, after) => {
  const file = await withFile(before);
  expect([(await file.edit(old, replacement)).text, file.text()]).toEqual(['Edited.', after]);
});

describe.each([
  ['windows-1252', '# grün'],
  ['windows-1252', '# Größe: 5 € – “ok”'],
  ['windows-1252', '# déjà vu, à côté'],
  ['windows-1250', '# Příliš žluťoučký kůň úpěl ďábelské ódy, protože už nechtěl běžet přes řeku'],
  ['windows-1251', '# Проверка числа на четность'],
  ['windows-1251', '# привет'],
  ['koi8-r', '# Проверка числа на четность'],
  ['cp866', '# Проверка числа на четность'],
  ['windows-1253', '# Έλεγχος αν ο αριθμός είναι άρτιος'],
  ['gbk', '# 检查这个数字是不是偶数'],
  ['gbk', '# 配置文件'],
  ['big5', '# 檢查這個數字是不是偶數'],
  ['shift_jis', '# 数値が偶数かどうかを表示する'],
  ['euc-kr', '# 숫자가 짝수인지 확인합니다'],
  ['koi8-r', '# coding: koi8-r, да'],
  ['utf-16le', '\ufeff# grün 😀 ਊ'],
  ['utf-16be', '\ufeff# grün 😀 ਊ'],
  ['utf-16le', '# grün'],
  ['utf-16be', '# Проверка числа'],
  ['utf-32le', '\ufeff# grün'],
])('in %s, %s', (encoding, comment) => {
  test('is readable, and survives an edit and a rewrite', async () => {
    const file = await withFile(iconv.encode(`${comment}\r\nn=1\r\n`, encoding));
    const shown = comment.replace('\ufeff', '');
    expect(await file.show()).toBe(`${shown}\nn=1\n`);
    await file.edit('n=1', `n=2 ${shown}`);
    expect(file.bytes()).toEqual(iconv.encode(`${comment}\r\nn=2 ${shown}\r\n`, encoding));
    await file.write(`${shown}\nn=3\n`);
    expect(file.bytes()).toEqual(iconv.encode(`${comment}\r\nn=3\r\n`, encoding));
  });
});

test('a character that the encoding lacks is refused', async () => {
  const before = Buffer.from('# gr\xfcn\nn=1\n', 'latin1');
  const file = await withFile(before);
  expect((await file.edit('n=1', 'n="я"')).text).toContain('cannot hold "я"');
  expect(file.bytes()).toEqual(before);
});

test('a stray byte in UTF-8 is kept, on the edited line too, and never written as a replacement character', async () => {
  const damaged = (value: number) =>
    Buffer.concat([Buffer.from('# привет\n'), Buffer.from(`gr\xfcn n=${value}\n`, 'latin1')]);
  const file = await withFile(damaged(1));
  expect(await file.show()).toBe('# привет\ngr\ufffdn n=1\n');
  await file.edit('gr\ufffdn n=1', 'gr\ufffdn n=2');
  expect(file.bytes()).toEqual(damaged(2));
  expect((await file.edit('gr\ufffdn n=2', 'Gr\ufffdn n=3')).failed).toBe(true);
  expect(file.bytes()).toEqual(damaged(2));
});

test('a rewrite keeps one byte order mark, the line endings and the permissions', async () => {
  const file = await withFile('\ufeffa\r\n');
  chmodSync(join(file.folder, 'f.txt'), 0o750);
  await file.write('\ufeffb\nc\n');
  expect([file.text(), statSync(join(file.folder, 'f.txt')).mode & 0o777]).toEqual(['\ufeffb\r\nc\r\n', 0o750]);
});

test('several matches are listed and none is changed, unless all are asked for', async () => {
  const file = await withFile('mail:\n  retries: 2\nsms:\n  retries: 2\n');
  expect(await file.edit('retries: 2', 'retries: 3')).toMatchObject({
    failed: true,
    text: expect.stringContaining('lines 2, 4'),
  });
  expect((await file.edit('retries: 2', 'retries: 3', true)).text).toBe('Replaced 2 matches.');
  expect(file.text()).toBe('mail:\n  retries: 3\nsms:\n  retries: 3\n');
});

test('text that is everywhere in a large file is refused', async () => {
  const file = await withFile('a'.repeat(20_000_000));
  expect((await file.edit('a', 'b', true)).text).toContain('over 5000 places');
});

test('different content never matches, and the closest lines are shown, except from a secret file', async () => {
  const file = await withFile('import os\n\ndef total(items):\n    return sum(items)\n');
  expect((await file.edit('def total(item):\n    return sum(item)', 'x')).text).toContain(
    'from line 3:\ndef total(items):\n    return sum(items)',
  );
  expect((await file.edit('zzzz', 'x')).text).toContain('The file holds:\nimport os\n');
  const secret = await withFile('TOKEN=hunter2\n', '.env');
  expect((await secret.edit('TOKEN=hunter3', 'x')).text).toBe(
    'old_string must match exactly once in .env. Read it first.',
  );
});

describe('a comment in place of code', () => {
  const numbered = (count: number, spell: (index: number) => string) =>
    Array.from({ length: count }, (_, index) => spell(index)).join('');
  const functions = numbered(30, (index) => `function f${index}() {\n  return ${index};\n}\n`);
  const first = 'function f0() {\n  return 0;\n}\n';

  test.each([
    '// others as before',
    '// der Rest bleibt gleich',
    '# остальной код без изменений',
    '#其余代码保持不变',
    '// Parses the input',
    '/* existing code here */',
    '/*\n * sin cambios\n */',
    '<!-- unchanged -->',
    '-- ditto',
    '{# ditto #}',
    '// ...',
    '...',
    '…',
    '[rest of the file omitted]',
  ])('is held until the call is confirmed: %j', async (placeholder) => {
    const file = await withFile(functions, 'f.js');
    for (const kept of ['function f0() { return -1; }\n', first]) {
      expect(await file.write(`${kept}${placeholder}\n`)).toMatchObject({ failed: true, held: true });
      expect(file.text()).toBe(functions);
    }
    file.context.confirmed = true;
    expect((await file.write(`${first}${placeholder}\n`)).text).toContain('The file shrinks from 90 lines');
    expect(file.text()).toBe(`${first}${placeholder}\n`);
  });

  test('is found in one stretch of a file that grows, and the model is told what would go', async () => {
    const file = await withFile(functions, 'f.js');
    const grown = functions.replace('  return 7;', '  // idem') + numbered(40, (index) => `const n${index} = 1;\n`);
    expect((await file.write(grown)).text).toContain('"// idem" would replace 1 line of code, "return 7;"');
    const leading = '// ...\nfunction last() {}\n';
    expect((await file.edit(functions, leading)).text).toContain(
      '60 lines of code, from "function f0() {" to "return 29;"',
    );
  });

  test('is found above new code, when a blank line sets it off', async () => {
    const file = await withFile(functions, 'f.js');
    expect(await file.write('// 其余不变\n\nfunction last() {}\n')).toMatchObject({ held: true });
  });

  test('is found in a change too long to be compared line by line', async () => {
    const lines = (count: number) => numbered(count, (index) => `run(${index});\n`);
    const file = await withFile(lines(9_000), 'f.js');
    expect((await file.write(`${lines(6_000)}// etc.\n`)).text).toContain('3000 lines of code');
  });

  test('tells nothing of a secret', async () => {
    const { text, held } = await (await withFile('TOKEN=hunter2\n', '.env')).write('# as before\n');
    expect([held, text.includes('hunter2')]).toEqual([true, false]);
  });

  test.each([
    ['a deletion', 'f.js', functions, first],
    ['code that is commented out', 'f.js', functions, functions.replace(/^(?=.)/gm, '// ')],
    ['code put into a block comment', 'f.js', 'a();\nb();\n', '/* a();\nb(); */\n'],
    ['an edited comment', 'f.js', '// One\n/*\nTwo\n*/\na();\n', '// The rest is unchanged\n/*\n...\n*/\na();\n'],
    ['code that moved', 'f.js', 'a();\nb();\nc();\nd();\n', '// See below\nb();\nc();\nd();\na();\n'],
    ['shorter code under a comment', 'f.js', functions, '// Return early when unchanged\nif (same) return;\n'],
    ['a renamed section', 'f.toml', '[dev-dependencies]\n', '[dependencies]\n'],
    ['an expression in brackets', 'f.py', 'a,\nb,\n', '[x for x in xs if x]\n(a and b)\n'],
    ['a pattern of files', '.gitignore', 'a.log\n', '/*.log\n'],
    ['a deletion beside a reworded comment', 'f.py', 'import os\n# One\na()\n', '# Two\na()\n'],
    ['code commented out with a remark', 'f.py', 'a()\nb(1)\n', 'a()\n# b(1)  # disabled: flaky\n'],
    ['a spread', 'f.js', 'f(\na,\nb,\n);\n', 'f(\n...rest,\n);\n'],
    ['an include', 'f.c', 'int a;\nint b;\n', '#include "ab.h"\n'],
    ['an attribute', 'f.rs', 'impl Clone for A {}\n', '#[derive(Clone)]\n'],
    ['a custom property', 'f.css', 'color: red;\n', '--ink: blue;\n'],
    ['a heading', 'f.md', 'Some words.\nMore words.\n', '# The rest\n'],
    ['a new file', 'f.js', '', '// ... rest of the code\n'],
  ])('is not %s', async (_, path, before, after) => {
    const file = await withFile(before, path);
    await file.write(after);
    expect(file.text()).toBe(after);
  });

  test("Junior's own mark of a cut is refused for good", async () => {
    const file = await withFile(functions);
    file.context.confirmed = true;
    expect(await file.write(`${CUT_MARK} 900 characters]`)).toEqual({ text: expect.any(String), failed: true });
    expect(file.text()).toBe(functions);
  });
});

test('a missed edit is to be tried again, unless it seems to have landed', async () => {
  const file = await withFile('# New heading\n');
  expect((await file.edit('Old title', 'Other')).text).toContain('Call edit_file again');
  const landed = (await file.edit('Old title', 'New heading')).text;
  expect([landed.includes('already applied'), landed.includes('again')]).toEqual([true, false]);
});

test.each([
  ['after', 'one', 'one\ntwo'],
  ['before', 'one', 'zero\none'],
  ['around', 'one', '[one]'],
])('an edit that adds text %s its match adds it once, however often it is repeated', async (_, old, replacement) => {
  const file = await withFile('one\n');
  await file.edit(old, replacement);
  file.context.changed = ['f.txt'];
  expect((await file.edit(old, replacement)).text).toContain('already applied');
  expect(file.text()).toBe(`${replacement}\n`);

  await file.edit(replacement, `${replacement}\n`);
  await file.edit(replacement, `${replacement}\n${replacement}`);
  expect(file.text()).toBe(`${replacement}\n${replacement}\n\n`);
});

test('an identical write is already applied', async () => {
  const file = await withFile('a\r\n');
  expect(await file.prepare('write_file', { path: 'f.txt', content: 'a\n' })).toEqual({ kind: 'change', changes: [] });
  expect((await file.write('a\n')).text).toContain('already applied');
});

test('what the user wrote since the model read the file is never lost', async () => {
  const file = await withFile('a\n');
  await file.show();
  put(file.folder, { 'f.txt': 'a\nmine\n' });
  expect((await file.edit('a', 'b')).text).toContain('other changes since you read it');
  expect((await file.write('c\n')).text).toContain('changed since you read it');
  expect((await file.call('delete_file', { path: 'f.txt' })).failed).toBe(true);
  expect(file.text()).toBe('b\nmine\n');
  await file.show();
  expect((await file.write('c\n')).text).toBe('Written.');
});

test('preparing changes nothing, and an approval lapses when the file changes', async () => {
  const file = await withFile('a\n');
  const args = { path: 'f.txt', old_string: 'a', new_string: 'b\nc' };
  const intent = await file.prepare('edit_file', args);
  expect([intent, file.text()]).toMatchObject([{ changes: [{ path: 'f.txt', added: 2, removed: 1 }] }, 'a\n']);
  put(file.folder, { 'f.txt': 'a\nmine\n' });
  expect([(await file.call('edit_file', args, intent)).failed, file.text()]).toEqual([true, 'a\nmine\n']);
});

test('a binary or read-only file is left alone', async () => {
  expect((await (await withFile(Buffer.from([0x89, 0x50, 0, 0, 0, 1]))).write('a')).text).toContain('binary');
  const file = await withFile('a');
  chmodSync(join(file.folder, 'f.txt'), 0o444);
  expect((await file.edit('a', 'b')).text).toContain('read-only');
});

test('half a character is neither written nor matched', async () => {
  const file = await withFile('a 😀');
  const results = [await file.write('\ud83d'), await file.edit('a', '\ude00'), await file.edit('\ud83d', 'b')];
  expect([...results.map(({ failed }) => failed), file.text()]).toEqual([true, true, true, 'a 😀']);
});
