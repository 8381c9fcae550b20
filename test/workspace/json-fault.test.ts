import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonFault } from '../../src/workspace/json-fault.ts';

test.each([
  ['{\n  "a": 1\n  "b": 2\n}', { line: 3, what: 'comma expected' }],
  ['{\n  "a": 1\n\n', { line: 2, what: 'close brace expected' }],
  ['{\n  // why\n}', { line: 2, what: 'invalid comment token' }],
  ['['.repeat(200_000), { line: 1, what: 'nested too deeply' }],
])('a fault in JSON has its line and cause (%#)', (text, fault) => {
  expect(jsonFault(text)).toEqual(fault);
});

test('a text has no fault exactly when JSON.parse takes it', async () => {
  const parses = (text: string) => {
    try {
      JSON.parse(text);
      return true;
    } catch {
      return false;
    }
  };
  const slip = fc.constantFrom('', ...'{}[],:"\\/-+.e0 \n\t\v\f\0\u00a0\u2028\ufeff');
  const property = fc.property(fc.json(), fc.nat(), fc.nat(1), slip, (json, index, cut, char) => {
    const at = index % (json.length + 1);
    const text = json.slice(0, at) + char + json.slice(at + cut);
    expect(jsonFault(text) === undefined).toBe(parses(text));
  });
  await fc.assert(property, { seed: 3, numRuns: 3_000 });
});
