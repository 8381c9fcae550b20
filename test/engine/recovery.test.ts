import { cpSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, hang, say, scriptedModel } from '../support/model.ts';
import { LONG_TEXT, TALLY_FILES, tallyTask } from '../support/tally-task.ts';

test('a task that is cut at any event resumes to the same end', { timeout: 600_000 }, async () => {
  const folder = scratch(TALLY_FILES);
  const model = await scriptedModel(tallyTask);
  const junior = openJunior(model);
  const recorded = junior.chat(folder);
  const disks = new Map<number, string>();
  junior.subscribe((notice) => {
    if (notice.notice !== 'chat') return;
    const copy = scratch();
    cpSync(folder, copy, { recursive: true });
    for (const { id } of notice.events) disks.set(id, copy);
  });
  await recorded.send('Go');
  await recorded.approveAll();
  const events = recorded.all().slice(1);

  // A kill after `tool.started` may come before the effect or after it: the next event's disk shows the latter.
  const cuts = events.flatMap((event, at) =>
    [event, ...(event.type === 'tool.started' ? [events[at + 1]] : [])].map((disk) => ({
      event,
      disk: disks.get(disk?.id ?? 0) ?? '',
    })),
  );
  expect(cuts.length).toBeGreaterThan(45);
  for (const { event, disk } of cuts) {
    for (const name of readdirSync(folder)) rmSync(join(folder, name));
    cpSync(disk, folder, { recursive: true });
    const counted = existsSync(join(folder, 'tally'));
    const cut = junior.engine.chats.blank('Cut');
    cut.branch(event.id, { type: 'notice.raised', text: 'Cut here.' });
    const chat = junior.reopen(cut.id);
    await chat.resume();
    const view = await chat.approveAll();

    const inCommand = event.type === 'tool.started' && event.intent.kind === 'command';
    const files = Object.fromEntries(readdirSync(folder).map((name) => [name, read(folder, name)]));
    const expected = {
      'a.txt': 'one two\n',
      'long.txt': LONG_TEXT,
      'new.txt': 'moved\n',
      ...((counted || !inCommand) && { tally: 'x\n' }),
    };
    expect({ at: event.type, status: view.status, files }).toEqual({ at: event.type, status: 'idle', files: expected });
    const listed = chat.events('task.finished')[0]?.files.map(({ path }) => path);
    expect(listed?.sort()).toEqual([...Object.keys(expected), 'old.txt'].sort());
  }
  expect(model.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([]);
});

test('a call whose outcome is unknown is repeated only if a person says so', async () => {
  const folder = scratch();
  const count = call('run_command', { command: 'echo x >> tally' });
  const reworded = call('run_command', { command: 'echo x >>tally', timeout: 60 });
  const junior = openJunior(await scriptedModel([count, say('Done.'), reworded]));
  const first = junior.chat(folder);
  await first.work('Count');
  await first.approveAll();
  const cut = junior.engine.chats.blank('Cut');
  cut.branch(first.events('tool.started')[0]?.id ?? 0, { type: 'notice.raised', text: 'Cut here.' });

  const chat = junior.reopen(cut.id);
  expect((await chat.settled()).pause?.reason).toBe('interrupted');
  expect((await chat.resume()).waiting?.approval).toMatchObject({ kind: 'call', personal: true });
  expect([chat.events('tool.finished')[0]?.outcome, read(folder, 'tally')]).toEqual(['unknown', 'x\n']);
});

test('a waiting approval outlives the process', async () => {
  const model = await scriptedModel([call('plan', { steps: ['A'] }), say('A done.')]);
  const before = openJunior(model);
  const { id, send } = before.chat(scratch());
  const { waiting } = await send('Go');
  await before.close();

  const chat = openJunior(model, { home: before.home }).reopen(id);
  expect((await chat.settled()).waiting).toEqual(waiting);
  expect((await chat.approve()).waiting?.approval.kind).toBe('step');
});

test('two engines cannot drive one chat, and the second takes over when the first has gone', async () => {
  const model = await scriptedModel([hang(), say('Done.')]);
  const first = openJunior(model);
  const { id } = first.chat(null);
  first.engine.send(id, { text: 'Go' });
  await expect.poll(() => model.requests.length).toBe(1);

  const second = openJunior(model, { home: first.home }).reopen(id);
  expect((await second.settled()).status).toBe('running');
  expect(() => second.resume()).toThrow('another Junior');
  await first.close();
  expect((await second.settled()).pause?.reason).toBe('interrupted');
  expect((await second.resume()).status).toBe('idle');
});
