import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { caseJsonSchema, turnsOf } from '../../src/evals/case.ts';
import { BUNDLED } from '../../src/evals/find-cases.ts';
import { faultsOf } from '../../src/protocol/evals.ts';
import { OWN_TOOLS } from '../../src/tools/own-tools.ts';
import { openJunior } from '../support/junior.ts';
import { say, scriptedModel } from '../support/model.ts';
import { evaluate, load, referenceOf } from './support.ts';

const cases = load(BUNDLED);
const withModel = cases.filter((one) => one.level !== 'unit');
// multi-file.test.ts proves the others.
const withReference = withModel.filter(({ tags }) => !tags.includes('multi-file'));

test('there are at least 30 cases on three levels, and a third of the small ones are held out', () => {
  const tagged = (tag: string) => cases.filter(({ tags }) => tags.includes(tag)).length;
  expect(cases.length).toBeGreaterThanOrEqual(30);
  expect(withModel.length).toBeGreaterThanOrEqual(24);
  expect(new Set(cases.map(({ level }) => level)).size).toBe(3);
  expect([tagged('small'), tagged('held-out')]).toEqual([12, 4]);
});

test('the published schema is current (node scripts/case-schema.ts), and accepts every bundled case', () => {
  const published = JSON.parse(readFileSync(join(BUNDLED, 'case.schema.json'), 'utf8'));
  expect(published).toEqual(JSON.parse(JSON.stringify(caseJsonSchema())));
  const isValid = new Ajv({ strict: false, validateFormats: false }).compile(published);
  expect(cases.filter(({ file }) => !isValid(parse(readFileSync(file, 'utf8')))).map(({ name }) => name)).toEqual([]);
  expect(isValid({ level: 'task', request: 'Hi', expect: { step: 3 } })).toBe(false);
});

test('the unit cases pass, and ask no model', async () => {
  const units = cases.filter(({ level }) => level === 'unit');
  const report = await evaluate(openJunior(await scriptedModel()), units, { rounds: 5 });
  expect(report.cases.flatMap(({ rounds }) => rounds.flatMap(faultsOf))).toEqual([]);
  expect(report).toMatchObject({ model: null, total: units.length, casesPassed: units.length });
});

describe.each(withReference)('$name', (one) => {
  test('passes with its reference solution, and fails when the agent only claims to have done it', async () => {
    const answers = turnsOf(one).map(({ reference }) => reference?.answer ?? '');
    const model = await scriptedModel([...referenceOf(one), ...answers.map(say)]);
    const { cases } = await evaluate(openJunior(model), [one], { rounds: 2, concurrency: 1 });
    expect(cases[0]?.rounds.slice(0, 1).flatMap(faultsOf)).toEqual([]);
    expect(cases[0]?.rounds.map(({ outcome }) => outcome)).toEqual(['passed', 'failed']);
    const offered = model.requests[0]?.body.tools?.map((tool) => tool.function.name);
    // That one depends on which language servers this machine has.
    const always = (names) => names.filter((name) => name !== 'rename_symbol').sort();
    expect(always(offered)).toEqual(always([...OWN_TOOLS, ...one.tools].map(({ name }) => name)));
  });
});
