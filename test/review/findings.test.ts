import { expect, test } from 'vitest';
import { fixFindings } from '../../src/review/settling.ts';
import { chatRoutes } from '../../src/server/routes/chats.ts';
import { edit, forbids, look, sensorsFile, write } from '../checks/projects.ts';
import { scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type ScriptedReply, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

const FIRST = { path: 'half.py', line: 2, text: 'It divides by three.' };
const SECOND = { path: 'main.py', line: 1, text: 'Nothing calls it.' };

async function withFindings(replies: ScriptedReply[]) {
  const folder = scratch({
    'main.py': 'import half\n',
    ...sensorsFile([{ name: 'lint', level: 'step', command: forbids('TODO') }]),
  });
  const model = await scriptedModel([
    call('plan', { steps: ['Write half'] }),
    write('half.py', 'def half(n):\n    return n / 3\n'),
    say('Written.'),
    call('report', { findings: [FIRST, SECOND] }),
    ...replies,
  ]);
  const junior = openJunior(model, { settings: { review: true, approvals: 'plan' } });
  const chat = junior.chat(folder);
  let view = await chat.send('Add a function that halves.');
  while (view.waiting?.approval.kind !== 'findings') view = await chat.approve();
  const checks = async () => chatRoutes(junior)['chat/checks']({ chat: chat.id });
  const states = async () => (await checks()).findings.map(({ state, fileChanged }) => [state, fileChanged]);
  return { model, junior, chat, checks, states };
}

test('one finding goes back alone, and the other stays open through questions, of which the first is told of it', async () => {
  const { model, junior, chat, checks, states } = await withFindings([
    edit('half.py', '3', '2'),
    say('Fixed.'),
    say('It halves.'),
    say('Because.'),
    say('Yes.'),
    look('main.py'),
    say('It is fine as it is.'),
  ]);
  await fixFindings(junior.engine, chat.id, [FIRST]);
  await chat.settled();
  expect(lastTold(model, 4)).toContain(FIRST.text);
  expect(lastTold(model, 4)).not.toContain(SECOND.text);

  await chat.send('Why is the other one a problem?');
  expect(lastTold(model)).toContain(SECOND.text);
  await chat.send('Sure?');
  expect(lastTold(model)).not.toContain(SECOND.text);
  expect(await states()).toEqual([
    ['sent', true],
    ['open', false],
  ]);
  expect((await checks()).runs).toContainEqual({
    run: expect.objectContaining({ sensor: 'lint', status: 'passed' }),
    ofEarlierTask: false,
  });

  await fixFindings(junior.engine, chat.id, [SECOND]);
  await chat.settled();
  expect((await states())[1]).toEqual(['sent', false]);
});

test('words typed at the findings reach the model together with them', async () => {
  const { model, chat, states } = await withFindings([edit('half.py', '3', '2'), say('Fixed.'), say('It halves.')]);
  await chat.send('fix the first one');
  expect(lastTold(model, 4)).toMatch(/divides by three[\s\S]*Nothing calls it[\s\S]*fix the first one/);
  expect(await states()).toEqual([
    ['open', true],
    ['open', false],
  ]);
});

test('findings dismissed on the card are closed, and a later question is not told of them again', async () => {
  const { model, chat, states } = await withFindings([say('It halves.'), say('Yes.')]);
  await chat.decide({ verdict: 'reject' });
  await chat.send('Is it done?');
  expect((await states()).map(([state]) => state)).toEqual(['dismissed', 'dismissed']);
  expect(lastTold(model)).not.toContain(FIRST.text);
});
