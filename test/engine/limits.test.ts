import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, drop, endless, hang, type Script, say, scriptedModel, think } from '../support/model.ts';
import { expectOnlyGrowth, lastTold } from '../support/requests.ts';

const look = (path: string) => call('read_file', { path });
const write = (path: string, content = 'new\n') => call('write_file', { path, content });
const edit = (from: string, to: string) => call('edit_file', { path: 'a', old_string: from, new_string: to });

async function work(script: Script, limits = {}) {
  const folder = scratch({ a: 'one\n', b: 'two\n', c: 'three\n' });
  const model = await scriptedModel(script);
  const chat = openJunior(model, { settings: { limits } }).chat(folder);
  return { folder, model, chat, view: await chat.work('Go') };
}

describe('loops', () => {
  test.each([
    ['one read', [look('a')]],
    ['a cycle of three', [look('a'), look('b'), look('c')]],
    ['the same write', [write('d')]],
    ['an edit that keeps failing', [edit('nine', 'ten')]],
    ['an edit and its opposite', [edit('one', 'uno'), edit('uno', 'one')]],
  ])('%s gets one nudge, and pauses the task by its fifth round', async (_, cycle) => {
    const { model, chat, view } = await work((_, index) => cycle[index % cycle.length]);
    expect(view.pause?.reason).toBe('loop');
    expect(model.requests).toHaveLength(4 * cycle.length + 1);
    expect(chat.events('model.nudged').map(({ why }) => why)).toEqual(['loop']);
    expectOnlyGrowth(model);
  });

  test('the same check with a real edit between raises no alarm', async () => {
    const rounds = Array.from({ length: 8 }, (_, round) => [write('a', `try ${round}\n`), look('b')]);
    const { chat, view } = await work([...rounds.flat(), say('Done.')]);
    expect([view.status, chat.events('model.nudged')]).toEqual(['idle', []]);
  });
});

describe('bad calls', () => {
  test('go back with the fix twice, then pause the task, which can go on', async () => {
    const { model, chat, view } = await work([
      call('read_file', {}),
      call('teleport'),
      call('read_file', '{"path": a b c'),
      look('a'),
      say('Done.'),
    ]);
    expect(lastTold(model, 1)).toContain('path');
    expect(lastTold(model, 2)).toContain('read_file');
    expect([view.pause?.reason, model.requests.length]).toEqual(['bad-calls', 3]);
    expect((await chat.resume()).status).toBe('idle');
    expectOnlyGrowth(model);
  });

  test('are forgiven once a good one comes between', async () => {
    const bad = (n: number) => call('read_file', { n });
    const { view } = await work([bad(1), bad(2), look('a'), bad(3), bad(4), say('Done.')]);
    expect(view.status).toBe('idle');
  });

  test('a cut-off call never runs, and history stays valid', async () => {
    const cut = { ...call('write_file', '{"path":"rates.py","content":"LIMIT = 12'), finish: 'length' };
    const { folder, model, view } = await work([cut, say('I will stop.')]);
    expect([view.status, existsSync(join(folder, 'rates.py'))]).toEqual(['idle', false]);
    expect(lastTold(model)).toContain('smaller pieces');
    expectOnlyGrowth(model);
  });

  test('a call that arrives as text runs, and its repair is on record', async () => {
    const { folder, chat } = await work([
      say('<tool_call>\n{"name":"write_file","arguments":{"path":"d","content":"x"}}\n</tool_call>'),
      say('Done.'),
    ]);
    expect(read(folder, 'd')).toBe('x');
    expect(chat.events('model.replied')[0]?.reply).toMatchObject({ text: '', repairs: [{ kind: 'text-call' }] });
  });
});

describe('stalls', () => {
  test('replies that only think are nudged, then shown as stalled and never as done', async () => {
    const { model, chat, view } = await work(() => think('Hmm.'));
    expect([view.pause?.reason, model.requests.length, chat.events('task.finished')]).toEqual(['stalled', 3, []]);
    expectOnlyGrowth(model);
  });

  test('endless thinking is stopped, and tried once more', async () => {
    let n = 0;
    const thought = () => Array.from({ length: 300 }, () => `idea ${n++}`).join(' ');
    const { model, view } = await work(() => hang(think(thought())), { thinkingTokens: 100 });
    expect([view.pause?.reason, model.requests.length]).toEqual(['stalled', 2]);
  });

  test('endless whitespace is stopped', async () => {
    const { view } = await work([endless({ content: ' '.repeat(50) }), say('Done.')]);
    expect(view.status).toBe('idle');
  });

  test('a long prefill is waited for, and a server that falls silent is not', async () => {
    const { model, view } = await work([{ ...look('a'), prefill: 1_500 }, hang(say('Half'))], { idleSeconds: 0.5 });
    expect([view.pause?.reason, view.pause?.failure, model.requests.length]).toEqual(['stalled', 'silent', 2]);
  });

  test('a dropped stream is sent again, unchanged', async () => {
    const { folder, model, view } = await work([drop(say('Half')), write('d'), say('Done.')]);
    expect([view.status, read(folder, 'd')]).toEqual(['idle', 'new\n']);
    expect(model.requests[1]?.body).toEqual(model.requests[0]?.body);
  });
});

describe('budgets', () => {
  const useful: Script = (_, index) => (index < 7 ? write(`f${index}`) : say('Done.'));

  test.each([
    ['callsPerStep', 'step-limit'],
    ['callsPerTask', 'task-limit'],
  ])('%s pauses with the work kept, and a resume goes on', async (limit, reason) => {
    const { folder, model, chat, view } = await work(useful, { [limit]: 5 });
    expect([view.pause?.reason, model.requests.length, read(folder, 'f4')]).toEqual([reason, 5, 'new\n']);
    expect((await chat.resume()).status).toBe('idle');
  });

  test('the token budget compacts first, then stops', async () => {
    const { chat, view } = await work((request, index) => (request.tools ? write(`f${index}`) : say('Notes.')), {
      tokenBudget: 12_000,
    });
    expect(view.pause?.reason).toBe('over-budget');
    expect(chat.events('context.compacted')).toHaveLength(1);
  });

  test('a tool’s time limit goes back to the model', async () => {
    const model = await scriptedModel([call('run_command', { command: 'echo begun; sleep 600' }), say('It hung.')]);
    const chat = openJunior(model, { settings: { limits: { toolSeconds: 3 } } }).chat(scratch());
    await chat.work('Go');
    expect((await chat.approveAll()).status).toBe('idle');
    expect(chat.events('tool.finished')[0]?.result.failed).toBe(true);
    expect(lastTold(model)).toMatch(/\b3 s/);
  });
});
