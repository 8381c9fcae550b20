import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { bytesOf } from '../../src/protocol/bytes.ts';
import { entriesIn } from '../../src/review/git-change.ts';
import { numberedDiff, partsOf } from '../../src/review/parts.ts';
import { lines } from './support.ts';

const seeded = { seed: 7, numRuns: 200 };
const line = fc.constantFrom('a', 'b', '', '-- c', '+d', '@@', '\\ e', '12: f', 'я字');
const textOf = (some: string[]) => some.map((text) => `${text}\n`).join('');

test('each numbered line is that line of the new file, and every new line is shown', () => {
  fc.assert(
    fc.property(fc.array(line), fc.array(line, { minLength: 1 }), (before, after) => {
      const shown = numberedDiff(textOf(before), textOf(after));
      const numbered = shown.flatMap((text) => {
        const [, number, code] = /^[ +](\d+): (.*)$/.exec(text) ?? [];
        return number ? { number: Number(number), code } : [];
      });
      for (const { number, code } of numbered) expect(code).toBe(after[number - 1]);
      const count = (sign: string) => shown.filter((text) => text.startsWith(sign)).length;
      expect(count('+') - count('-')).toBe(after.length - before.length);
      expect(numbered.map(({ code }) => code)).toEqual(
        expect.arrayContaining(after.filter((it) => !before.includes(it))),
      );
    }),
    seeded,
  );
});

test('a rewrite too large to compare is shown whole, and a deleted file has its old numbers', () => {
  const shown = numberedDiff(lines(2_500, 'old'), lines(2_500, 'new'));
  expect([shown.length, shown[2_500], shown.at(-1)]).toEqual([5_001, '-old 2500', '+2500: new 2500']);
  expect(numberedDiff('a\nb', '')).toEqual(['-1: a', '-2: b']);
});

test('parts fit their room, and together hold every character of every line, in order', () => {
  const code = fc.oneof(
    fc.string({ unit: fc.constantFrom('x', 'я', '😀'), maxLength: 400, size: 'max' }),
    fc.constant('y'),
  );
  const files = fc.array(fc.array(fc.option(code), { maxLength: 12 }), { maxLength: 5 });
  fc.assert(
    fc.property(files, fc.integer({ min: 150, max: 2_000 }), (codes, room) => {
      const texts = codes.map((some, at) => ({
        path: `f${at}`,
        heading: `--- f${at}`,
        lines: some.map((text, number) => (text === null ? '@@' : `+${number + 1}: ${text}`)),
      }));
      const parts = partsOf(texts, room);
      const found = new Map<string, string>();
      for (const { diff, paths } of parts) {
        expect(bytesOf(diff)).toBeLessThanOrEqual(room);
        let path = '';
        for (const text of diff.split('\n')) {
          path = /^--- (.*)/.exec(text)?.[1] ?? path;
          expect(paths).toContain(path);
          const [, number, piece] = /^\+(\d+): (.*)/.exec(text) ?? [];
          if (number) found.set(`${path}:${number}`, (found.get(`${path}:${number}`) ?? '') + piece);
        }
      }
      expect([...found]).toEqual(
        codes.flatMap((some, at) => some.flatMap((text, n) => (text === null ? [] : [[`f${at}:${n + 1}`, text]]))),
      );
      expect([...new Set(parts.flatMap(({ paths }) => paths))]).toEqual(texts.map(({ path }) => path));
    }),
    seeded,
  );
});

test('git’s raw diff is read back whatever the names are', () => {
  const name = fc.string({ unit: fc.constantFrom('a', ' ', ':', '\n', '\t', 'R', '"', 'я'), minLength: 1 });
  fc.assert(
    fc.property(fc.array(fc.record({ path: name, from: fc.option(name, { nil: undefined }) })), (files) => {
      const raw = files.map(({ path, from }) =>
        from ? `:100644 100755 aa bb R087\0${from}\0${path}\0` : `:000000 100755 00 bb A\0${path}\0`,
      );
      expect(entriesIn(raw.join('')).map(({ path, from, before, after }) => [path, from, before?.id, after])).toEqual(
        files.map(({ path, from }) => [path, from, from && 'aa', { mode: 0o100755, id: 'bb' }]),
      );
    }),
    seeded,
  );
});
