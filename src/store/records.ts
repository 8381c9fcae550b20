import type { Database } from 'better-sqlite3';
import type { RecordTables } from '../protocol/storage.ts';

/** Values are parsed as they are read, so a field added later needs only a default in its schema. */
export function openRecords(db: Database): RecordTables {
  const select = db.prepare<[string, string], string>('SELECT value FROM records WHERE kind = ? AND key = ?').pluck();
  const all = db.prepare<[string], string>('SELECT value FROM records WHERE kind = ? ORDER BY rowid').pluck();
  const upsert = db.prepare('INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value');
  const remove = db.prepare('DELETE FROM records WHERE kind = ? AND key = ?');
  return (kind, schema) => ({
    get(key) {
      const value = select.get(kind, key);
      return value === undefined ? undefined : schema.parse(JSON.parse(value));
    },
    put: (key, value) => void upsert.run(kind, key, JSON.stringify(value)),
    delete: (key) => void remove.run(kind, key),
    list: () => all.all(kind).map((value) => schema.parse(JSON.parse(value))),
  });
}
