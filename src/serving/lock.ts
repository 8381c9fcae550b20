import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../protocol/problem.ts';
import { isAlive } from './programs.ts';

const heartbeatMs = 5_000;
/** A process id is used again after a reboot, so a lock must also be fresh. */
const staleMs = 60_000;

/** Waits until no living process holds `file`, takes it, and gives the function that frees it. */
export async function takeLock(file: string, signal: AbortSignal, onWait: () => void): Promise<() => void> {
  while (!tryLock(file)) {
    onWait();
    await sleep(250);
    signal.throwIfAborted();
  }
  const heartbeat = setInterval(() => isLocked(file) && utimesSync(file, new Date(), new Date()), heartbeatMs).unref();
  return () => {
    clearInterval(heartbeat);
    rmSync(file, { force: true });
  };
}

export function isLocked(file: string): boolean {
  try {
    // It is empty for the instant between its creation and its writing.
    const holder = Number(readFileSync(file, 'utf8'));
    return Date.now() - statSync(file).mtimeMs < staleMs && (!holder || isAlive(holder));
  } catch {
    return false;
  }
}

function tryLock(file: string): boolean {
  try {
    writeFileSync(file, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
    if (isLocked(file)) return false;
    rmSync(file, { force: true });
    return tryLock(file);
  }
}
