/**
 * A lease keeps two processes from doing one thing, such as driving a chat or starting the model. It is a lock on an
 * empty SQLite file, which the system drops the moment its holder dies. A recorded process id could not promise that,
 * since ids are used again.
 */
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { codeOf } from '../protocol/problem.ts';

export type Lease = { release(): void };

export type Leases = {
  /** Undefined when another holds it. */
  take(name: string): Lease | undefined;
  isHeld(name: string): boolean;
  forget(name: string): void;
};

/** Long enough to outwait another process's `isHeld`. */
const PATIENCE_MS = 100;

export function openLeases(folder: string): Leases {
  function lock(name: string, statement: string, timeout: number): Lease | undefined {
    mkdirSync(folder, { recursive: true });
    const db = new Sqlite(join(folder, name), { timeout });
    try {
      db.exec(statement);
      return { release: () => void db.close() };
    } catch (error) {
      db.close();
      if (codeOf(error) === 'SQLITE_BUSY') return undefined;
      throw error;
    }
  }

  return {
    take: (name) => lock(name, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE', PATIENCE_MS),
    isHeld(name) {
      if (!existsSync(join(folder, name))) return false;
      // A read, so that two who ask at once do not take each other for the holder.
      const lease = lock(name, 'PRAGMA schema_version', 0);
      lease?.release();
      return lease === undefined;
    },
    forget: (name) => rmSync(join(folder, name), { force: true }),
  };
}
