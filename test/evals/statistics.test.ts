import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { pairedP, wilson } from '../../src/evals/statistics.ts';

const table = (first: number, second: number, of: number) => ({
  first: { passed: first, of },
  second: { passed: second, of },
});

test('the interval is Wilson’s', () => {
  expect(wilson(0.8, 10)).toEqual({ low: expect.closeTo(0.4902, 4), high: expect.closeTo(0.9433, 4) });
  expect(wilson(0, 5)).toEqual({ low: 0, high: expect.closeTo(0.4345, 4) });
  expect(wilson(0, 0)).toEqual({ low: 0, high: 1 });
});

test('for one case the test is Fisher’s, and for single rounds McNemar’s', () => {
  expect(pairedP([table(0, 5, 5)])).toBeCloseTo(2 / 252, 10);
  expect(pairedP([table(1, 4, 5)])).toBeCloseTo(52 / 252, 10);
  const [gained, lost, same] = [table(0, 1, 1), table(1, 0, 1), table(1, 1, 1)];
  expect(pairedP([...Array(6).fill(gained), lost, same, same])).toBeCloseTo(16 / 128, 10);
  expect(pairedP([same])).toBe(1);
  expect(pairedP([])).toBe(1);
});

test('small gains add up over cases', () => {
  expect(pairedP([table(2, 4, 5)])).toBeGreaterThan(0.05);
  expect(pairedP(Array(6).fill(table(2, 4, 5)))).toBeLessThan(0.01);
});

test('which run comes first makes no difference, also where errors took rounds away', async () => {
  const row = fc.integer({ min: 1, max: 9 }).chain((of) => fc.record({ of: fc.constant(of), passed: fc.nat(of) }));
  await fc.assert(
    fc.property(fc.array(fc.record({ first: row, second: row })), (tables) => {
      const swapped = tables.map(({ first, second }) => ({ first: second, second: first }));
      expect(pairedP(swapped)).toBeCloseTo(pairedP(tables), 9);
      expect(pairedP(tables)).toBeGreaterThan(0);
    }),
    { seed: 1 },
  );
});
