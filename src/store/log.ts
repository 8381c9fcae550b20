import type { Database } from 'better-sqlite3';
import type { ChatEvent, EventBody, EventOf } from '../protocol/events.ts';

type Row = { id: number; parent: number | null; at: number; body: string };

export type Log = {
  /** Stores one event. The caller moves the chat's head, in the same transaction. */
  insert(chat: string, parent: number | null, body: EventBody, at?: number): ChatEvent;
  get(id: number): ChatEvent | undefined;
  /** The events that lead to `head`, oldest first: all of them, or the last `limit`. */
  line(head: number | null, limit?: number): ChatEvent[];
  /** Those of `line` that have one of the types. The others are not parsed. */
  lineOfTypes<Type extends EventBody['type']>(head: number | null, types: Type[]): EventOf<Type>[];
  /** A chat's events of one type in time order, including those on branches that a rewind left. */
  recorded<Type extends EventBody['type']>(chat: string, type: Type): EventOf<Type>[];
  /** The change journal: a chat's own `files.changed` events and those that it inherits as a fork, in time order. */
  journal(chat: string): EventOf<'files.changed'>[];
  /** Removes a chat's events, except those that a fork descends from: the fork inherits them. */
  remove(chat: string): void;
};

export function openLog(db: Database): Log {
  const insert = db.prepare('INSERT INTO events (chat, parent, at, type, body) VALUES (?, ?, ?, ?, ?)');
  const one = db.prepare<[number], Row>('SELECT id, parent, at, body FROM events WHERE id = ?');
  const line = db.prepare<[number | null, number], Row>(`
    WITH RECURSIVE line AS (
      SELECT id, parent, at, body FROM events WHERE id = ?
      UNION ALL SELECT e.id, e.parent, e.at, e.body FROM events e JOIN line ON e.id = line.parent
      LIMIT ?
    ) SELECT * FROM line`);
  const lineOfTypes = db.prepare<[number | null, string], Row>(`
    WITH RECURSIVE line AS (
      SELECT id, parent, type FROM events WHERE id = ?
      UNION ALL SELECT e.id, e.parent, e.type FROM events e JOIN line ON e.id = line.parent
    ) SELECT id, e.parent, at, body FROM line CROSS JOIN events e USING (id)
    WHERE line.type IN (SELECT value FROM json_each(?)) ORDER BY id`);
  const recorded = db.prepare<[string, string], Row>(
    'SELECT id, parent, at, body FROM events WHERE chat = ? AND type = ? ORDER BY id',
  );
  const journal = db.prepare<{ chat: string }, Row>(`
    WITH RECURSIVE inherited (id) AS (
      SELECT parent FROM events WHERE id = (SELECT min(id) FROM events WHERE chat = :chat)
      UNION ALL SELECT e.parent FROM events e JOIN inherited USING (id)
    )
    SELECT id, parent, at, body FROM events WHERE chat = :chat AND type = 'files.changed'
    UNION ALL SELECT id, parent, at, body FROM events JOIN inherited USING (id) WHERE type = 'files.changed'
    ORDER BY id`);
  const handToForks = db.prepare<{ chat: string }>(`
    WITH RECURSIVE kept (id, heir) AS (
      SELECT parent, chat FROM events WHERE chat != :chat AND parent IN (SELECT id FROM events WHERE chat = :chat)
      UNION SELECT e.parent, kept.heir FROM events e JOIN kept ON e.id = kept.id WHERE e.chat = :chat
    ) UPDATE events SET chat = kept.heir FROM kept WHERE events.id = kept.id AND events.chat = :chat`);
  const remove = db.prepare('DELETE FROM events WHERE chat = ?');

  const eventOf = ({ body, ...stamp }: Row): ChatEvent => Object.assign(JSON.parse(body), stamp);

  return {
    insert(chat, parent, body, at = Date.now()) {
      const { lastInsertRowid } = insert.run(chat, parent, at, body.type, JSON.stringify(body));
      return { ...body, id: Number(lastInsertRowid), parent, at };
    },
    get(id) {
      const row = one.get(id);
      return row && eventOf(row);
    },
    line: (head, limit = -1) => line.all(head, limit).reverse().map(eventOf),
    lineOfTypes: (head, types) =>
      lineOfTypes.all(head, JSON.stringify(types)).map(eventOf) as EventOf<(typeof types)[number]>[],
    recorded: (chat, type) => recorded.all(chat, type).map(eventOf) as EventOf<typeof type>[],
    journal: (chat) => journal.all({ chat }).map(eventOf) as EventOf<'files.changed'>[],
    remove(chat) {
      handToForks.run({ chat });
      remove.run(chat);
    },
  };
}
