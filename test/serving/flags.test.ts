import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitCommand } from '../../src/protocol/outside-servers.ts';
import { joinFlags } from '../../src/protocol/serving-words.ts';

test('typed flags split at spaces outside quotes, and keep backslashes', () => {
  expect(splitCommand(String.raw` -t 4 --file "C:\My Models\t.jinja" --kwargs '{"a": 1}'`)).toEqual([
    ...['-t', '4', '--file', String.raw`C:\My Models\t.jinja`, '--kwargs', '{"a": 1}'],
  ]);
});

test('flags that are shown for editing come back unchanged', async () => {
  const flags = fc.array(fc.string({ unit: fc.constantFrom(...`a '"\\$-`) }));
  await fc.assert(
    fc.property(flags, (each) => void expect(splitCommand(joinFlags(each))).toEqual(each)),
    { seed: 1 },
  );
});
