import { readdirSync } from 'node:fs';
import { beforeEach, describe, expect, test } from 'vitest';
import { git, read, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { call, say } from '../support/script.ts';
import { marked, needSandbox, uniqueSeconds } from './processes.ts';

const run = (command: string, more = {}) => call('run_command', { command, ...more });

beforeEach(needSandbox);

describe.each(['write', 'sandbox', 'read'] as const)('before any plan, with %s access', (access) => {
  test('a command runs unasked, changes nothing, and the model is told so', async () => {
    const folder = repository({ a: 'old\n' });
    const meddling = run('cat a; echo new > a; touch b; git commit -qam Sneak; git branch other; true');
    const model = await scriptedModel([
      meddling,
      run('cat a; ls; git log --oneline --all | wc -l; git branch | wc -l'),
      say('It says old.'),
    ]);
    const chat = openJunior(model, { settings: { approvals: 'writes' } }).chat(folder, access);
    expect((await chat.send('What does a say?')).status).toBe('idle');
    expect(chat.events('approval.requested')).toEqual([]);
    expect(lastTold(model, 1)).toMatch(/^old\n.*(discarded|read-only)/s);
    expect(lastTold(model, 2)).toMatch(/^old\na\n1\n1\n/);
    expect([read(folder, 'a'), git(folder, 'status', '--short'), chat.events('files.changed')]).toEqual([
      'old\n',
      '',
      [],
    ]);
  });
});

test('in a package, a planner finds the repository with git, and is shown the way to its other files', async () => {
  const top = repository({ 'packages/api/a': '', 'packages/core/b': 'core\n' });
  const reading = call('read_file', { path: '../core/b' });
  const model = await scriptedModel([run('git log --oneline | wc -l; cat ../core/b'), reading, say('Seen.')]);
  await openJunior(model).chat(`${top}/packages/api`).send('Look');
  expect([lastTold(model, 1), lastTold(model, 2)]).toEqual([
    expect.stringMatching(/^1\ncore\n/),
    expect.stringContaining('with run_command'),
  ]);
});

test('the same command has its effect once the plan is approved', async () => {
  const folder = scratch({ a: 'old\n' });
  const changing = run('echo new >> a');
  const model = await scriptedModel([
    changing,
    call('plan', { steps: ['Add a line.'] }),
    changing,
    say('Added.'),
    say('Done.'),
  ]);
  const chat = openJunior(model).chat(folder);
  await chat.send('Add a line');
  expect(read(folder, 'a')).toBe('old\n');
  await chat.approveAll();
  expect(read(folder, 'a')).toBe('old\nnew\n');
});

test('a planner is still held to the rules, and asked about a secret file', async () => {
  const model = await scriptedModel([run('curl localhost'), run('cat .env')]);
  const rules = [{ on: 'command', match: 'curl', verdict: 'deny' }];
  const chat = openJunior(model, { settings: { rules } }).chat(scratch({ '.env': 'A=1\n' }));
  expect((await chat.send('Look')).waiting?.approval).toMatchObject({
    kind: 'call',
    why: expect.stringContaining('.env'),
  });
  expect(lastTold(model)).toContain('forbid');
});

test("a planner's job ends when the work begins", async () => {
  const seconds = uniqueSeconds();
  const model = await scriptedModel([
    run(`sleep ${seconds}`, { background: true }),
    call('plan', { steps: ['Write a.'] }),
    call('write_file', { path: 'a', content: '' }),
    say('Written.'),
  ]);
  const chat = openJunior(model).chat(scratch());
  await chat.send('Write a');
  expect(marked(seconds)).not.toEqual([]);
  expect((await chat.approve()).waiting?.approval.kind).toBe('step');
  await expect.poll(() => marked(seconds)).toEqual([]);
});

describe('cwd', () => {
  test.each(['write', 'sandbox'] as const)('is where a command starts, with %s access', async (access) => {
    const folder = scratch({ 'out/keep': '', 'site/out/old': '' });
    const model = await scriptedModel([run('rm -r out', { cwd: `${folder}/site` }), say('Done.')]);
    const chat = openJunior(model).chat(folder, access);
    await chat.work('Clear it');
    expect(chat.events('task.finished')[0]?.files.map(({ path }) => path)).toEqual(['site/out/old']);
    expect(chat.events('tool.started')[0]?.intent).toMatchObject({ cwd: 'site' });
  });

  test.each([
    ['missing', 'is not a folder'],
    ['out/keep', 'is not a folder'],
    ['..', 'outside'],
  ])('of %s runs nothing', async (cwd, why) => {
    const folder = scratch({ 'out/keep': '' });
    const model = await scriptedModel([run('rm -r out', { cwd }), say('Done.')]);
    await openJunior(model).chat(folder).work('Clear it');
    expect([lastTold(model), readdirSync(folder)]).toEqual([expect.stringContaining(why), ['out']]);
  });
});
