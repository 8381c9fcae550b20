import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { findRun, reportOf } from '../../src/evals/runs.ts';
import { Rewind } from '../../src/protocol/rewind.ts';
import { rewindRoutes } from '../../src/server/routes/chats.ts';
import type { Store } from '../../src/store/store.ts';
import { exportChat, importChat } from '../../src/traces/archive.ts';
import { requestOf } from '../../src/traces/frames.ts';
import { replay } from '../../src/traces/replay.ts';
import { type ChatName, exportedByRelease1, openRelease1 } from '../fixtures/release-1/open.ts';
import { commandLine } from '../support/cli.ts';
import { read } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type Script, say, scriptedModel } from '../support/model.ts';

const finishing: Script = ({ tools }) =>
  tools?.some((tool) => tool.function.name === 'report') ? call('report', { findings: [] }) : say('Done.');

async function upgraded(data = openRelease1()) {
  const model = await scriptedModel(finishing);
  return { ...data, model, junior: openJunior(model, { home: data.home }) };
}

function withDatabase<Result>(home: string, work: (db: Sqlite.Database) => Result) {
  const db = new Sqlite(join(home, 'junior.db'));
  try {
    return work(db);
  } finally {
    db.close();
  }
}

const rowsOf = (home: string, columns: string) =>
  withDatabase(home, (db) => db.prepare(`SELECT ${columns} FROM events ORDER BY id`).all());

/** As the trace shows them, on every branch. */
function requestsOf(store: Store, chat: string) {
  return [...store.log.recorded(chat, 'model.requested'), ...store.log.recorded(chat, 'model.consulted')]
    .sort((a, b) => a.id - b.id)
    .map(({ id }) => JSON.stringify(requestOf(store, id)?.request));
}

test('every chat opens as it stood, and shows every request byte for byte', async () => {
  const data = openRelease1();
  const identity = "id, chat, parent, at, body ->> 'hash'";
  const before = rowsOf(data.home, identity);
  const { junior, chats, home } = await upgraded(data);
  expect(rowsOf(home, identity)).toEqual(before);
  for (const [name, { id, status, requests }] of Object.entries(chats)) {
    expect([name, junior.engine.chats.view(id).status, requestsOf(junior.store, id)]).toEqual([name, status, requests]);
    const line = junior.store.lineOf(id);
    expect([name, replay(line).firstDifference]).toEqual([name, undefined]);
    expect(JSON.stringify(line)).not.toMatch(/is damaged|could not be wholly/);
  }
  expect(junior.reopen(chats['review-dismissed'].id).events('review.dismissed')).toHaveLength(1);
});

test('settings, rules, memory and an eval run are all there', async () => {
  const { junior, evalRun, chats } = await upgraded();
  const { prompts, rules } = junior.store.settings.get();
  expect(Object.keys(prompts)).toEqual(expect.arrayContaining(['system', 'step', 'plan-next', 'review-now']));
  expect([rules.length > 0, junior.store.memory.list().length > 0]).toEqual([true, true]);
  expect(JSON.stringify(reportOf(junior.store, findRun(junior.store, evalRun)))).toContain(chats['eval-round'].id);
});

test.each<ChatName>(['waiting-plan', 'waiting-call', 'stopped', 'queued', 'killed'])(
  'the %s chat goes on to its end, from the very words that it was sent',
  async (name) => {
    const { junior, chats, model } = await upgraded();
    const chat = junior.reopen(chats[name].id);
    await chat.resume();
    expect((await chat.approveAll()).status).toBe('idle');
    const { messages } = JSON.parse(chats[name].requests.at(-1) ?? '');
    expect(model.requests[0].body.messages.slice(0, messages.length)).toEqual(messages);
    expect([model.requests.flatMap(({ rejected }) => rejected ?? []), replay(chat.all()).firstDifference]).toEqual([
      [],
      undefined,
    ]);
    if (name === 'waiting-call')
      expect(chat.events('tool.finished').slice(-2)).toMatchObject([
        { outcome: 'ran', call: { name: 'edit_file' } },
        { outcome: 'ran' },
      ]);
    if (name === 'killed') expect(chat.events('tool.finished').at(-1)?.outcome).toBe('unknown');
  },
);

test.each<ChatName>([
  'planned',
  'constrained',
  'rewound',
  'forked',
  'resumed',
  'dropped',
  'faults',
  'reviewed',
  'hooked',
  'reworded',
])('a follow-up in the %s chat extends its last request', async (name) => {
  const { junior, chats, model } = await upgraded();
  const chat = junior.reopen(chats[name].id);
  const last = junior.store.log.requestAt(junior.engine.chats.get(chat.id).head);
  const calls = junior.engine.chats.view(chat.id).model?.calls;
  await openJunior(model, { home: junior.home, endpoint: { calls } }).reopen(chat.id).work('And now?');
  expect(model.requests[0].rejected).toBeUndefined();
  // A constrained chat's system prompt ends in a list of the tools, and it gets today's.
  const toolless = (messages) => messages.with(0, messages[0].content.split('\n\nTools:\n')[0]);
  expect(toolless(model.requests[0].body.messages.slice(0, last?.messages.length))).toEqual(toolless(last?.messages));
  expect(JSON.stringify(model.requests[0].body)).toContain('ask_user');
});

test('a chat is rewound, and a private copy applied', async () => {
  const { junior, chats } = await upgraded();
  const routes = rewindRoutes(junior);
  const { id, folder } = chats.reviewed;
  const [change] = junior.reopen(id).events('task.finished')[0].files;
  await routes['rewind/run'](Rewind.parse({ chat: id }));
  const original = change.before && Buffer.from(junior.store.blobs.get(change.before.hash) ?? '').toString();
  const onDisk = existsSync(join(folder ?? '', change.path)) ? read(folder ?? '', change.path) : null;
  expect([onDisk, junior.reopen(id).events('task.started')]).toEqual([original, []]);

  const real = chats.sandbox.folder ?? '';
  const present = () => ['made.txt', 'b.txt'].map((path) => existsSync(join(real, path)));
  expect(present()).toEqual([false, true]);
  await routes['copy/apply']({ chat: chats.sandbox.id, conflicts: 'stop' });
  expect(present()).toEqual([true, false]);
  expect(read(real, 'a.txt')).toBe(read(join(junior.home, 'copies', chats.sandbox.id), 'a.txt'));
});

test.each(['planned', 'constrained', 'rewound', 'reviewed'] as const)(
  'the exported %s chat imports, and exports again',
  async (name) => {
    const junior = openJunior(await scriptedModel([]));
    const id = importChat(junior, exportedByRelease1(name));
    const shown = requestsOf(junior.store, id);
    expect(shown.length).toBeGreaterThan(1);
    expect(openRelease1().chats[name].requests).toEqual(expect.arrayContaining(shown));
    expect(replay(junior.store.lineOf(id)).firstDifference).toBeUndefined();
    expect(requestsOf(junior.store, importChat(junior, await exportChat(junior, id)))).toEqual(shown);
  },
);

test.each([
  ['is no JSON', '\'{"type": "model.rep\'', 'is not JSON'],
  ['lacks a field', "json_remove(body, '$.reply')", 'is damaged'],
  ['was altered', "json_set(body, '$.reply.text', 'Altered.')", 'is not the one that was sent'],
])('a chat with an event that %s stays readable and says why, and the others convert', async (_, body, why) => {
  const data = openRelease1();
  const { id } = data.chats.planned;
  const damaged = withDatabase(data.home, (db) =>
    db
      .prepare(
        `UPDATE events SET body = ${body} WHERE id = (SELECT min(id) FROM events WHERE chat = ? AND type = 'model.replied') RETURNING id, body`,
      )
      .get(id),
  );
  const { junior, chats, home } = await upgraded(data);
  const chat = junior.reopen(id);
  expect(chat.all().at(-1)).toMatchObject({ type: 'notice.raised', text: expect.stringContaining(why) });
  expect(chat.events('task.finished').length).toBeGreaterThan(1);
  expect(rowsOf(home, 'id, body')).toContainEqual(damaged);
  expect(junior.engine.chats.list('no such words')).toEqual([]);
  expect(requestsOf(junior.store, chats.constrained.id)).toEqual(chats.constrained.requests);
});

test('a kill in the middle of the upgrade changes nothing, and the next start does it', async () => {
  const data = openRelease1();
  const before = rowsOf(data.home, '*');
  // At the last request, the upgrade writes more than its cache holds, which shows in the journal's size, and then hangs.
  withDatabase(data.home, (db) =>
    db.exec(`CREATE TRIGGER hang AFTER UPDATE ON events
      WHEN new.id = (SELECT max(id) FROM events WHERE type = 'model.requested') BEGIN
        INSERT INTO blobs VALUES ('ballast', 0, 0, zeroblob(40000000));
        SELECT count(*) FROM events a, events b, events c, events d WHERE a.at + b.at + c.at + d.at = 0;
      END`),
  );
  const child = commandLine({ home: data.home }).start(['list']);
  const journal = join(data.home, 'junior.db-wal');
  await expect.poll(() => statSync(journal, { throwIfNoEntry: false })?.size ?? 0).toBeGreaterThan(10_000_000);
  child.kill('SIGKILL');
  await once(child, 'exit');

  const version = withDatabase(data.home, (db) =>
    db.exec('DROP TRIGGER hang').pragma('user_version', { simple: true }),
  );
  expect([version, rowsOf(data.home, '*')]).toEqual([1, before]);
  const { junior, chats } = await upgraded(data);
  expect(requestsOf(junior.store, chats.planned.id)).toEqual(chats.planned.requests);
});
