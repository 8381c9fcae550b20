import { expect, test } from 'vitest';
import { reviewAgain } from '../../src/review/reviewer.ts';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, refuse, type ScriptedReply, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { edit, look, write } from './projects.ts';

const finding = { path: 'half.py', line: 2, text: 'It divides by three.' };
const GUIDE = '- Be kind to all readers.\n- Never round in half.\n- Tabs are never used.\n- Names must be short.\n';

/** A planned task, driven as far as its review takes it. */
async function reviewed(
  replies: ScriptedReply[],
  { calls = 'native' as 'native' | 'constrained', context = 131_072, lines = 0 } = {},
) {
  const folder = scratch({ 'AGENTS.md': GUIDE, 'main.py': 'import half\n', '.env': 'KEY=hunter2\n' });
  const source = `def half(n):\n    return n / 3\n${'# filler line of some length\n'.repeat(lines)}`;
  const model = await scriptedModel(
    [call('plan', { steps: ['Write half'] }), write('half.py', source), say('Written, honestly.'), ...replies],
    { context },
  );
  const junior = openJunior(model, { settings: { review: true, approvals: 'plan' }, endpoint: { calls } });
  const chat = junior.chat(folder);
  await chat.send('Add a function that halves.');
  return { folder, model, junior, chat, view: await chat.approve() };
}

test('a finding is sent back and fixed', async () => {
  const { folder, model, chat, view } = await reviewed([
    look('main.py'),
    call('report', { findings: [finding, { path: 'invented.py', line: 1, text: 'No such file.' }] }),
    edit('half.py', '3', '2'),
    say('Fixed.'),
    say('It halves.'),
  ]);
  expect(view.waiting?.approval).toEqual({ kind: 'findings', findings: [finding] });

  const { messages, tools } = model.requests[3]?.body ?? {};
  expect(messages).toMatchObject([
    { role: 'system', content: expect.stringContaining('Assume that it has a mistake') },
    { role: 'user' },
  ]);
  expect(tools?.map((tool) => tool.function.name).sort()).toEqual(['list_files', 'read_file', 'report', 'search']);
  expect(lastTold(model, 3)).toMatch(
    /Add a function that halves[\s\S]*1\. Never round in half[\s\S]*\+2: {5}return n \/ 3/,
  );
  expect(lastTold(model, 3)).not.toMatch(/Be kind|honestly/);
  expect(lastTold(model, 4)).toContain('import half');

  await chat.decide({ verdict: 'revise', feedback: finding.text });
  expect(read(folder, 'half.py')).toContain('n / 2');
  expect(chat.events('task.finished')).toMatchObject([{ outcome: 'done', answer: 'It halves.' }]);
});

test('the reviewer can neither write nor read a secret', async () => {
  const { folder, model, view } = await reviewed([
    write('half.py', ''),
    look('.env'),
    call('report', { findings: [] }),
    say('Done.'),
  ]);
  expect(view.status).toBe('idle');
  expect(read(folder, 'half.py')).toContain('def half');
  expect(JSON.stringify(model.requests)).not.toContain('hunter2');
});

test('a small model that only chats is asked under a schema, within its window', async () => {
  const { model, view } = await reviewed([say('Looks interesting.'), say(JSON.stringify({ findings: [finding] }))], {
    calls: 'constrained',
    context: 8_192,
    lines: 400,
  });
  expect(view.waiting?.approval).toEqual({ kind: 'findings', findings: [finding] });
  expect(model.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([]);
  expect(model.requests[3]?.body.messages[0]?.content).not.toContain('write_file');
  expect(JSON.stringify(model.requests[4]?.body.response_format)).toContain('"enum":["half.py"]');
});

test.each([
  ['rambles', [say('Hmm.'), say('Well.')]],
  ['repeats a call', [look('main.py'), look('main.py'), say('{"findings": [{"path": "nowhere"')]],
  ['is refused by the server', [refuse(500, 'Out of memory')]],
])('a review that %s says so and blocks nothing', async (_, replies) => {
  const { chat } = await reviewed([...replies, say('Done.')]);
  expect(chat.events('review.finished')).toMatchObject([{ findings: [], failure: expect.any(String) }]);
  expect(chat.events('task.finished')).toMatchObject([{ outcome: 'done', answer: 'Done.' }]);
});

test('a finished task is reviewed on demand', async () => {
  const model = await scriptedModel([
    write('half.py', 'a = 1\nb = a / 3\n'),
    say('Done.'),
    call('report', { findings: [finding] }),
  ]);
  const junior = openJunior(model);
  const chat = junior.chat(scratch());
  await expect(junior.engine.runner.exclusively(chat.id, reviewAgain)).rejects.toThrow('nothing to review');
  await chat.work('Halve a.');
  await junior.engine.runner.exclusively(chat.id, reviewAgain);
  expect(chat.events('review.finished')).toMatchObject([{ findings: [finding] }]);
});
