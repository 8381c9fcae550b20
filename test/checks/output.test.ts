import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { cut, cutEach, gistOfFailure, linesOf } from '../../src/checks/output.ts';

test('long output keeps the first problem and the totals', () => {
  const noise = Array.from({ length: 200 }, (_, index) => `step ${index}`);
  const lines = cut([...noise, 'a.ts:1:1 error: first', ...noise, '1 failed'], 40).split('\n');
  expect([lines.length, lines[0], lines.at(-1)]).toEqual([40, 'a.ts:1:1 error: first', '1 failed']);
});

test('long failures leave room for the names of the others', () => {
  const names = ['FAILED a', 'FAILED b', 'FAILED c', 'FAILED d', 'FAILED e', 'FAILED f'];
  const shown = cutEach(
    names.map((name) => [name, ...Array(60).fill('E   detail')]),
    40,
  ).split('\n');
  expect(shown.filter((line) => line.startsWith('FAILED'))).toEqual(names);
});

test('any output is cut to the limit', async () => {
  const line = fc.oneof(fc.string(), fc.constantFrom('a.ts:1:2 error', '✓ ok', '3 failed'));
  await fc.assert(
    fc.property(fc.array(line, { maxLength: 80, size: 'max' }), fc.integer({ min: 1, max: 50 }), (printed, limit) => {
      const lines = linesOf(printed.join('\n'), '/root');
      expect(
        cutEach(
          lines.map(() => lines),
          limit,
        ).split('\n').length,
      ).toBeLessThanOrEqual(limit);
      expect(cut(lines, limit).split('\n').length).toBeLessThanOrEqual(limit);
    }),
    { seed: 7 },
  );
});

test.each([
  ['/Users/me/Library/Application Support/p', 'file:///Users/me/Library/Application%20Support/p/a.js'],
  ['C:\\My Work\\p', 'C:\\My Work\\p\\a.js'],
  ['C:\\My Work\\p', 'C:/My Work/p/a.js'],
  ['C:\\My Work\\p', 'file:///C:/My%20Work/p/a.js'],
])('the folder %s is taken off %s, so that a copy reports the same problem', (root, path) => {
  expect(linesOf(`at ${path}:1:2`, root)).toEqual(['at a.js:1:2']);
});

test("a path that only holds the folder's name is left whole", () => {
  expect(linesOf('/app/src/app/a.ts src/app/b.ts /apple in /app', '/app')).toEqual([
    'src/app/a.ts src/app/b.ts /apple in .',
  ]);
});

test("a runner's rules are shortened, and the values in an assertion are not", () => {
  const values = ['  left: "┌────────┐"', '- ------', '+ -------'];
  expect(linesOf(['======= FAILURES =======', '-------', ...values].join('\n'), '/root')).toEqual([
    '=== FAILURES ===',
    ...values,
  ]);
});

test('a long recursion does not push its error out of the account', () => {
  const frames = Array(200)
    .fill(['find.py:9: in search', '    return search(mid, end)', '           ^^^^^^^^^^^^^^^^'])
    .flat();
  const accounts = cutEach(
    [1, 2].map((at) => [`FAILED test_${at}`, ...frames, 'E   Failed: does not end']),
    40,
  );
  expect(accounts.match(/does not end/g)).toHaveLength(2);
});

test('the gist of a failure keeps every message before any spread-out value, and the repeats within a value', () => {
  const failure = (name) => [`FAILED ${name}`, 'a.py:3: in total', `Error: ${name} differs`, '  9,', '  9,'];
  const text = [...failure('first'), ...failure('second')].join('\n');
  expect(gistOfFailure(text, 1_000).match(/9,|in total/g)).toEqual(['in total', '9,', '9,', '9,', '9,']);
  expect(gistOfFailure(text, 32)).toMatch(/first differs\n.*second differs\n… \d more lines$/s);
});
