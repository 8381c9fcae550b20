import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { collectBlobs, openBlobs } from '../../src/store/blobs.ts';
import { explainStorage, openDatabase } from '../../src/store/database.ts';
import { openLog } from '../../src/store/log.ts';
import { MIGRATIONS } from '../../src/store/migrations.ts';
import { scratch } from '../support/folders.ts';

const LATER = [...MIGRATIONS, 'ALTER TABLE blobs ADD COLUMN note TEXT'];
const note = (text: string) => ({ type: 'notice.raised', text }) as const;

function open(file = join(scratch(), 'junior.db'), migrations = MIGRATIONS) {
  const db = openDatabase(file, migrations);
  onTestFinished(() => void db.close());
  return db;
}

test('a later migration keeps what was stored, and a failed one changes nothing', () => {
  const file = join(scratch(), 'junior.db');
  const event = openLog(open(file)).insert('chat', null, note('Kept'));
  expect(() => open(file, [...LATER, 'NOT SQL'])).toThrow('syntax');
  expect(open(file).pragma('user_version', { simple: true })).toBe(MIGRATIONS.length);
  expect(openLog(open(file, LATER)).get(event.id)).toEqual(event);
});

test('a database from a newer version is explained and left intact', () => {
  const file = join(scratch(), 'junior.db');
  open(file, LATER).close();
  const before = readFileSync(file);
  expect(() => open(file)).toThrow('newer version');
  expect(readFileSync(file).equals(before)).toBe(true);
});

test('a damaged database is explained and left intact', () => {
  const rubbish = 'not a database '.repeat(500);
  const file = join(scratch({ 'junior.db': rubbish }), 'junior.db');
  expect(() => open(file)).toThrow(`${file} is damaged`);
  expect(readFileSync(file, 'utf8')).toBe(rubbish);
});

test('a fork keeps its past when the chat that it came from is deleted', () => {
  const log = openLog(open());
  const root = log.insert('first', null, note('root'));
  const shared = log.insert('first', root.id, { type: 'files.changed', by: 'tool', changes: [] });
  const own = log.insert('first', shared.id, note('own'));
  const fork = log.insert('second', shared.id, note('fork'));
  expect(log.journal('second')).toEqual([shared]);
  log.remove('first');
  expect([log.line(fork.id), log.get(own.id), log.journal('second')]).toEqual([
    [root, shared, fork],
    undefined,
    [shared],
  ]);
  log.remove('second');
  expect(log.get(root.id)).toBeUndefined();
});

test('blobs are stored once, and collected when old and named by nothing', () => {
  const db = open();
  const blobs = openBlobs(db);
  const [named, , loose] = ['named', 'named', 'loose'].map((text) => blobs.put(text));
  openLog(db).insert('chat', null, note(`see ${named}`));
  collectBlobs(db);
  expect(blobs.size()).toBe(10);
  collectBlobs(db, Date.now() + 86_400_000);
  expect([named, loose].map((hash) => blobs.get(hash ?? '')?.length)).toEqual([5, undefined]);
});

test("a data folder that cannot be made is explained, and another file's failure is not blamed on it", async () => {
  const file = join(scratch({ plain: '' }), 'plain/home/junior.db');
  expect(() => open(file)).toThrow(`cannot write to ${file}`);
  const elsewhere = await readFile(scratch()).catch((error: unknown) => error);
  expect([elsewhere, explainStorage(elsewhere, file)]).toMatchObject([{ code: 'EISDIR' }, undefined]);
});
