import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { diffLines } from 'diff';
import * as fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { applyChanges, changeOf, diffOf, unifiedDiff, versionOnDisk } from '../../src/workspace/journal.ts';
import { findSplices } from '../../src/workspace/match.ts';
import { spliceBytes } from '../../src/workspace/splice.ts';
import { decodeText } from '../../src/workspace/text.ts';
import type { Workspace } from '../../src/workspace/workspace.ts';
import { put, read, scratch } from '../support/folders.ts';
import { contents, workspace } from './support.ts';

const writing = (ws: Workspace, path: string, content: string | Buffer) =>
  changeOf(ws, path, versionOnDisk(ws, path), { hash: ws.blobs.put(content), mode: 0o644 });

function edited(bytes: Buffer, old: string, replacement: string) {
  const file = decodeText(bytes);
  return file && spliceBytes(file, findSplices(file.text, { old, replacement, all: false }));
}

test('bytes outside an edit never change, in any encoding and with any line endings', async () => {
  const piece = fc.constantFrom('a', ' ', '\t', '\n', '\r\n', 'ü', 'привет', '漢字', '表', '😀', '\u0a0d');
  const side = fc.array(piece, { maxLength: 30 }).map((pieces) => pieces.join(''));
  const encoding = fc.constantFrom(
    'utf8',
    'utf-16le',
    'utf-16be',
    'utf-32be',
    'windows-1251',
    'latin1',
    'shift_jis',
    'gb18030',
    'big5',
  );
  const property = fc.property(
    side,
    side,
    encoding,
    fc.stringMatching(/^[A-Z \n]{0,12}$/),
    (head, tail, name, replacement) => {
      const before = iconv.encode(`${head} <OLD> ${tail}`, name, { addBOM: name.startsWith('utf') });
      const at = before.indexOf(iconv.encode('<OLD>', name));
      const spelled = ['\n', '\r\n'].map((ending) =>
        Buffer.concat([
          before.subarray(0, at),
          iconv.encode(replacement.replaceAll('\n', ending), name),
          before.subarray(at + iconv.encode('<OLD>', name).length),
        ]),
      );
      expect(spelled).toContainEqual(edited(before, '<OLD>', replacement));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 1_000 });
});

test('any bytes around an edit survive it', async () => {
  const side = fc.array(fc.integer({ min: 0x20, max: 0xfd }), { maxLength: 40 }).map((bytes) => Buffer.from(bytes));
  const around = (head: Buffer, middle: string, tail: Buffer) =>
    Buffer.concat([head, Buffer.from(`\n${middle}\n`), tail]);
  const property = fc.property(side, side, (head, tail) => {
    expect(edited(around(head, 'count = 1', tail), 'count = 1', 'count = 22')).toEqual(
      around(head, 'count = 22', tail),
    );
  });
  await fc.assert(property, { seed: 2, numRuns: 1_000 });
});

test('a rewritten file reads back as what was written', async () => {
  const lines = (...endings: string[]) =>
    fc
      .array(fc.constantFrom('a', 'b', 'я', '😀', '😁', ...endings), { maxLength: 25 })
      .map((pieces) => pieces.join(''));
  const property = fc.property(lines('\n', '\r\n'), lines('\n'), (before, text) => {
    const file = decodeText(Buffer.from(before));
    expect(file && decodeText(spliceBytes(file, [{ start: 0, end: file.text.length, text }]))?.text).toBe(text);
  });
  await fc.assert(property, { seed: 3, numRuns: 2_000 });
});

test('a change counts the lines that a full diff does', async () => {
  const { ws } = workspace(scratch());
  const text = fc.stringMatching(/^[ab\n]{0,16}$/);
  const property = fc.property(text, text, (before, after) => {
    const [old, fresh] = [before, after].map((content) => ({ hash: ws.blobs.put(content), mode: 0o644 }));
    const parts = diffLines(before, after);
    const count = (side: 'added' | 'removed') => parts.reduce((sum, part) => sum + (part[side] ? part.count : 0), 0);
    expect(changeOf(ws, 'a', old, fresh)).toMatchObject({ added: count('added'), removed: count('removed') });
  });
  await fc.assert(property, { seed: 4, numRuns: 500 });
});

test('changes land together or not at all', () => {
  const folder = scratch({ a: '1', b: '1' });
  const { ws } = workspace(folder);
  const [a, b] = [writing(ws, 'a', '2'), writing(ws, 'b', '2')];
  put(folder, { b: 'mine' });
  const before = contents(folder);
  expect(() => applyChanges(ws, [a, b])).toThrow('b changed in the meantime');
  const lost = { ...a, path: 'new/c', before: null, after: { hash: '0'.repeat(64), mode: 0o644 } };
  expect(() => applyChanges(ws, [a, lost])).toThrow('content of new/c is missing');
  expect([contents(folder), readdirSync(folder)]).toEqual([before, ['a', 'b']]);
});

test('a failure among the renames puts back what was removed, replaced and made', () => {
  const folder = scratch({ gone: '1', kept: '1' });
  const { ws } = workspace(folder);
  const before = contents(folder);
  const removal = changeOf(ws, 'gone', versionOnDisk(ws, 'gone'), null);
  // The last two clash only once the first of them is in place.
  const writes = ['kept', 'd/e', 'd'].map((path) => writing(ws, path, '2'));
  expect(() => applyChanges(ws, [removal, ...writes])).toThrow('Cannot use d');
  expect(contents(folder)).toEqual(before);
});

test('a change never follows a folder that has become a link', () => {
  const top = scratch({ 'shed/keep': '' });
  mkdirSync(join(top, 'garden/sub'), { recursive: true });
  const { ws } = workspace(join(top, 'garden'));
  const change = writing(ws, 'sub/a', 'a');
  rmSync(join(top, 'garden/sub'), { recursive: true });
  symlinkSync('../shed', join(top, 'garden/sub'));
  expect(() => applyChanges(ws, [change])).toThrow('sub is not a folder');
  expect(() => applyChanges(ws, [{ ...change, path: '../shed/a' }])).toThrow('nothing was written');
  expect(readdirSync(join(top, 'shed'))).toEqual(['keep']);
});

test('a write that the disk cuts short names the cause and leaves nothing behind', () => {
  const folder = scratch({ a: 'whole' });
  const source = (name: string) => JSON.stringify(new URL(`../../src/workspace/${name}.ts`, import.meta.url));
  const script = `
    import { applyChanges, versionOnDisk } from ${source('journal')};
    import { hashOf } from ${source('versions')};
    const ws = { root: process.cwd(), blobs: { put: hashOf, get: () => Buffer.alloc(1e6) } };
    try { applyChanges(ws, [{ path: 'a', before: versionOnDisk(ws, 'a'), after: { hash: '', mode: 0o644 } }]); }
    catch (error) { console.log(error.message); }`;
  const limited = ['-c', 'ulimit -f 8; exec "$0" --input-type=module', process.execPath];
  const { stdout } = spawnSync('sh', limited, { cwd: folder, input: script, encoding: 'utf8' });
  expect(stdout).toBe('Cannot use a: the file is larger than this disk or account allows.\n');
  expect([readdirSync(folder), read(folder, 'a')]).toEqual([['a'], 'whole']);
});

test('a diff is readable text, a note for a binary file, and holds no secret for a model', () => {
  const { ws } = workspace(scratch({ a: Buffer.from('\ufeffone\r\ntwo\r\n', 'utf16le'), '.env': 'KEY=1\n' }));
  expect(unifiedDiff(ws.blobs, writing(ws, 'a', 'one\n2\n'))).toBe(
    '--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n',
  );
  expect(diffOf(ws.blobs, writing(ws, 'b', Buffer.alloc(9))).note).toBe('A binary file.');
  expect(unifiedDiff(ws.blobs, writing(ws, '.env', 'KEY=2\n'))).not.toContain('KEY');
});
