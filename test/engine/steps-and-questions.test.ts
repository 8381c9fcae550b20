import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { timelineOf } from '../../src/view/timeline.ts';
import { repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { call, say, together } from '../support/script.ts';

const write = (path: string) => call('write_file', { path, content: 'x\n' });
const finish = (summary: string, more = {}) => call('finish_step', { summary, ...more });
const ask = (question: string, options?: string[]) => call('ask_user', { question, options });

describe('finish_step', () => {
  test('carries a planned task to its answer with no user message after the first', async () => {
    const model = await scriptedModel([
      call('plan', { steps: ['Write a.', 'Write b.'] }),
      together(write('a'), finish('Wrote a.')),
      write('b'),
      finish('Wrote b.'),
      say('Both are there.'),
    ]);
    const junior = openJunior(model);
    const chat = junior.chat(scratch());
    await chat.send('Write both');
    await chat.approveAll();
    expect(chat.events('step.ended').map(({ summary }) => summary)).toEqual(['Wrote a.', 'Wrote b.']);
    expect(lastTold(model, 2)).toContain('Step 2 of 2');
    expect(model.requests.at(-1)?.body.messages.filter(({ role }) => role === 'user')).toHaveLength(1);
    const { rows } = timelineOf(chat.all(), junior.engine.chats.get(chat.id).state.setup.tools);
    expect(rows.map((row) => (row.kind === 'text' ? row.text : row.kind))).toEqual([
      'request',
      'step',
      'tool',
      'Wrote a.',
      'step',
      'tool',
      'Wrote b.',
      'finish',
    ]);
  });

  test.each([true, false])('is the answer where there is no plan (planning: %s)', async (planning) => {
    const model = await scriptedModel([finish('It is 4.'), say('Yes.')]);
    const chat = openJunior(model).chat(scratch());
    await chat.send('What is 2 + 2?', { planning });
    await chat.send('Sure?', { planning });
    expect(chat.events('task.finished').map(({ answer }) => answer)).toEqual(['It is 4.', 'Yes.']);
    expect(model.requests[1]?.rejected).toBeUndefined();
  });

  test.each([
    [
      'after a call that failed',
      together(call('edit_file', { path: 'none', old_string: 'a', new_string: 'b' }), finish('Edited.')),
    ],
    ['before other calls', together(finish('Edited.'), write('a'))],
  ])('does not end a step %s', async (_, reply) => {
    const model = await scriptedModel([reply, say('Not so.')]);
    const chat = openJunior(model).chat(scratch());
    await chat.work('Edit');
    expect([lastTold(model), chat.events('task.finished')[0]?.answer]).toEqual([
      expect.stringContaining('Not finished'),
      'Not so.',
    ]);
  });

  test('with blocked pauses the task, which goes on with what the user says', async () => {
    const model = await scriptedModel([finish('The schema is missing.', { blocked: true }), write('a'), say('Done.')]);
    const chat = openJunior(model).chat(scratch());
    expect((await chat.work('Go')).pause).toMatchObject({
      reason: 'blocked',
      message: expect.stringContaining('schema is missing'),
    });
    expect((await chat.send('It is in db/')).status).toBe('idle');
    expect([lastTold(model, 1), chat.events('task.finished')[0]?.answer]).toEqual([
      expect.stringContaining('It is in db/'),
      'Done.',
    ]);
  });
});

test('undoing a step that committed says that the commit stays', async () => {
  const model = await scriptedModel([
    call('plan', { steps: ['Add b.'] }),
    write('b'),
    call('git_commit', { message: 'Add b' }),
    finish('Added.'),
  ]);
  const chat = openJunior(model).chat(repository({ a: '' }));
  await chat.send('Add b');
  await chat.approve();
  await chat.decide({ verdict: 'reject' });
  expect(chat.events('notice.raised')).toMatchObject([{ text: expect.stringContaining('what it did in git stays') }]);
});

describe('ask_user', () => {
  test.each([
    [['Tabs', 'Spaces'], '2', 'Spaces'],
    [['Tabs', 'Spaces'], '3', '3'],
    [['4 spaces', '2 spaces'], '2', '2'],
    [undefined, 'yes', 'yes'],
  ])('with options %j takes "%s" to mean "%s"', async (options, typed, meant) => {
    const model = await scriptedModel([ask('How to indent?', options), say('Fine.')]);
    const chat = openJunior(model).chat(scratch(), 'read');
    expect((await chat.send('Go')).waiting?.approval).toEqual({
      kind: 'question',
      question: 'How to indent?',
      options: options ?? [],
    });
    await chat.send(typed);
    expect(lastTold(model)).toBe(`The user answers: ${meant}`);
  });

  test('asks each question of a reply, and runs no call that was made before the answers', async () => {
    const folder = scratch();
    const model = await scriptedModel([together(ask('Name?'), write('guess'), ask('Colour?')), say('Fine.')]);
    const junior = openJunior(model);
    const chat = junior.chat(folder);
    await chat.work('Go');
    expect((await chat.send('Rex')).waiting?.approval).toMatchObject({ question: 'Colour?' });
    expect(junior.engine.chats.get(chat.id).working.task.corrections).toEqual(['Name?\nRex']);
    await chat.decide({ verdict: 'reject' });
    expect(lastTold(model)).toMatch(/Rex.*Not run.*leaves it to you/s);
    expect([existsSync(join(folder, 'guess')), model.requests[1]?.rejected]).toEqual([false, undefined]);
  });
});
