import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put, read, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, hang, say, scriptedModel, together } from '../support/model.ts';
import { expectOnlyGrowth, lastTold } from '../support/requests.ts';

const plan = (...steps: string[]) => call('plan', { steps });
const write = (path: string, content = 'new\n') => call('write_file', { path, content });

test('an edited and reordered plan is the one that runs', async () => {
  const model = await scriptedModel([plan('1. Sand', '2. Paint'), say('One.'), say('Two.'), say('Done.')]);
  const chat = openJunior(model).chat(scratch());
  expect((await chat.send('Fix the door')).waiting?.approval).toMatchObject({ steps: ['Sand', 'Paint'] });
  await chat.decide({ verdict: 'approve', steps: ['Paint it {red}', 'Sand'] });
  expect(lastTold(model)).toContain('Step 1 of 2: Paint it {red}');
  await chat.approve();
  expect(lastTold(model)).toContain('Step 2 of 2: Sand');
});

test('a revised plan comes back beside the one before, and a rejected one changes nothing', async () => {
  const folder = scratch();
  const model = await scriptedModel([
    together(plan('Rewrite all'), write('early.txt')),
    plan('Patch one line'),
    say('Fine.'),
  ]);
  const chat = openJunior(model).chat(folder);
  await chat.send('Fix it');
  const revised = await chat.send('Do not continue with a rewrite');
  expect(lastTold(model)).toContain('Do not continue with a rewrite');
  expect(revised.waiting?.approval).toEqual({ kind: 'plan', steps: ['Patch one line'], previous: ['Rewrite all'] });

  expect((await chat.decide({ verdict: 'reject', reason: 'Not today' })).status).toBe('idle');
  expect(chat.events('task.finished')).toMatchObject([{ outcome: 'rejected', files: [] }]);
  expect(existsSync(join(folder, 'early.txt'))).toBe(false);
  await chat.send('Why?');
  expect(lastTold(model)).toContain('Not today');
  expectOnlyGrowth(model);
});

test.each(['Continue', 'продолжить', '继续。'])('"%s" alone approves a step', async (word) => {
  const model = await scriptedModel([plan('A', 'B'), say('A done.'), say('B done.')]);
  const chat = openJunior(model).chat(scratch());
  await chat.send('Go');
  await chat.approve();
  expect((await chat.send(word)).waiting?.approval).toMatchObject({ kind: 'step', index: 1 });
});

test('writes before approval are refused, and never force a plan', async () => {
  const folder = scratch();
  const model = await scriptedModel([write('a.txt'), write('b.txt'), write('c.txt'), say('It needs no change.')]);
  const chat = openJunior(model).chat(folder);
  await chat.send('Write a.txt');

  expect(lastTold(model, 1)).toContain('Call plan first');
  expect(model.requests.map(({ body }) => body.response_format)).toEqual(Array(4).fill(undefined));
  expect(chat.events('task.finished')).toMatchObject([{ answer: 'It needs no change.' }]);
  expect(existsSync(join(folder, 'a.txt'))).toBe(false);
  expectOnlyGrowth(model);
});

test('a planner may read a file again, and may still answer after the user has refused its reads', async () => {
  const [look, peek] = [call('read_file', { path: 'a' }), call('read_file', { path: '.env' })];
  const model = await scriptedModel([look, look, peek, call('read_file', { path: '.env.local' }), say('It says one.')]);
  const chat = openJunior(model).chat(scratch({ a: 'one', '.env': 'A=1', '.env.local': 'B=2' }));
  await chat.send('Tell me about a');
  await chat.decide({ verdict: 'reject' });
  await chat.decide({ verdict: 'reject' });
  expect([lastTold(model, 2), chat.events('model.nudged')]).toEqual(['one', []]);
  expect(chat.events('task.finished')).toMatchObject([{ answer: 'It says one.' }]);
});

test('a step can be sent back for changes, or undone', async () => {
  const folder = scratch({ 'a.txt': 'old\n' });
  const model = await scriptedModel([plan('A', 'B'), write('a.txt'), say('Done.'), write('b.txt'), say('Again.')]);
  const chat = openJunior(model).chat(folder);
  await chat.send('Go');
  await chat.approve();
  const again = await chat.decide({ verdict: 'revise', feedback: 'Add b too' });
  expect(lastTold(model, 3)).toContain('Add b too');
  expect(again.waiting?.approval).toMatchObject({ kind: 'step', index: 0, summary: 'Again.' });

  expect((await chat.decide({ verdict: 'reject' })).status).toBe('idle');
  expect([read(folder, 'a.txt'), existsSync(join(folder, 'b.txt'))]).toEqual(['old\n', false]);
  expect(chat.events('task.finished')).toMatchObject([{ outcome: 'rejected', files: [] }]);
});

test('undoing a step stops at a file that the user has changed since', async () => {
  const folder = scratch({ 'a.txt': 'old\n' });
  const chat = openJunior(await scriptedModel([plan('A'), write('a.txt'), say('Done.')])).chat(folder);
  await chat.send('Go');
  await chat.approve();
  put(folder, { 'a.txt': 'mine\n' });
  await expect(chat.decide({ verdict: 'reject' })).rejects.toThrow('a.txt');
  expect([read(folder, 'a.txt'), (await chat.settled()).status]).toEqual(['mine\n', 'waiting']);
});

test('the executor can plan again, and the remaining steps go back for approval', async () => {
  const model = await scriptedModel([plan('A', 'B', 'C'), say('A done.'), plan('D'), say('D done.'), say('All done.')]);
  const chat = openJunior(model).chat(scratch());
  await chat.send('Go', { approvals: 'plan' });
  expect((await chat.approve()).waiting?.approval).toEqual({ kind: 'plan', steps: ['D'], previous: ['B', 'C'] });
  expect((await chat.approve()).status).toBe('idle');
  expect(lastTold(model, 3)).toContain('Step 2 of 2: D');
});

test.each([
  ['steps', ['plan', 'delete_file', 'step']],
  ['writes', ['plan', 'write_file', 'delete_file', 'step']],
  ['plan', ['plan', 'delete_file']],
] as const)('the %s mode asks at %j', async (approvals, expected) => {
  const model = await scriptedModel([
    plan('A'),
    write('a.txt'),
    call('delete_file', { path: 'b.txt' }),
    say('Done.'),
    say('Done.'),
  ]);
  const chat = openJunior(model).chat(scratch({ 'b.txt': '' }));
  await chat.send('Go', { approvals });
  await chat.approveAll();
  const asked = chat
    .events('approval.requested')
    .map(({ approval }) => (approval.kind === 'call' ? approval.call.name : approval.kind));
  expect(asked).toEqual(expected);
});

test('a refusal’s reason reaches the model, and "always" becomes a rule', async () => {
  const folder = scratch({ a: '', b: '', c: '' });
  const remove = (path: string) => call('delete_file', { path });
  const model = await scriptedModel([remove('a'), remove('b'), remove('c'), say('Done.')]);
  const chat = openJunior(model).chat(folder);
  await chat.work('Tidy up');
  await chat.decide({ verdict: 'reject', reason: 'a holds my notes' });
  expect(lastTold(model)).toContain('a holds my notes');
  expect((await chat.decide({ verdict: 'approve', always: true })).status).toBe('idle');
  expect(['a', 'b', 'c'].map((name) => existsSync(join(folder, name)))).toEqual([true, false, false]);
});

test('an approval does not land on a file that changed while it waited, nor on the next question', async () => {
  const folder = scratch({ 'a.txt': 'old\n' });
  const model = await scriptedModel([write('a.txt'), write('b.txt')]);
  const junior = openJunior(model);
  const chat = junior.chat(folder);
  const first = await chat.send('Go', { planning: false });
  put(folder, { 'a.txt': 'mine\n' });
  await chat.approve();
  expect(read(folder, 'a.txt')).toBe('mine\n');
  expect(lastTold(model)).toContain('changed');
  await expect(junior.engine.decide(chat.id, first.waiting?.id ?? 0, { verdict: 'approve' })).rejects.toThrow(
    'answered already',
  );
});

test('read access refuses every write', async () => {
  const folder = repository({ a: '' });
  writeFileSync(join(folder, 'b'), '');
  const model = await scriptedModel([
    write('a.txt'),
    call('git_commit', { message: 'Add', paths: ['b'] }),
    say('I cannot.'),
  ]);
  const chat = openJunior(model).chat(folder, 'read');
  await chat.send('Write');
  expect(chat.events('tool.finished').map(({ outcome }) => outcome)).toEqual(['refused', 'refused']);
  expect(chat.events('tool.started')).toEqual([]);
});

test('a message typed during a run goes in at the next turn', async () => {
  const typed = Promise.withResolvers<void>();
  const model = await scriptedModel([{ ...write('a.txt'), wait: typed.promise }, say('Done.')]);
  const chat = openJunior(model).chat(scratch());
  const done = chat.work('Write a.txt');
  await expect.poll(() => model.requests.length).toBe(1);
  void chat.send('Use British spelling');
  typed.resolve();
  await done;
  expect(model.requests[1]?.body.messages.at(-1)).toEqual({ role: 'user', content: 'Use British spelling' });
  expectOnlyGrowth(model);
});

test('Stop ends the request, is stored, and nothing restarts by itself', async () => {
  const model = await scriptedModel([hang(say('Thinking al')), say('Done.')]);
  const junior = openJunior(model);
  const chat = junior.chat(null);
  void chat.send('Go');
  await expect.poll(() => model.requests.length).toBe(1);
  await junior.engine.stop(chat.id);
  await expect.poll(() => model.requests[0]?.aborted).toBe(true);
  await junior.close();

  const reopened = openJunior(model, { home: junior.home }).reopen(chat.id);
  expect((await reopened.settled()).pause?.reason).toBe('stopped');
  expect(model.requests).toHaveLength(1);
  expect((await reopened.send('Be brief')).status).toBe('idle');
  expectOnlyGrowth(model);
});
