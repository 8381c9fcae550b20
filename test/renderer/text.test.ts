import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isFileLine, parsePlace, splitBlocks } from '../../src/renderer/features/markdown/text.ts';
import { changedWords, diffLines, layOut, splitLines } from '../../src/renderer/kit/diff/rows.ts';

const seeded = { seed: 3, numRuns: 300 };
const lines = fc.array(fc.constantFrom('a', 'b', 'c', '', '}', 'только', '这里'), { maxLength: 40 });

test('a diff holds both texts whole, with their line numbers', async () => {
  await fc.assert(
    fc.property(lines, lines, (before, after) => {
      const diff = diffLines(before, after);
      const side = (name: 'before' | 'after') =>
        diff.filter((line) => line[name]).map((line) => [line[name], line.text]);
      expect(side('before')).toEqual(before.map((text, index) => [index + 1, text]));
      expect(side('after')).toEqual(after.map((text, index) => [index + 1, text]));
    }),
    seeded,
  );
});

test('folding hides no changed line, and opening every gap shows all', async () => {
  await fc.assert(
    fc.property(lines, lines, lines, fc.boolean(), (shared, before, after, split) => {
      const diff = diffLines([...shared, ...before, ...shared], [...shared, ...after, ...shared]);
      const drawn = (opened: number[]) => new Set(layOut(diff, split, opened).flatMap((row) => Object.values(row)));
      const gaps = layOut(diff, split, []).flatMap((row) => ('gap' in row ? row.gap : []));
      const [folded, unfolded] = [drawn([]), drawn(gaps)];
      expect(diff.filter((line) => line.kind !== 'same' && !folded.has(line))).toEqual([]);
      expect(diff.filter((line) => !unfolded.has(line))).toEqual([]);
    }),
    seeded,
  );
});

test('a rewritten file of thousands of lines still finds the one that stayed', () => {
  const file = (name: string) => Array.from({ length: 5_000 }, (_, n) => (n === 2_000 ? 'kept' : `${name}${n}`));
  expect(diffLines(file('old'), file('new')).filter(({ kind }) => kind === 'same')).toEqual([
    { kind: 'same', text: 'kept', before: 2_001, after: 2_001 },
  ]);
});

test('words are marked only between lines that are alike', () => {
  expect(changedWords('limit = 200', 'limit = 80')).toEqual([[8, 11]]);
  expect(changedWords('return total', 'import os')).toEqual([]);
});

test('line endings make no difference', () => {
  expect(splitLines('a\r\nb\r\n')).toEqual(splitLines('a\nb'));
});

test('streamed Markdown is cut between blocks, never inside code, and loses nothing', async () => {
  expect(splitBlocks('One\n\n````md\n```\n\nx\n````\n\n- a\n\n  b')).toEqual([
    'One\n',
    '````md\n```\n\nx\n````\n',
    '- a\n\n  b',
  ]);
  const markdown = fc.array(fc.constantFrom('```', '~~~', '', ' x', 'y')).map((parts) => parts.join('\n'));
  await fc.assert(
    fc.property(markdown, (text) => splitBlocks(text).join('\n') === text),
    seeded,
  );
});

test('a place in a file is told from an address or a time', () => {
  expect(['src/a.ts:12', 'отчёт.py:3:9', 'a.go:4-8'].filter(isFileLine).map(parsePlace)).toEqual([
    { path: 'src/a.ts', line: 12 },
    { path: 'отчёт.py', line: 3 },
    { path: 'a.go', line: 4 },
  ]);
  expect(['example.com:8080', '127.0.0.1:80', '12:30', 'a.ts', 'see a.ts:1'].filter(isFileLine)).toEqual([]);
});
