import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import Sqlite, { type Database } from 'better-sqlite3';
import { codeOf, messageOf, Problem } from '../protocol/problem.ts';
import { MIGRATIONS, type Migration } from './migrations.ts';

/** Opens the database and brings it up to date. One that is damaged, or newer than this program, is left as it is. */
export function openDatabase(file: string, migrations: Migration[] = MIGRATIONS): Database {
  let db: Database | undefined;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    closeSync(openSync(file, 'a', 0o600));
    db = new Sqlite(file, { timeout: 10_000 });
    if (versionOf(db) > migrations.length) {
      throw new Problem(`${file} was written by a newer version of Junior. It is unchanged: update Junior to open it.`);
    }
    db.pragma('journal_mode = WAL');
    // A commit survives the death of the process. A power cut can lose the last few, and damages nothing.
    db.pragma('synchronous = NORMAL');
    if (versionOf(db) < migrations.length) migrate(db, migrations);
    return db;
  } catch (error) {
    db?.close();
    throw explainStorage(error, file) ?? error;
  }
}

function versionOf(db: Database): number {
  return db.pragma('user_version', { simple: true }) as number;
}

function migrate(db: Database, migrations: Migration[]): void {
  db.transaction(() => {
    // Read again under the lock: another process may have just done it.
    for (const migration of migrations.slice(versionOf(db))) {
      if (typeof migration === 'string') db.exec(migration);
      else migration(db);
    }
    db.pragma(`user_version = ${migrations.length}`);
  }).immediate();
}

/** Names the cause of a storage failure that the user can do something about. */
export function explainStorage(error: unknown, file: string): Problem | undefined {
  const code = codeOf(error) ?? '';
  const problem = (message: string): Problem => new Problem(message, messageOf(error));
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT|SQLITE_IOERR_(WRITE|SHMSIZE))/.test(code)) {
    return problem(`The disk that holds ${file} is full. Free some space, then go on.`);
  }
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) {
    return problem(
      `${file} is damaged. Junior has left it as it is: restore it from a backup, or move it away to start afresh.`,
    );
  }
  if (code === 'SQLITE_BUSY') return problem(`Another Junior holds ${file}, perhaps to upgrade it. Try again shortly.`);
  const refused = /^(EACCES|EPERM|EROFS|ENOTDIR|EEXIST|EISDIR)/.test(code) && concerns(error, dirname(file));
  if (refused || /^SQLITE_(READONLY|CANTOPEN)/.test(code)) {
    return problem(`Junior cannot write to ${file}. Check its permissions, or set JUNIOR_HOME to another folder.`);
  }
  return undefined;
}

/** Whether a file error is about the folder, what is in it, or the way to it. Any other file can fail in the same ways. */
function concerns(error: unknown, folder: string): boolean {
  const [path, home] = [`${(error as NodeJS.ErrnoException).path}${sep}`, folder + sep];
  return path.startsWith(home) || home.startsWith(path);
}
