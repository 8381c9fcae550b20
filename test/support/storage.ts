import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openBlobs } from '../../src/store/blobs.ts';
import { openDatabase } from '../../src/store/database.ts';
import { openRecords } from '../../src/store/records.ts';
import { scratch } from './folders.ts';

/** A data folder with a real database, for tests of one part. */
export function storage() {
  const home = scratch();
  const db = openDatabase(join(home, 'junior.db'));
  onTestFinished(() => void db.close());
  return { home, blobs: openBlobs(db), records: openRecords(db) };
}
