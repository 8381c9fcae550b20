import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { markdownLines } from '../../src/cli/talk/styles.ts';
import { shieldCode, unshieldCode } from '../../src/view/markdown.ts';

const shown = (text: string, width = 100) => stripVTControlCharacters(markdownLines(text, width).join('\n'));

test.each([
  'Changed inflection/__init__.py and __main__, self._a and self.b_',
  'Matches *.py, *.js, src/* and src/**/*.ts',
  'It is a*b*c, or x**2 + y**2',
  'Use $a_1/$b, or $this->x=$y',
  String.raw`Match \(a+\) or \[0-9\] in C:\src\.git, C:\src\__init__.py and \\host\share`,
  '3. three\n5. five',
])('code in running text keeps its signs: %s', (text) => {
  expect(shown(text)).toBe(text);
});

test.each([
  ['**.gitignore**, **src/** and **yes**/**no**', '.gitignore, src/ and yes/no'],
  ['**__init__.py**, *slanted*, _slanted_, __two words__', '__init__.py, slanted, slanted, two words'],
  ['中文**强调**中文', '中文强调中文'],
  [String.raw`snake\_case \* and \\`, String.raw`snake_case * and \\`],
  ['`__x__` and `*.py`', '__x__ and *.py'],
])('Markdown’s own signs still work: %s', (text, wanted) => {
  expect(shown(text)).toBe(wanted);
});

test('a sign that is kept takes its room in the line', () => {
  expect(shown('__a__ __b__ __c__', 11)).toBe('__a__ __b__\n__c__');
});

test('shielding loses nothing', async () => {
  const texts = fc.string({ unit: fc.constantFrom(...'_*\\/.a1 \n`я'), maxLength: 40 });
  await fc.assert(
    fc.property(texts, (text) => unshieldCode(shieldCode(text)) === text),
    { seed: 5, numRuns: 500 },
  );
});
