/** Exact methods only: a run has too few rounds for the usual approximations. */
import type { Interval } from '../protocol/evals.ts';

export const SIGNIFICANCE = 0.05;
const Z_95 = 1.959964;
const ROUNDING = 1e-9;

/** The 95% Wilson interval of a rate seen in `count` independent trials. */
export function wilson(rate: number, count: number): Interval {
  if (count === 0) return { low: 0, high: 1 };
  const widening = Z_95 ** 2 / count;
  const middle = (rate + widening / 2) / (1 + widening);
  const half = Math.sqrt(widening * rate * (1 - rate) + widening ** 2 / 4) / (1 + widening);
  return { low: rate === 0 ? 0 : middle - half, high: rate === 1 ? 1 : middle + half };
}

/** One case in two runs: the passes and the judged rounds of each. */
export type Table = { first: { passed: number; of: number }; second: { passed: number; of: number } };

/**
 * The two-sided chance of a difference this large, if within each case it made no odds which run a round came from.
 * Cases are never mixed, so the test is paired by case. For one case it is Fisher's exact test; for one round a case,
 * McNemar's.
 */
export function pairedP(tables: Table[]): number {
  let chances = [1];
  let [seen, expected] = [0, 0];
  for (const { first, second } of tables) {
    const [passed, all] = [first.passed + second.passed, first.of + second.of];
    chances = convolve(chances, hypergeometric(all, passed, second.of));
    seen += second.passed;
    expected += (passed * second.of) / all;
  }
  const far = chances.filter((_, count) => Math.abs(count - expected) >= Math.abs(seen - expected) - ROUNDING);
  const p = far.reduce((sum, chance) => sum + chance, 0);
  return Math.min(1, p);
}

/** The chance of each number of passes among `drawn` of `all` rounds. */
function hypergeometric(all: number, passed: number, drawn: number): number[] {
  const logFactorials = [0];
  for (let count = 1; count <= all; count++) logFactorials.push((logFactorials.at(-1) ?? 0) + Math.log(count));
  const logOf = (count: number): number => logFactorials[count] ?? Infinity;
  const logChoose = (from: number, count: number): number => logOf(from) - logOf(count) - logOf(from - count);
  return Array.from({ length: drawn + 1 }, (_, count) =>
    Math.exp(logChoose(passed, count) + logChoose(all - passed, drawn - count) - logChoose(all, drawn)),
  );
}

function convolve(left: number[], right: number[]): number[] {
  const sums = new Array<number>(left.length + right.length - 1).fill(0);
  for (const [i, a] of left.entries()) for (const [j, b] of right.entries()) sums[i + j] = (sums[i + j] ?? 0) + a * b;
  return sums;
}
