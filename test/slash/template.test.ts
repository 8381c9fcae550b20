import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { mentionsIn } from '../../src/commands/mentions.ts';
import { partsOf, variableOf } from '../../src/commands/template.ts';
import { commandIn } from '../../src/protocol/commands.ts';

const filled = (body: string, args: string, first = 0, named: string[] = []) =>
  partsOf({ body, first, named }, args)
    .map(({ text }) => text)
    .join('');

test.for([
  ['Fix $ARGUMENTS.', '12 "in a hurry"', 0, 'Fix 12 "in a hurry".'],
  ['$1 then $0', 'a "b c"', 0, 'b c then a'],
  ['$ARGUMENTS[1]', 'a b', 0, 'b'],
  ['$1, and the rest: $2', 'a b c d', 1, 'a, and the rest: b c d'],
  ['$1 $2.', 'a', 1, 'a .'],
  ['It costs $5 in $HOME.', 'be brief', 0, 'It costs $5 in $HOME.\n\nbe brief'],
  ['$0', '$ARGUMENTS$&', 0, '$ARGUMENTS$&'],
])('%s with %s', ([body, args, first, wanted]) => {
  expect(filled(body, args, first)).toBe(wanted);
});

test('arguments can have names', () => {
  expect(filled('Move $thing to $place.', 'it there', 0, ['thing', 'place'])).toBe('Move it to there.');
});

test('what the user types never becomes a shell line', () => {
  expect(partsOf({ body: 'Do $ARGUMENTS', first: 0, named: [] }, '!`rm x`')).toEqual([{ text: 'Do !`rm x`' }]);
});

test.skipIf(process.platform === 'win32')(
  'in a shell line an argument stays text, whatever quotes stand around it',
  async () => {
    const body = `!\`printf %s "[$ARGUMENTS]" '[$ARGUMENTS]'\``;
    const hostile = fc.string({ unit: fc.constantFrom(...'a $`"\'\\;()*#!|&{}я'), maxLength: 12 });
    await fc.assert(
      fc.property(hostile, (args) => {
        const [, { shell, values }] = partsOf({ body, first: 0, named: [] }, args);
        const env = Object.fromEntries(values.map((value, at) => [variableOf(at), value]));
        expect(execFileSync('bash', ['-c', shell], { env: { ...process.env, ...env }, encoding: 'utf8' })).toBe(
          `[${args}][${args}]`,
        );
      }),
      { seed: 7, numRuns: 60 },
    );
  },
);

test.for([
  ['/fix-it now\nplease', { name: 'fix-it', args: 'now\nplease' }],
  ['/проверь', { name: 'проверь', args: '' }],
  ['/usr/bin/env is missing', undefined],
  ['// a comment', undefined],
  ['see /review', undefined],
])('%s is read as a command or not', ([text, wanted]) => {
  expect(commandIn(text)).toEqual(wanted);
});

test('a mention ends where the sentence goes on, and an address is none', () => {
  expect(mentionsIn('See @a/b.ts, (@c.py) and @"d e.md". Ask me@example.com 看@f.go。')).toEqual([
    'a/b.ts',
    'c.py',
    'd e.md',
    'f.go',
  ]);
});
