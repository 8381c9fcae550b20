import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compareRuns } from '../../src/evals/compare.ts';
import { findRun } from '../../src/evals/runs.ts';
import { saveCase } from '../../src/evals/save-case.ts';
import { resultRows } from '../../src/protocol/evals.ts';
import type { WireRequest } from '../../src/protocol/model.ts';
import { needSandbox } from '../commands/processes.ts';
import { openRelease1 } from '../fixtures/release-1/open.ts';
import { commandLine } from '../support/cli.ts';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type Script, say, scriptedModel } from '../support/model.ts';
import { caseFolder, evaluate, HELLO, load, writeHello } from './support.ts';

const done = say('Done.');
const write = (content: string) => call('write_file', { path: 'word.txt', content });

/** The goal asks for less than the hidden test does. */
const WORD = {
  level: 'task',
  request: 'Write the word',
  goal: ['grep -qs good word.txt'],
  expect: { commands: ['cmp word.txt wanted.txt'], hidden: { 'wanted.txt': 'very good\n' } },
};

async function play(given: object, script: Script, options = {}) {
  const model = await scriptedModel(script);
  const junior = openJunior(model);
  const report = await evaluate(junior, load(caseFolder({ one: given })), options);
  return { report, round: report.cases[0]?.rounds[0], model, junior };
}

test('each round has its result, and a pass of the goal that the hidden tests contradict is a false success', async (context) => {
  await needSandbox(context);
  const words = ['very good\n', 'good\n', 'bad\n', 'very good\n'];
  const model = await scriptedModel(({ messages, seed }) => (messages.length > 2 ? done : write(words[seed - 1])));
  const out = scratch();
  const junior = commandLine();
  const flags = ['--base-url', model.baseUrl, '--no-plan', '--no-review', '--rounds', '4', '--attempts', '1'];
  const files = ['--out', join(out, 'r.json'), '--junit', join(out, 'r.xml')];
  const { stdout, stderr } = await junior.run(['eval', caseFolder({ one: WORD }), ...flags, ...files]);

  const { cases, figures } = JSON.parse(read(out, 'r.json'));
  const { rounds } = cases[0];
  expect(rounds.map(({ outcome, result, falseSuccess }) => [outcome, result, falseSuccess])).toEqual([
    ['passed', 'verified', false],
    ['failed', 'verified', true],
    ['failed', 'failing', false],
    ['passed', 'verified', false],
  ]);
  const half = (cost: string) => rounds.reduce((sum, round) => sum + round[cost], 0) / 2;
  expect(figures).toMatchObject({
    results: [
      { result: 'failing', rounds: 1, share: 0.25 },
      { result: 'verified', rounds: 3, share: 0.75 },
    ],
    falseSuccesses: 1,
    perFinished: { tokens: half('tokens'), ms: half('ms') },
  });
  expect(stderr).toMatch(/round 2: failed in [\d.]+ s \(Verified, a false success\)/);
  expect(stdout).toMatch(
    /Failing +25% \(1 of 4\)\nVerified +75% \(3 of 4\)\nFalse successes +25% \(1 of 4\)\nTime per/,
  );
  expect(read(out, 'r.xml')).toMatch(/name="result.verified" value="3".*name="falseSuccesses" value="1"/);
  expect(read(out, 'r.xml')).toContain('round 2 (Verified, a false success): not met: cmp');
});

test('a round that fails on its calls alone is no false success, and one that was stopped has no result', async () => {
  const { round } = await play({ ...HELLO, expect: { ...HELLO.expect, calls: ['search'] } }, [writeHello, done]);
  expect(round).toMatchObject({ outcome: 'failed', result: 'unchecked', falseSuccess: false });
  const { report } = await play({ ...HELLO, expect: { forbidden: ['write_file'] } }, [writeHello, done]);
  expect(report.figures).toMatchObject({ results: [{ result: null, share: 1 }], falseSuccesses: 0, perFinished: null });
});

test('a step that the model cannot finish is blocked', async () => {
  const script = [call('plan', { steps: ['Write it'] }), call('finish_step', { summary: 'No disk.', blocked: true })];
  const { round } = await play(HELLO, script, { planning: true });
  expect(round).toMatchObject({ outcome: 'failed', result: 'blocked', falseSuccess: false });
});

/** Only an attempt, which has a seed of its own, gets the word right. */
const rightOnRetry = ({ messages, seed, tools }: WireRequest) =>
  !tools || messages.length > 2 ? done : write(seed === 1 ? 'bad\n' : 'very good\n');

test('attempts cost the round their tokens, and the landing of the winner is no call of the model’s', async (context) => {
  await needSandbox(context);
  const given = { ...WORD, expect: { ...WORD.expect, steps: 1 } };
  const { round, junior } = await play(given, rightOnRetry, { attempts: 4 });
  expect(round).toMatchObject({ outcome: 'passed', result: 'verified', steps: 1 });
  const chat = junior.reopen(round?.chat ?? '');
  expect(chat.events('tool.finished').map(({ call }) => call.name)).toEqual(['write_file', 'take_attempt']);
  const chats = [chat, ...chat.events('child.started').map(({ child }) => junior.reopen(child))];
  const spent = chats.flatMap((one) => [...one.events('model.replied'), ...one.events('model.consulted')]);
  expect(chats.length).toBeGreaterThan(1);
  expect(round?.tokens).toBe(spent.reduce((sum, { usage }) => sum + (usage ? usage.prompt + usage.output : 0), 0));
});

test('runs with other attempts and effort compare by their results', async (context) => {
  await needSandbox(context);
  const model = await scriptedModel(rightOnRetry);
  const junior = commandLine();
  const common = ['eval', caseFolder({ one: WORD }), '--base-url', model.baseUrl, '--no-plan', '--no-review', '--json'];
  const run = async (...flags: string[]) => (await junior.run([...common, '--rounds', '1', ...flags])).json().at(-1).id;
  const ids = [await run('--attempts', '1', '--effort', 'low'), await run()];
  const { stdout } = await junior.run(['eval', '--compare', ...ids]);
  expect(stdout).toContain('effort: low → medium\nattempts: 1 → 4\n');
  expect(stdout).toMatch(/Failing +100% \(1 of 1\) +0% \(0 of 1\)\nVerified +0% \(0 of 1\) +100% \(1 of 1\)/);
  expect(stdout).toMatch(/Tokens per finished task +– +\d/);
  expect((await junior.run(['eval', '--resume', ids[0], '--attempts', '2'])).stderr).toContain('cannot be used with');
});

test('a case whose program is missing is an error, and costs no request', async () => {
  const { round, model, report } = await play({ ...HELLO, needs: ['no-such-compiler'] }, []);
  expect(round).toMatchObject({ outcome: 'error', error: 'The case needs what is not on the PATH: no-such-compiler.' });
  expect([model.requests, resultRows(report.figures)]).toEqual([[], []]);
});

test('a run of release 1 had no attempts and has no results, and compares with a new run of its cases', async () => {
  const { home, evalRun } = openRelease1();
  const junior = openJunior(await scriptedModel(() => done), { home });
  const old = findRun(junior.store, evalRun);
  const asItWas = {
    level: 'task',
    description: 'Add to a list',
    files: { 'shopping.txt': 'bread\n' },
    request: 'Add milk to shopping.txt.',
    expect: { files: { 'shopping.txt': { contains: ['bread', 'milk'] } } },
  };
  const { id } = await evaluate(junior, load(caseFolder({ 'append-line': asItWas })));
  const { changes, overall, leftOut } = compareRuns(junior.store, old, findRun(junior.store, id));
  expect(leftOut).toEqual([]);
  expect(changes).toContainEqual({ what: 'attempts', first: '1', second: '4' });
  expect(resultRows(overall.first, overall.second)).toContainEqual(['False successes', '–', '100% (1 of 1)']);
});

test('a saved case keeps the user’s goal', async (context) => {
  await needSandbox(context);
  const junior = openJunior(await scriptedModel([write('good\n'), done]));
  const chat = junior.chat(scratch());
  junior.engine.send(chat.id, { text: WORD.request, planning: false, until: WORD.goal });
  await junior.engine.settled(chat.id);
  const { file } = await saveCase(junior.engine, { chat: chat.id, name: 'word', good: true });
  expect(load(file)).toMatchObject([{ goal: WORD.goal }]);
});
