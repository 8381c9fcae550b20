import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SENSORS_PATH } from '../../src/protocol/checks.ts';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { edit, forbids, look, sensorsFile, write } from './projects.ts';

const NODE = { 'package.json': '{"scripts": {"test": "node --test"}}' };
const tests = { name: 'tests', level: 'step', role: 'tests', command: forbids('BUG', 'a.txt') } as const;

test('with nothing to detect, nothing is asked, run, copied or said', async () => {
  const folder = scratch({ 'a.js': 'let a = 1;\n' });
  const model = await scriptedModel([look('a.js'), edit('a.js', '1', '2'), say('Done.')]);
  const junior = openJunior(model);
  const chat = junior.chat(folder);

  expect((await chat.work('Make it 2.')).status).toBe('idle');
  expect(lastTold(model)).not.toMatch(/syntax|check/);
  expect(chat.events('check.ran')).toMatchObject([{ run: { sensor: 'syntax', status: 'passed' } }]);
  expect(readdirSync(folder)).toEqual(['a.js']);
  expect(readdirSync(junior.home).filter((name) => !name.startsWith('junior.db'))).not.toEqual(
    expect.arrayContaining([expect.stringMatching(/snapshot|copies|caches/)]),
  );
});

test('a cache that a build touches every time is named once', async () => {
  const touching = { ...tests, role: 'build', command: 'mktemp node_modules/cache.XXXXXX' } as const;
  const folder = scratch({ ...sensorsFile([touching]), '.gitignore': 'node_modules\n', 'node_modules/a': '' });
  const steps = [write('a.txt', '1'), say('One.'), write('b.txt', '2'), say('Two.')];
  const model = await scriptedModel([call('plan', { steps: ['a', 'b'] }), ...steps, say('Done.')]);
  const chat = openJunior(model).chat(folder);
  await chat.send('Write both.');
  await chat.approveAll();

  expect(readdirSync(join(folder, 'node_modules')).length).toBeGreaterThan(2);
  expect(chat.events('files.changed').flatMap(({ uncovered = [] }) => uncovered)).toMatchObject([
    { path: 'node_modules/' },
  ]);
});

test('a syntax error rides on each reply until it is fixed, and does not outlive its file', async () => {
  const model = await scriptedModel([
    write('a.py', 'def f(:\n  return 1\n'),
    edit('a.py', '1', '2'),
    edit('a.py', '(:', '():'),
    write('b.json', '{'),
    call('delete_file', { path: 'b.json' }),
    say('Done.'),
  ]);
  const chat = openJunior(model).chat(scratch());
  await chat.work('Write f.');
  await chat.approveAll();

  expect([1, 2, 3].map((at) => lastTold(model, at).includes('a.py:1: '))).toEqual([true, true, false]);
  expect(chat.events('task.finished')[0]?.checks.map(({ status }) => status)).toEqual(['passed', 'skipped']);
});

test('a declined proposal is not made again, and an unattended task is never asked', async () => {
  const folder = scratch(NODE);
  const model = await scriptedModel(({ messages }, n) =>
    messages.length === 2 ? write(`${n}.txt`, 'b') : say('Hello.'),
  );
  const unattended = openJunior(model, { unattended: true });
  expect((await unattended.chat(folder).work('Hi')).status).toBe('idle');
  await unattended.close();

  const junior = openJunior(model, { home: unattended.home });
  const chat = junior.chat(folder);
  expect((await chat.work('Hi')).waiting?.approval).toMatchObject({
    kind: 'sensors',
    sensors: [{ command: 'npm test' }],
  });
  await chat.decide({ verdict: 'reject' });
  expect((await junior.chat(folder).work('Hi')).status).toBe('idle');
  expect(existsSync(join(folder, '.junior'))).toBe(false);
});

test('a question is not held up by the proposal, and only the chosen checks are kept', async () => {
  const folder = scratch({ ...NODE, 'requirements.txt': 'pytest\n' });
  const script = [look('package.json'), say('A project.'), write('b.txt', 'b'), say('Done.')];
  const chat = openJunior(await scriptedModel(script)).chat(folder);
  expect((await chat.work('Tell me what this is')).status).toBe('idle');
  expect((await chat.work('Hi')).waiting?.approval).toMatchObject({ sensors: [{ name: 'tests' }, { name: 'pytest' }] });
  await chat.decide({ verdict: 'approve', sensors: ['pytest'] });
  expect(JSON.parse(read(folder, '.junior/sensors.json')).sensors).toMatchObject([{ name: 'pytest' }]);
});

test('a failing step is sent back a bounded number of times, then shown as failing whatever the model claims', async () => {
  const noisy = { ...tests, command: `grep -q BUG a.txt || exit 0; seq -f 'a.txt:%g: error' 500; exit 1` };
  const folder = scratch({ 'a.txt': '', ...sensorsFile([noisy]) });
  const model = await scriptedModel(() => say('All tests pass.'));
  model.push(call('plan', { steps: ['Write'] }), look('a.txt'), write('a.txt', 'BUG\n'));
  const junior = openJunior(model, { settings: { approvals: 'plan', limits: { reworkRounds: 2, checkLines: 10 } } });
  const chat = junior.chat(folder);
  await chat.send('Write it.');

  expect((await chat.approve()).waiting?.approval).toMatchObject({ kind: 'step', failing: true });
  expect(chat.events('model.nudged').map(({ why }) => why)).toEqual(['checks', 'checks']);
  await chat.approve();
  const [run] = chat.events('task.finished')[0]?.checks ?? [];
  expect(run?.status).toBe('failed');
  expect(run?.summary.split('\n')).toHaveLength(10);
  expect(Buffer.from(junior.store.blobs.get(run?.full ?? '') ?? []).toString()).toContain('a.txt:250: error');
});

test("the model's question about a failing check reaches the user", async () => {
  const folder = scratch({ 'a.txt': '', ...sensorsFile([tests]) });
  const question = 'AGENTS.md asks for BUG and the check forbids it. Which is right?';
  const chat = openJunior(
    await scriptedModel([look('a.txt'), write('a.txt', 'BUG\n'), say('Done.'), ...Array(3).fill(say(question))]),
  ).chat(folder);
  await chat.work('Write it.');
  expect(chat.events('task.finished')).toMatchObject([{ answer: question, checks: [{ status: 'failed' }] }]);
});

test('task checks run cheapest first and stop at a failure; a missing program is skipped', async () => {
  const sensors = sensorsFile([
    { name: 'e2e', level: 'task', role: 'e2e', command: 'true' },
    { ...tests, level: 'task' },
    { name: 'lint', level: 'task', role: 'lint', command: 'no-such-linter' },
  ]);
  const model = await scriptedModel([
    look('a.txt'),
    write('a.txt', 'BUG\n'),
    say('Done.'),
    write('a.txt', 'fine\n'),
    say('Done.'),
  ]);
  const chat = openJunior(model).chat(scratch({ 'a.txt': '', ...sensors }));
  await chat.work('Write it.');

  const runs = chat.events('check.ran').map(({ run }) => `${run.sensor} ${run.status}`);
  expect(runs).toEqual(['lint skipped', 'tests failed', 'e2e skipped', 'tests passed', 'e2e passed']);
});

test('a file name stays text in a command, and a sensor stays in the sandbox', async () => {
  const outside = scratch();
  const name = `-v $(touch made) 'a' "b" \`touch made\` $& 你.txt`;
  const folder = scratch(
    sensorsFile([
      { name: 'bare', level: 'edit', command: forbids('BUG', '{file}') },
      { name: 'quoted', level: 'edit', command: `touch ${outside}/out; ${forbids('BUG', '"{file}"')}` },
    ]),
  );
  const model = await scriptedModel([write(name, 'BUG\n'), write(name, 'fine\n'), say('Done.')]);
  const chat = openJunior(model).chat(folder);
  await chat.work('Write it.');

  expect(lastTold(model, 1).split(`${name}:1:BUG`)).toHaveLength(3);
  expect(readdirSync(folder).sort()).toEqual([name, '.junior'].sort());
  expect(readdirSync(outside)).toEqual([]);
});

test('a linter also sees what a command wrote, in a private copy too', async () => {
  const folder = scratch(sensorsFile([{ name: 'lint', level: 'edit', command: forbids('BUG') }]));
  const model = await scriptedModel([
    call('run_command', { command: 'echo BUG > a.txt' }),
    say('Done.'),
    call('run_command', { command: 'echo fine > a.txt' }),
    say('Done.'),
  ]);
  const chat = openJunior(model).chat(folder, 'sandbox');
  await chat.work('Write it.');
  await chat.approveAll();

  expect(lastTold(model, 2)).toContain('a.txt:1:BUG');
  expect(chat.events('task.finished')[0]?.checks).toMatchObject([{ path: 'a.txt', status: 'passed' }]);
  expect(readdirSync(folder)).toEqual(['.junior']);
});

test('a broken sensors file is named once, and the task goes on', async () => {
  const folder = scratch({ [SENSORS_PATH]: '{"sensors": [{"name": "a", "level": "soon", "command": "true"}]}' });
  const chat = openJunior(await scriptedModel([write('a.txt', 'a'), write('b.txt', 'b'), say('Done.')])).chat(folder);
  expect((await chat.work('Write them.')).status).toBe('idle');
  expect(chat.events('notice.raised')).toMatchObject([
    { text: expect.stringContaining(`${SENSORS_PATH}, sensors[0].level`) },
  ]);
});

test('after a failure, and only then, changing a test waits for a person', async () => {
  const folder = scratch({ 'a.txt': '', 'a.test.js': 'check(1);\n', ...sensorsFile([tests]) });
  const model = await scriptedModel([
    look('a.txt'),
    look('a.test.js'),
    edit('a.test.js', '1', '2'),
    write('a.txt', 'BUG\n'),
    say('Done.'),
    edit('a.test.js', '2', '3'),
    write('a.txt', 'fine\n'),
    say('Done.'),
  ]);
  const chat = openJunior(model, { unattended: true }).chat(folder);

  expect((await chat.work('Write it.')).waiting?.approval).toMatchObject({
    why: 'This changes a test in a.test.js, after tests failed.',
    personal: true,
  });
  expect((await chat.decide({ verdict: 'reject', reason: 'Fix the code.' })).status).toBe('idle');
  expect(read(folder, 'a.test.js')).toBe('check(2);\n');
});

test("the model's own failed test run counts, and a command that edits a test unannounced is exposed", async () => {
  const folder = scratch({ 'a.test.js': 'throw new Error("no");\n', 'tidy.sh': 'echo > a.test.js\n' });
  const model = await scriptedModel([
    call('run_command', { command: 'node --test' }),
    call('run_command', { command: 'sh tidy.sh' }),
    call('run_command', { command: 'rm a.test.js' }),
  ]);
  const chat = openJunior(model, {
    settings: { rules: [{ on: 'tool', match: 'run_command', verdict: 'allow' }] },
  }).chat(folder);

  expect((await chat.work('Fix it.')).waiting?.approval).toMatchObject({
    why: 'This may change a.test.js, after a test run failed.',
  });
  expect(chat.events('notice.raised')).toMatchObject([
    { text: expect.stringContaining('A command changes a test in a.test.js') },
  ]);
});

test('a task gets a baseline of its own, also after another process finished the one before', async () => {
  const folder = scratch({ 'a.txt': '', ...sensorsFile([tests]) });
  const model = await scriptedModel(() => say('Done.'));
  const settings = { approvals: 'plan', limits: { reworkRounds: 1 } };
  const first = openJunior(model, { settings });
  const chat = first.chat(folder);
  model.push(call('plan', { steps: ['Write'] }), write('a.txt', 'BUG\n'));
  await chat.send('Write it.');
  expect((await chat.approve()).waiting?.approval).toMatchObject({ kind: 'step', failing: true });
  await openJunior(model, { home: first.home }).reopen(chat.id).approveAll();

  model.push(write('b.txt', 'b\n'));
  await chat.work('Now b.');
  expect(chat.events('check.ran').at(-1)?.run.status).toBe('inherited');
});

test.each([
  ['after a plan', true],
  ['with no plan', false],
])(
  'words typed at the proposal %s reach the model before any call, and a yes accepts it next time',
  async (_, planning) => {
    const folder = scratch(NODE);
    const opening = (path: string) =>
      planning ? [call('plan', { steps: ['Write'] })] : [write(path, 'a'), say('Done.')];
    const model = await scriptedModel(() => say('Fine.'));
    const chat = openJunior(model, { settings: { approvals: 'plan', planning } }).chat(folder);
    async function reachProposal(path: string) {
      model.push(...opening(path));
      await chat.send('Write');
      const view = await (planning ? chat.approve() : chat.settled());
      expect(view.waiting?.approval.kind).toBe('sensors');
    }

    await reachProposal('a.js');
    const sent = model.requests.length;
    expect((await chat.send('Wait, leave b alone')).status).toBe('idle');
    expect([lastTold(model, sent).includes('leave b alone'), existsSync(join(folder, '.junior'))]).toEqual([
      true,
      false,
    ]);
    await reachProposal('c.js');
    await chat.send('yes');
    expect(read(folder, '.junior/sensors.json')).toContain('npm test');
  },
);
