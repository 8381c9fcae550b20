import { hash as digest } from 'node:crypto';
import type { Database } from 'better-sqlite3';
import type { Blobs } from '../protocol/storage.ts';

const HASH = /[0-9a-f]{64}/g;
/** A blob is stored before the event that names it, perhaps by another process: a young one is never collected. */
const GRACE_MS = 10 * 60_000;

export function openBlobs(db: Database): Blobs {
  const insert = db.prepare('INSERT INTO blobs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING');
  const select = db.prepare<[string], Buffer>('SELECT bytes FROM blobs WHERE hash = ?').pluck();
  const total = db.prepare<[], number>('SELECT total(size) FROM blobs').pluck();
  return {
    put(content) {
      const bytes = typeof content === 'string' ? Buffer.from(content) : content;
      const hash = digest('sha256', bytes);
      insert.run(hash, bytes.length, Date.now(), bytes);
      return hash;
    },
    get: (hash) => select.get(hash),
    size: () => total.get() ?? 0,
  };
}

/** Deletes the blobs that no event and no record names. */
export function collectBlobs(db: Database, now: number = Date.now()): void {
  const texts = db.prepare<[], string>('SELECT body FROM events UNION ALL SELECT value FROM records').pluck();
  const old = db.prepare<[number], string>('SELECT hash FROM blobs WHERE at < ?').pluck();
  const remove = db.prepare('DELETE FROM blobs WHERE hash = ?');
  db.transaction(() => {
    const unnamed = new Set(old.all(now - GRACE_MS));
    for (const text of texts.iterate()) for (const [hash] of text.matchAll(HASH)) unnamed.delete(hash);
    for (const hash of unnamed) remove.run(hash);
  }).immediate();
}
