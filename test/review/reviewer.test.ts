import { expect, test } from 'vitest';
import { Rewind } from '../../src/protocol/rewind.ts';
import { reviewAgain } from '../../src/review/on-request.ts';
import { rewindRoutes } from '../../src/server/routes/chats.ts';
import { traceRoutes } from '../../src/server/routes/traces.ts';
import { exportChat, importChat } from '../../src/traces/archive.ts';
import { linesOf, replay } from '../../src/traces/replay.ts';
import { noteOf } from '../../src/view/notes.ts';
import { edit, look, write } from '../checks/projects.ts';
import { commandLine } from '../support/cli.ts';
import { put, read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, hang, refuse, type ScriptedReply, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

const finding = { path: 'half.py', line: 2, text: 'It divides by three.' };
const GUIDE =
  '- Be kind to all readers.\n- Never round in half.\n- Each def has a docstring.\n- Always return early.\n';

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
  expect(tools?.map((tool) => tool.function.name).sort()).toEqual([
    'find_symbol',
    'list_files',
    'read_file',
    'report',
    'search',
  ]);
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
  const underSchema = (findings: object[]) => [say('Looks interesting.'), say(JSON.stringify({ findings }))];
  const { model, view } = await reviewed([...underSchema([finding]), ...underSchema([])], {
    calls: 'constrained',
    context: 8_192,
    lines: 400,
  });
  expect(lastTold(model, 3) + lastTold(model, 5)).toMatch(
    /part 1 of 2[\s\S]*\+1: def[\s\S]*part 2 of 2[\s\S]*\+402: #/,
  );
  expect(view.waiting?.approval).toEqual({ kind: 'findings', findings: [finding] });
  expect(model.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([]);
  expect(model.requests[3]?.body.messages[0]?.content).not.toContain('write_file');
  expect(JSON.stringify(model.requests[4]?.body.response_format)).toContain('"enum":["half.py"]');
});

test.each([
  ['rambles', [say('Hmm.'), say('Well.')]],
  ['repeats a call', [look('main.py'), look('main.py'), look('main.py'), say('{"findings": [{"path": "nowhere"')]],
  ['is refused by the server', [refuse(400, 'Out of memory')]],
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
  await expect(reviewAgain(junior.engine, chat.id)).rejects.toThrow('nothing to review');
  await chat.work('Halve a.');
  await reviewAgain(junior.engine, chat.id);
  expect(chat.events('review.finished')).toMatchObject([{ findings: [finding] }]);
});

const REPORT = call('report', { findings: [] });

test('a report with no real line goes back, and what is set aside beside a real one is on record', async () => {
  const [beyond, zero] = [3, 0].map((line) => ({ ...finding, line }));
  const { model, chat, view } = await reviewed([
    call('report', { findings: [beyond] }),
    call('report', { findings: [zero, finding, { path: 'main.py', line: 2, text: 'One past the end.' }] }),
  ]);
  expect(lastTold(model, 4)).toContain('half.py has no line 3: it has 2 lines.');
  expect(view.waiting?.approval).toEqual({ kind: 'findings', findings: [finding] });
  expect(chat.events('review.finished')[0].unplaced).toMatchObject([zero, { path: 'main.py', line: 2 }]);
});

test('a task’s lock file is named and not shown, and alone it is not called reviewed', async () => {
  const play = async (...writes: ScriptedReply[]) => {
    const own = [call('plan', { steps: ['Write'] }), ...writes, say('Written.'), say('Done.')];
    const model = await scriptedModel(({ tools }) => (tools?.length === 5 ? REPORT : own.shift()));
    const chat = openJunior(model, { settings: { review: true, approvals: 'plan' } }).chat(scratch());
    await chat.send('Write it');
    await chat.approveAll();
    const briefs = model.requests.flatMap(({ body }, at) => (body.tools?.length === 5 ? lastTold(model, at) : []));
    return { briefs, note: noteOf(chat.events('review.finished')[0]) };
  };
  const lock = write('yarn.lock', 'left-pad@1\n');
  const both = await play(lock, write('half.py', 'a = 1\n'));
  expect(both.briefs).toEqual([
    expect.stringMatching(/\+1: a = 1\n\nAlso changed, and not shown: yarn.lock \(generated\)$/),
  ]);
  expect(both.note?.text).toBe('The reviewer found nothing wrong, with 1 file left out');
  expect(await play(lock)).toMatchObject({
    briefs: [],
    note: { text: expect.stringContaining('Nothing was reviewed') },
  });
});

test('a review in parts that is stopped keeps the parts that it has, and goes on with the next', async () => {
  const later = { path: 'half.py', line: 400, text: 'This says nothing.' };
  const script = [call('report', { findings: [finding] }), hang(), call('report', { findings: [later] })];
  const source = `def half(n):\n    return n / 3\n${'# filler line of some length\n'.repeat(400)}`;
  const own = [call('plan', { steps: ['Write'] }), write('half.py', source), say('Written.')];
  const model = await scriptedModel([...own, ...script], { context: 12_000 });
  const junior = openJunior(model, { settings: { review: true, approvals: 'plan' } });
  const chat = junior.chat(scratch());
  await chat.send('Write it');
  const stopped = chat.approve();
  await expect.poll(() => model.requests.length).toBe(5);
  await junior.engine.stop(chat.id);
  await stopped;
  expect((await chat.resume()).waiting?.approval).toEqual({ kind: 'findings', findings: [finding, later] });
  expect(chat.events('child.started').map(({ label }) => label)).toEqual([
    'Review, part 1 of 2',
    'Review, part 2 of 2',
  ]);
});

test('the review is a child chat: out of the owner’s log and the list, and in its trace, replay and export', async () => {
  const { junior, chat, model } = await reviewed([look('main.py'), REPORT, say('Done.')]);
  const [{ child }] = chat.events('child.started');
  expect(chat.events('tool.finished').map(({ call }) => call.name)).toEqual(['write_file']);
  expect(chat.events('child.finished')[0].usage.prompt).toBeGreaterThan(0);
  expect(junior.engine.chats.list().map(({ id }) => id)).toEqual([chat.id]);
  expect(() => junior.engine.send(child, { text: 'Go' })).toThrow(`a part of chat ${chat.id}`);
  const fork = Rewind.parse({ chat: child, files: false });
  await expect(rewindRoutes(junior)['rewind/fork'](fork)).rejects.toThrow('a part of chat');

  const other = openJunior(model);
  const imported = importChat(other, await exportChat(junior, chat.id));
  for (const [app, id] of [
    [junior, chat.id],
    [other, imported],
  ] as const) {
    const routes = traceRoutes(app);
    const spans =
      (await routes['trace/get']({ chat: id })).trace?.spans.filter(({ stage }) => stage === 'Review') ?? [];
    expect(spans.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
      'model read_file',
      'tool read_file',
      'model report',
      'tool report',
    ]);
    const { request } = await routes['trace/request']({ span: spans[2].id });
    expect(JSON.stringify(request)).toBe(JSON.stringify(model.requests[4].body));
    expect(replay(...linesOf(app.store, id).values())).toEqual({ requests: 6, firstDifference: undefined });
  }
});

test('a child is deleted with the last chat that holds its start', async () => {
  const { junior, chat } = await reviewed([REPORT, say('Done.'), say('Hello.')]);
  const [{ child }] = chat.events('child.started');
  await chat.work('Hi');
  const to = chat.events('task.started')[1].id;
  const fork = await rewindRoutes(junior)['rewind/fork'](Rewind.parse({ chat: chat.id, to, files: false }));
  await junior.engine.remove(chat.id);
  expect(junior.store.lineOf(child).length).toBeGreaterThan(0);
  await junior.engine.remove(fork);
  expect([junior.store.chats.get(child), junior.store.log.recorded(child, 'task.started')]).toEqual([undefined, []]);
});

test('an imported chat cannot claim a chat that is here as its child', async () => {
  const { junior, chat } = await reviewed([REPORT, say('Done.')]);
  const [{ child }] = chat.events('child.started');
  const archive = { ...JSON.parse(await exportChat(junior, chat.id)), children: {} };
  await junior.engine.remove(importChat(junior, JSON.stringify(archive)));
  expect(junior.store.lineOf(child).length).toBeGreaterThan(0);
});

test('a review that was cut short goes on where it was, after a restart', async () => {
  const script = [call('plan', { steps: ['Write'] }), write('half.py', 'a = 1\n'), say('Written.')];
  const model = await scriptedModel([...script, look('half.py'), hang(), REPORT, say('Done.')]);
  const first = openJunior(model, { settings: { review: true, approvals: 'plan' } });
  const { id, send, approve } = first.chat(scratch());
  await send('Write it');
  const stopped = approve().catch(() => undefined);
  await expect.poll(() => model.requests.length).toBe(5);
  await first.close();
  await stopped;

  const chat = openJunior(model, { home: first.home }).reopen(id);
  expect((await chat.resume()).status).toBe('idle');
  expect(model.requests[5].body.messages).toEqual(model.requests[4].body.messages);
  expect([chat.events('child.started').length, chat.events('review.finished')[0].failure]).toEqual([1, undefined]);
});

test('a reviewer that reads more than its window holds is compacted, and keeps the diff', async () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  const folder = scratch();
  put(folder, Object.fromEntries(names.map((name) => [name, `a line of the file ${name}\n`.repeat(200)])));
  const own = [
    call('plan', { steps: ['Write'] }),
    write('half.py', 'a = 1\nb = a / 3\n'),
    say('Written.'),
    say('Done.'),
  ];
  const reviewer = [...names.map(look), call('report', { findings: [finding] })];
  const model = await scriptedModel(
    ({ tools }) => (!tools ? say('Notes.') : (tools.length === 5 ? reviewer : own).shift()),
    { context: 8_192 },
  );
  const junior = openJunior(model, { settings: { review: true, approvals: 'plan' } });
  const chat = junior.chat(folder);
  await chat.send('Write it');
  expect((await chat.approve()).waiting?.approval).toEqual({ kind: 'findings', findings: [finding] });
  expect(junior.store.log.recorded(chat.events('child.started')[0].child, 'context.compacted').length).toBeGreaterThan(
    0,
  );
  expect(model.requests.at(-1)?.body.messages[1].content).toContain('b = a / 3');
  expect(model.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([]);
});

test.each([
  [16_384, 8],
  [65_536, 32],
])('in a window of %i, a reviewer is asked for its report after %i calls', async (context, calls) => {
  const searches = Array.from({ length: calls }, (_, n) => call('search', { pattern: `x${n}` }));
  const { model, view } = await reviewed([...searches, say('{"findings":[]}'), say('Done.')], { context });
  expect([view.status, model.requests.findIndex(({ body }) => body.response_format)]).toEqual(['idle', 3 + calls]);
});

test('the hooks of calls apply to a reviewer, and those of the session and of stopping do not', async () => {
  const hook = (command: string) => [{ hooks: [{ type: 'command', command }] }];
  const hooks = {
    PreToolUse: [{ ...hook('echo Not that one >&2; exit 2')[0], matcher: 'Read' }],
    ...Object.fromEntries(['SessionStart', 'UserPromptSubmit', 'Stop'].map((event) => [event, hook('true')])),
  };
  const folder = scratch({ '.claude/settings.json': JSON.stringify({ hooks }) });
  const home = scratch();
  await commandLine({ home }).run(['trust', '--yes'], folder);
  const own = [call('plan', { steps: ['Write'] }), write('half.py', 'a = 1\n'), say('Written.')];
  const model = await scriptedModel([...own, look('half.py'), REPORT, say('Done.')]);
  const junior = openJunior(model, { home, settings: { review: true, approvals: 'plan' } });
  const chat = junior.chat(folder);
  await chat.send('Write it');
  await chat.approve();
  const ran = (id: string) => junior.store.log.recorded(id, 'hook.ran').map(({ run }) => run.event);
  expect([ran(chat.id), ran(chat.events('child.started')[0].child)]).toEqual([
    ['SessionStart', 'UserPromptSubmit', 'Stop'],
    ['PreToolUse'],
  ]);
  expect(lastTold(model, 4)).toContain('Not that one');
});
