import type { Database } from 'better-sqlite3';
import type { ChatView } from '../protocol/chats.ts';
import type { EventBody } from '../protocol/events.ts';

/** The part of a chat's view that follows from its events. */
export type Overview = Omit<ChatView, 'id' | 'title' | 'updated' | 'listed'>;
export type ChatRow = {
  id: string;
  title: string;
  head: number | null;
  updated: number;
  listed: boolean;
  overview: Overview;
};

export type ChatTable = {
  add(row: ChatRow): void;
  get(id: string): ChatRow | undefined;
  /** Newest first. */
  list(query?: string): ChatRow[];
  move(id: string, head: number, overview: Overview): void;
  rename(id: string, title: string): void;
  /** Puts a chat that was not `listed` in the list. */
  enlist(id: string): void;
  remove(id: string): void;
};

type Stored = Omit<ChatRow, 'overview' | 'listed'> & { overview: string; listed: number };

/** Where a search looks: an event's type, and the field whose texts count. */
const SEARCHED: [EventBody['type'], string][] = [
  ['task.started', '$.text'],
  ['task.started', '$.attachments'],
  ['request.edited', '$.text'],
  ['message.queued', '$.text'],
  ['approval.decided', '$.decision.feedback'],
  ['approval.decided', '$.decision.reason'],
  ['approval.decided', '$.decision.steps'],
  ['approval.requested', '$.approval.steps'],
  ['approval.requested', '$.approval.question'],
  ['review.finished', '$.findings'],
  ['task.finished', '$.answer'],
];

const fold = (text: string): string => text.normalize('NFKC').toLowerCase();

export function openChatTable(db: Database): ChatTable {
  // SQLite's own LIKE ignores case in ASCII alone.
  db.function('mentions', { deterministic: true }, (text, query) =>
    Number(fold(String(text ?? '')).includes(String(query))),
  );
  const columns = 'SELECT id, title, head, updated, overview, listed FROM chats';
  const add = db.prepare('INSERT INTO chats VALUES (?, ?, ?, ?, ?, ?)');
  const one = db.prepare<[string], Stored>(`${columns} WHERE id = ?`);
  const list = db.prepare<{ query: string }, Stored>(`
    ${columns} WHERE listed AND (mentions(title, :query) OR EXISTS (
      SELECT 1 FROM json_each('${JSON.stringify(SEARCHED)}') AS searched
      CROSS JOIN events ON chat = chats.id AND events.type = searched.value ->> 0
      CROSS JOIN json_tree(iif(json_valid(body), body, '{}'), searched.value ->> 1) AS part
      WHERE part.type = 'text' AND mentions(part.atom, :query)
    )) ORDER BY updated DESC, head DESC`);
  const move = db.prepare('UPDATE chats SET head = ?, overview = ?, updated = ? WHERE id = ?');
  const rename = db.prepare('UPDATE chats SET title = ? WHERE id = ?');
  const enlist = db.prepare('UPDATE chats SET listed = 1 WHERE id = ?');
  const remove = db.prepare('DELETE FROM chats WHERE id = ?');

  const rowOf = (stored: Stored): ChatRow => ({
    ...stored,
    listed: stored.listed === 1,
    overview: JSON.parse(stored.overview),
  });

  return {
    add: (row) =>
      void add.run(row.id, row.title, row.head, row.updated, JSON.stringify(row.overview), Number(row.listed)),
    get(id) {
      const stored = one.get(id);
      return stored && rowOf(stored);
    },
    list: (query = '') => list.all({ query: fold(query.trim()) }).map(rowOf),
    move: (id, head, overview) => void move.run(head, JSON.stringify(overview), Date.now(), id),
    rename: (id, title) => void rename.run(title, id),
    enlist: (id) => void enlist.run(id),
    remove: (id) => void remove.run(id),
  };
}
