/** The symbol index on the disk. It holds names and line numbers, no code, and can be deleted at any time. */
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite, { type Database } from 'better-sqlite3';
import { codeOf } from '../protocol/problem.ts';
import type { Definition, Tags } from './tags.ts';

export type Located = Definition & { path: string };
export type Use = { path: string; lines: number[] };
/** A project's most used definitions, by file, the weightiest first. */
export type Ranking = { path: string; score: number; names: string[] }[];

export type IndexFile = {
  stamps(root: string): Map<string, string>;
  /** A content is a text in one grammar, so copies, branches and moved files are parsed once. */
  contentOf(hash: string): number | undefined;
  addContent(hash: string, tags: Tags): number;
  setFile(root: string, path: string, stamp: string, content: number): void;
  removeFiles(root: string, paths: string[]): void;
  /** In any case of letters. */
  definitions(root: string, name: string): Located[];
  /** Those whose name starts with `start`, the shortest first. An empty `owner` stands for any. */
  completions(root: string, owner: string, start: string, most: number): Located[];
  uses(root: string, name: string): Use[];
  skipped(root: string): { path: string; why: string }[];
  files(root: string): { path: string; content: number }[];
  definedIn(content: number): Definition[];
  usedIn(content: number): string[];
  ranking(root: string): Ranking | undefined;
  setRanking(root: string, ranking: Ranking): void;
  /** Forgets the folders that are gone, and some of the contents that no file has. False once nothing is left to do. */
  sweep(): boolean;
  close(): void;
};

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS contents (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE, skipped TEXT);
  CREATE INDEX IF NOT EXISTS skipped_contents ON contents (id) WHERE skipped IS NOT NULL;
  CREATE TABLE IF NOT EXISTS definitions (
    content INTEGER REFERENCES contents ON DELETE CASCADE, name TEXT COLLATE NOCASE, owner TEXT, kind TEXT,
    depth INTEGER, first INTEGER, last INTEGER, line INTEGER, column INTEGER
  );
  CREATE INDEX IF NOT EXISTS definitions_by_name ON definitions (name);
  CREATE INDEX IF NOT EXISTS definitions_by_content ON definitions (content);
  CREATE TABLE IF NOT EXISTS uses (
    content INTEGER REFERENCES contents ON DELETE CASCADE, name TEXT, lines TEXT, PRIMARY KEY (content, name)
  ) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS files (
    root TEXT, path TEXT, stamp TEXT, content INTEGER REFERENCES contents, PRIMARY KEY (root, path)
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS files_by_content ON files (content, root);
  CREATE TABLE IF NOT EXISTS rankings (root TEXT PRIMARY KEY, ranking TEXT);
`;
const FIELDS = 'name, owner, kind, depth, first, last, line, column';
/** So many contents of other branches and earlier versions stay. */
const SPARE_CONTENTS = 2_000;
const SWEPT_AT_ONCE = 100;

export const isDamage = (error: unknown): boolean => /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error) ?? '');

export function removeIndexFile(file: string): void {
  for (const ending of ['', '-wal', '-shm']) rmSync(file + ending, { force: true });
}

export function openIndexFile(file: string): IndexFile {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const db = new Sqlite(file);
  try {
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; ${SCHEMA}`);
    return tablesOf(db);
  } catch (error) {
    db.close();
    throw error;
  }
}

function tablesOf(db: Database): IndexFile {
  const statements = new Map<string, Sqlite.Statement>();
  function sql<Row = unknown>(text: string): Sqlite.Statement<unknown[], Row> {
    if (!statements.has(text)) statements.set(text, db.prepare(text));
    return statements.get(text) as Sqlite.Statement<unknown[], Row>;
  }
  const together = <Result>(work: () => Result): Result => db.transaction(work).immediate();
  const contentOf = (hash: string): number | undefined =>
    sql<number>('SELECT id FROM contents WHERE hash = ?').pluck().get(hash);
  const located = `SELECT path, ${FIELDS} FROM definitions CROSS JOIN files USING (content) WHERE root = ? AND kind != 'section'`;

  function insertContent(hash: string, { definitions, uses, skipped }: Tags): number {
    const id = Number(sql('INSERT INTO contents VALUES (NULL, ?, ?)').run(hash, skipped).lastInsertRowid);
    const define = sql(`INSERT INTO definitions VALUES (?, ${FIELDS.replace(/\w+/g, '@$&')})`);
    for (const definition of definitions) define.run(id, definition);
    sql('INSERT INTO uses SELECT ?, key, value FROM json_each(?)').run(id, JSON.stringify(Object.fromEntries(uses)));
    return id;
  }

  return {
    contentOf,
    stamps: (root) => new Map(sql<[string, string]>('SELECT path, stamp FROM files WHERE root = ?').raw().all(root)),
    addContent: (hash, tags) => together(() => contentOf(hash) ?? insertContent(hash, tags)),
    setFile: (...row) => void sql('INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)').run(...row),
    removeFiles: (root, paths) =>
      void sql('DELETE FROM files WHERE root = ? AND path IN (SELECT value FROM json_each(?))').run(
        root,
        JSON.stringify(paths),
      ),
    definitions: (root, name) => sql<Located>(`${located} AND name = ? ORDER BY path, line`).all(root, name),
    completions: (root, owner, start, most) =>
      sql<Located>(
        `${located} AND name >= @start AND name < @end AND (@owner = '' OR owner = @owner COLLATE NOCASE)
        ORDER BY kind = 'field', length(name), depth, length(path) LIMIT @most`,
      ).all(root, { owner, start, end: `${start}\u{10ffff}`, most }),
    uses: (root, name) =>
      sql<{ path: string; lines: string }>(
        'SELECT path, lines FROM files CROSS JOIN uses USING (content) WHERE root = ? AND name = ? ORDER BY path',
      )
        .all(root, name)
        .map(({ path, lines }) => ({ path, lines: JSON.parse(lines) })),
    skipped: (root) =>
      sql<{ path: string; why: string }>(
        'SELECT path, skipped AS why FROM contents CROSS JOIN files ON id = content WHERE skipped IS NOT NULL AND root = ?',
      ).all(root),
    files: (root) => sql<{ path: string; content: number }>('SELECT path, content FROM files WHERE root = ?').all(root),
    definedIn: (content) => sql<Definition>(`SELECT ${FIELDS} FROM definitions WHERE content = ?`).all(content),
    usedIn: (content) => sql<string>('SELECT name FROM uses WHERE content = ?').pluck().all(content),
    ranking(root) {
      const stored = sql<string>('SELECT ranking FROM rankings WHERE root = ?').pluck().get(root);
      return stored === undefined ? undefined : JSON.parse(stored);
    },
    setRanking: (root, ranking) =>
      void sql('INSERT OR REPLACE INTO rankings VALUES (?, ?)').run(root, JSON.stringify(ranking)),
    sweep() {
      for (const root of sql<string>('SELECT DISTINCT root FROM files').pluck().all()) {
        if (existsSync(root)) continue;
        sql('DELETE FROM files WHERE root = ?').run(root);
        sql('DELETE FROM rankings WHERE root = ?').run(root);
      }
      const spare =
        'SELECT id FROM contents WHERE id NOT IN (SELECT content FROM files) ORDER BY id DESC LIMIT ? OFFSET ?';
      return sql(`DELETE FROM contents WHERE id IN (${spare})`).run(SWEPT_AT_ONCE, SPARE_CONTENTS).changes > 0;
    },
    close: () => void db.close(),
  };
}
