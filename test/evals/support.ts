import { join } from 'node:path';
import { stringify } from 'yaml';
import { type Case, turnsOf } from '../../src/evals/case.ts';
import { findCases } from '../../src/evals/find-cases.ts';
import { createRun, playRun } from '../../src/evals/runner.ts';
import { reportOf } from '../../src/evals/runs.ts';
import { RunOptions } from '../../src/protocol/evals.ts';
import { scratch } from '../support/folders.ts';
import type { openJunior } from '../support/junior.ts';
import { call, say } from '../support/model.ts';

export const NEVER = new AbortController().signal;

export const HELLO = {
  level: 'task',
  request: 'Create hello.txt',
  expect: { files: { 'hello.txt': { contains: 'hello' } } },
};
export const writeHello = call('write_file', { path: 'hello.txt', content: 'hello\n' });

/** A folder of case files. */
export function caseFolder(cases: Record<string, object>) {
  return scratch(Object.fromEntries(Object.entries(cases).map(([name, one]) => [`${name}.yaml`, stringify(one)])));
}

export function load(path: string, ...below: string[]) {
  const { cases, problems } = findCases([join(path, ...below)]);
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return cases;
}

/** Plays one round of each case with planning off, unless the options say otherwise. */
export async function evaluate(
  junior: ReturnType<typeof openJunior>,
  cases: Case[],
  options: Partial<RunOptions> = {},
) {
  const host = junior.engine.services;
  const run = await createRun(host, cases, RunOptions.parse({ rounds: 1, planning: false, ...options }), NEVER);
  await playRun(host, run, { signal: NEVER, onRound() {} });
  return reportOf(junior.store, run);
}

/** The replies of a model that follows the case's reference solution. */
export function referenceOf(one: Case) {
  return (one.level === 'unit' ? [] : turnsOf(one)).flatMap(({ reference }) => {
    if (!reference) throw new Error(`${one.name} has no reference solution.`);
    return [...reference.calls.map(({ tool, args }) => call(tool, args)), say(reference.answer)];
  });
}
