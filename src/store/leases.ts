/**
 * A lease keeps two processes from driving one chat. It is a lock on an empty SQLite file, which the system drops
 * the moment its holder dies. A recorded process id could not promise that, since ids are used again.
 */
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { codeOf } from '../protocol/problem.ts';

export type Lease = { release(): void };

export type Leases = {
  /** Undefined when another holds it. */
  take(chat: string): Lease | undefined;
  isHeld(chat: string): boolean;
  forget(chat: string): void;
};

/** Long enough to outwait another process's `isHeld`. */
const PATIENCE_MS = 100;

export function openLeases(folder: string): Leases {
  function lock(chat: string, timeout: number): Lease | undefined {
    mkdirSync(folder, { recursive: true });
    const db = new Sqlite(join(folder, chat), { timeout });
    try {
      db.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
      return { release: () => void db.close() };
    } catch (error) {
      db.close();
      if (codeOf(error) === 'SQLITE_BUSY') return undefined;
      throw error;
    }
  }

  return {
    take: (chat) => lock(chat, PATIENCE_MS),
    isHeld(chat) {
      if (!existsSync(join(folder, chat))) return false;
      const lease = lock(chat, 0);
      lease?.release();
      return lease === undefined;
    },
    forget: (chat) => rmSync(join(folder, chat), { force: true }),
  };
}
