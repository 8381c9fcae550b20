import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import type { Case } from '../../src/evals/case.ts';
import { BUNDLED } from '../../src/evals/find-cases.ts';
import { faultsOf } from '../../src/protocol/evals.ts';
import { need } from '../commands/places.ts';
import { needSandbox } from '../commands/processes.ts';
import { read } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { evaluate, load } from './support.ts';

const cases = load(BUNDLED).flatMap((one) => (one.level === 'task' && one.tags.includes('multi-file') ? one : []));
const solutionOf = ({ name }: Case): Record<string, string> =>
  parse(read(import.meta.dirname, `solutions/${name}.yaml`));

test('four cases in each of three languages have hidden tests, and a solution of several files', () => {
  const tagged = (tag: string) => cases.filter(({ tags }) => tags.includes(tag));
  expect(['python', 'javascript', 'go'].map((tag) => tagged(tag).length)).toEqual([4, 4, 4]);
  expect(cases.filter(({ goal }) => goal)).toEqual(tagged('goal'));
  for (const one of cases) {
    expect(Object.keys(solutionOf(one)).length, one.name).toBeGreaterThan(1);
    expect(Object.keys(one.expect.hidden), one.name).toEqual([expect.stringContaining('hidden')]);
  }
});

describe.each(cases)('$name', (one) => {
  const solution = Object.entries(solutionOf(one));

  test('its hidden tests fail at the start, and while any file of the solution is missing', async (context) => {
    need(context, ...(one.needs ?? []));
    await needSandbox(context);
    const parts = [[], ...solution.map((file) => solution.filter((other) => other !== file))];
    const states = parts.map(
      (part, index): Case => ({
        ...one,
        level: 'unit',
        name: `state ${index}`,
        files: { ...one.files, ...Object.fromEntries(part) },
        call: { tool: 'list_files', args: {} },
      }),
    );
    const report = await evaluate(openJunior(await scriptedModel()), states, { concurrency: 1 });
    const failed = [expect.stringContaining(`not met: ${one.expect.commands[0]} passes\nIt exited with 1.`)];
    expect(report.cases.map(({ rounds }) => rounds.flatMap(faultsOf))).toEqual(states.map(() => failed));
  }, 300_000);

  test('its solution passes, and the model meets no hidden test', async (context) => {
    need(context, ...(one.needs ?? []));
    await needSandbox(context);
    const model = await scriptedModel([
      call('run_command', { command: 'find .. -type f -not -path "*/.git/*"' }),
      ...solution.flatMap(([path, content]) => [call('read_file', { path }), call('write_file', { path, content })]),
      say('Done.'),
    ]);
    const [round] = (await evaluate(openJunior(model), [one])).cases[0]?.rounds ?? [];
    expect(round && faultsOf(round)).toEqual([]);
    expect(round).toMatchObject({ outcome: 'passed', result: one.goal ? 'verified' : 'unchecked' });
    const told = JSON.stringify(model.requests.map(({ body }) => body.messages));
    expect(told).toContain(`project/${solution[0]?.[0]}`);
    for (const path of Object.keys(one.expect.hidden)) expect(told).not.toContain(path);
  }, 300_000);
});
