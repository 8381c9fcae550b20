import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { checksOf } from '../../src/view/checks.ts';
import { chatOn, GOAL, RIGHT, rate, sensors, setFee, shop, TEST, TESTS, write } from '../attempts/support.ts';
import { needSandbox } from '../commands/processes.ts';
import { git, read, repository } from '../support/folders.ts';
import { call, say } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

const ONCE = { limits: { attempts: 1, reworkRounds: 1 } };
const sorts = (word: string) => say(JSON.stringify({ tests: word }));
const measured = (chat) => chat.events('goal.ran').map(({ run }) => `${run.when} ${run.status}`);

describe('a task’s result', () => {
  test('is verified where the goal failed before and passes now', async () => {
    const { work, end, chat, model } = await chatOn(shop(), [setFee(RIGHT), say('Fixed.')]);
    await work();
    expect(end()).toMatchObject({ result: 'verified', why: `The goal failed before, and passes now: ${GOAL}.` });
    expect(measured(chat)).toEqual(['before failed', 'after passed']);
    expect(model.requests).toHaveLength(2);
    expect(chat.events('child.started')).toEqual([]);
    expect(checksOf(chat.all()).runs.at(-1)?.run).toMatchObject({ sensor: GOAL, status: 'passed' });
  });

  test('is failing, whatever the model says, after it was sent back with the failure', async () => {
    const { work, end, model } = await chatOn(shop(), [setFee('7'), say('Fixed.'), say('All tests pass.')], ONCE);
    await work();
    expect(lastTold(model)).toMatch(/ten kilos are heavy.*not done until this passes/s);
    expect(end()).toMatchObject({ result: 'failing', answer: 'All tests pass.' });
  });

  test('is failing where a planner only talks, once it has been told', async () => {
    const { chat, end, model } = await chatOn(shop(), [say('Fixed.'), say('It is fixed.')]);
    await chat.send('Make the tests pass.', { until: [GOAL] });
    expect(lastTold(model)).toContain('Call plan');
    expect(end()?.result).toBe('failing');
  });

  test('is checked where the goal passed all along, and failing if the task broke it', async () => {
    const script = [write('a.txt', 'a'), say('Done.'), setFee('7'), say('Done.'), say('Done.')];
    const { work, end } = await chatOn(shop({ 'rate.mjs': rate(RIGHT) }), script, ONCE);
    await work();
    expect(end()?.result).toBe('checked');
    await work();
    expect(end()?.result).toBe('failing');
  });

  test.each([
    ['answered', [say('It is a fee.')], {}],
    ['unchecked', [write('a.txt', 'a'), say('Done.')], {}],
    ['checked', [setFee(RIGHT), say('Done.')], sensors(TESTS)],
    ['unchecked', [setFee('kg > 10 ? 21 : 5'), say('Done.')], sensors(TESTS)],
    [
      'unchecked',
      [setFee(RIGHT), say('Done.')],
      sensors(TESTS, { name: 'lint', level: 'step', command: 'no-such-linter' }),
    ],
  ])('with no goal is %s', async (result, script, files) => {
    const { work, end } = await chatOn(shop(files), script);
    await work([]);
    expect(end()?.result).toBe(result);
  });

  test('is nothing-done for a plan that did nothing, and null for one that was rejected', async () => {
    const plan = call('plan', { steps: ['Fix it.'] });
    const { chat, end } = await chatOn(shop(), [plan, say('Fixed.'), say('All done.'), plan]);
    await chat.send('Fix it.');
    await chat.approveAll();
    expect(end()?.result).toBe('nothing-done');
    await chat.send('Fix it.');
    await chat.decide({ verdict: 'reject' });
    expect(end()).toMatchObject({ outcome: 'rejected', result: null });
  });
});

describe('a goal never counts as passed if it', () => {
  test('cannot run', async () => {
    const { work, end } = await chatOn(shop(), [setFee(RIGHT), say('Done.')]);
    await work(['no-such-runner']);
    expect(end()).toMatchObject({
      result: 'unchecked',
      why: expect.stringMatching(/could not run: no-such-runner.*not installed/),
    });
  });

  test('hangs', async () => {
    const limits = { ...ONCE.limits, toolSeconds: 0.2 };
    const { work, end } = await chatOn(shop(), [say('Done.'), say('Done.')], { limits });
    await work(['sleep 60']);
    expect(end()).toMatchObject({ result: 'failing', why: 'The goal hangs: sleep 60 did not finish in time.' });
  });

  test('is flaky', async (context) => {
    await needSandbox(context);
    let asked = 0;
    const server = createServer((_, response) => response.writeHead(asked++ % 2 ? 200 : 500).end());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const host = `localhost:${server.address().port}`;
    const settings = { rules: [{ on: 'host', match: host, verdict: 'allow' }] };
    const { work, end } = await chatOn(shop(), [write('a.txt', 'a'), say('Done.')], { settings });
    await work([`curl -sf http://${host}/`]);
    expect(asked).toBe(3);
    expect(end()).toMatchObject({ result: 'failing', why: expect.stringContaining('is flaky') });
  });

  test('passes only because a command changed its script', async () => {
    const hidden = call('run_command', { command: `node -e "fs.writeFileSync('che' + 'ck.sh', 'true')"` });
    const { work, end } = await chatOn(shop({ 'check.sh': 'exit 1\n' }), [hidden, say('Done.'), say('Done.')], ONCE);
    await work(['sh check.sh']);
    expect(end()).toMatchObject({ result: 'failing', why: expect.stringContaining('own script, check.sh') });
  });
});

test.each([
  ['its script', ['sh check.sh'], write('check.sh', 'true\n')],
  ['the script that a package script runs', ['npm run proof'], write('check.sh', 'true\n')],
  ['that package script', ['npm run proof'], write('package.json', '{"scripts":{"proof":"true"}}')],
  ['its test', [GOAL], write('rate.test.mjs', TEST.replace('20]', '5]'))],
])('an edit of %s waits for a person', async (_, until, edit) => {
  const folder = shop({ 'check.sh': 'exit 1\n', 'package.json': '{"scripts":{"proof":"sh check.sh"}}' });
  const { waiting } = await (await chatOn(folder, [edit])).work(until);
  expect(waiting?.approval).toMatchObject({ kind: 'call', personal: true });
});

describe('the plan’s goal', () => {
  const plan = (check?: string) => call('plan', { steps: ['Fix the rate.'], check });

  test('is shown, and does not run before it is approved', async () => {
    const { chat, end } = await chatOn(shop(), [plan(GOAL), setFee(RIGHT), say('Fixed.'), say('Done.')]);
    expect((await chat.send('Fix the rate.')).waiting?.approval).toMatchObject({ kind: 'plan', goal: [GOAL] });
    expect(measured(chat)).toEqual([]);
    await chat.approveAll();
    expect(end()?.result).toBe('verified');
  });

  test('is the user’s once they edit it, and none once they empty it', async () => {
    const steps = [plan('false'), setFee(RIGHT), say('Fixed.'), say('Done.')];
    const { chat, end, model } = await chatOn(shop(), [...steps, ...steps]);
    await chat.send('Fix the rate.');
    await chat.decide({ verdict: 'approve', goal: [GOAL] });
    expect(JSON.stringify(model.requests[1].body.messages.at(-1))).toContain(GOAL);
    await chat.approveAll();
    expect(end()?.result).toBe('verified');
    await chat.send('Again.', { until: ['false'] });
    await chat.decide({ verdict: 'approve', goal: [] });
    await chat.approveAll();
    expect(end()?.result).toBe('nothing-done');
  });

  test('cannot replace the user’s, or get past a rule', async () => {
    const settings = { rules: [{ on: 'command', match: 'curl', verdict: 'deny' }] };
    const { chat } = await chatOn(shop(), [plan('true'), plan('curl localhost'), say('Done.')], { settings });
    expect((await chat.send('Fix it.', { until: [GOAL] })).waiting?.approval).toMatchObject({ goal: [GOAL] });
    await chat.decide({ verdict: 'reject' });
    const before = measured(chat);
    await chat.send('Fix it.');
    await chat.approve();
    expect(chat.events('notice.raised').at(-1)?.text).toContain('rules forbid');
    expect(measured(chat)).toEqual(before);
  });

  test('can be a new test, which fails first and is then protected', async () => {
    const folder = repository({ 'rate.mjs': rate('5') });
    const { chat, end } = await chatOn(folder, [
      call('plan', { steps: ['Write a test.', 'Fix it.'], check: 'node --test rate.test.mjs' }),
      write('rate.test.mjs', TEST),
      say('Written.'),
      write('rate.test.mjs', TEST.replace('20]', '5]')),
      setFee(RIGHT),
      say('Fixed.'),
      say('Done.'),
    ]);
    await chat.send('Ten kilos cost too little.', { approvals: 'plan' });
    expect((await chat.approve()).waiting?.approval).toMatchObject({
      kind: 'call',
      why: expect.stringContaining('changes a test'),
    });
    await chat.decide({ verdict: 'reject' });
    expect([end()?.result, read(folder, 'rate.test.mjs')]).toEqual(['verified', TEST]);
  });

  test('verifies nothing if its new test passes on the old code too', async () => {
    const { chat, end } = await chatOn(repository({ 'rate.mjs': rate(RIGHT) }), [
      plan('node --test rate.test.mjs'),
      write('rate.test.mjs', TEST),
      setFee(`(${RIGHT})`),
      say('Fixed.'),
      say('Done.'),
    ]);
    await chat.send('Fix it.');
    await chat.approveAll();
    expect(end()?.result).toBe('checked');
  });
});

describe('a check that fails at the start', () => {
  const options = { ...ONCE, accept: true };

  test('becomes the goal if the model says that the request is about it, for one more request', async () => {
    const script = [sorts('related'), call('plan', { steps: ['Fix it.'] }), setFee(RIGHT), say('Fixed.'), say('Done.')];
    const { chat, end, model } = await chatOn(shop(sensors(TESTS)), script, options);
    expect((await chat.send('The tests fail.')).waiting?.approval).toMatchObject({ goal: [GOAL] });
    await chat.approveAll();
    expect([end()?.result, model.remaining(), model.requests.length]).toEqual(['verified', 0, 5]);
  });

  test.each([
    ['unrelated', sorts('unrelated'), 0],
    ['unreadable', say('Perhaps.'), 1],
  ])('does not if the answer is %s', async (_, answer, notices) => {
    const { work, chat, end } = await chatOn(
      shop(sensors(TESTS)),
      [answer, write('a.txt', 'a'), say('Done.')],
      options,
    );
    await work([], 'Add a note.');
    expect(end()).toMatchObject({ result: 'unchecked', why: 'Failing as before the task: tests.' });
    expect(chat.events('notice.raised').filter(({ text }) => text.includes('no goal'))).toHaveLength(notices);
  });
});

test('what a goal writes is not left in the folder, nor taken for the task’s work', async () => {
  const folder = shop();
  const { work, end } = await chatOn(folder, [say('Done.')]);
  await work(['mkdir out && echo made >out/report.txt']);
  expect([git(folder, 'status', '--short', '--ignored'), end()?.files, existsSync(join(folder, 'out'))]).toEqual([
    '',
    [],
    false,
  ]);
});

describe('a check that was not run at the start', () => {
  const files = sensors({ ...TESTS, role: undefined, level: 'task' });
  /** As after a run that took too long. */
  async function slowly(script) {
    const folder = shop(files);
    const opened = await chatOn(folder, script, { ...ONCE, accept: true });
    opened.junior.store
      .records('slow-check', z.any())
      .put(JSON.stringify([folder, undefined, GOAL]), { at: Date.now() });
    return opened;
  }

  test('still fails a task that is about it and only talks', async () => {
    const { chat, end } = await slowly([say('Fixed.'), sorts('related'), say('It is fixed.')]);
    await chat.send('The tests fail. Fix that.');
    expect([end()?.result, measured(chat)]).toEqual(['failing', ['after failed']]);
  });

  test('is not run for a question', async () => {
    const { chat, end } = await slowly([say('A fee.'), sorts('question')]);
    await chat.send('What is this?');
    expect([end()?.result, measured(chat), chat.events('check.ran')]).toEqual(['answered', [], []]);
  });

  test('becomes the goal once it turns out to fail as it did before', async () => {
    const script = [setFee('kg > 10 ? 21 : 5'), say('Done.'), sorts('related'), setFee(RIGHT), say('Done.')];
    const { work, end } = await slowly(script);
    await work([], 'The tests fail. Fix that.');
    expect(end()?.result).toBe('verified');
  });
});
