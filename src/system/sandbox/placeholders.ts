/**
 * Linux can make only an existing path read-only. So while commands run, each name that they must not create is held
 * by an empty folder. Git does not see empty folders, which keeps them out of every snapshot and commit, and removing
 * one can never take a file with it.
 */
import { lstatSync, mkdirSync, rmdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { onDeath } from '../processes/watchdog.ts';

export const RESERVED = ['.git', '.junior', '.claude', '.codex', '.vscode', '.idea', '.husky', '.mcp.json'];

const holds = new Map<string, { commands: number; remove(): void }>();

/** Gives the function to call when the command has ended. */
export function holdReservedNames(root: string): () => void {
  if (process.platform !== 'linux') return () => {};
  const paths = RESERVED.map((name) => join(root, name));
  const hold = holds.get(root) ?? { commands: 0, remove: () => {} };
  holds.set(root, hold);
  hold.commands++;
  const placed = paths.filter(place);
  const forget = placed.length > 0 ? onDeath('rmdir', ...placed) : () => {};
  const earlier = hold.remove;
  hold.remove = () => {
    earlier();
    placed.forEach(removeIfEmpty);
    forget();
  };
  return () => {
    if (--hold.commands > 0) return;
    holds.delete(root);
    hold.remove();
  };
}

/** A placeholder is dated 1970, so that one left by a power cut is known again. */
function place(path: string): boolean {
  try {
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (found) return found.isDirectory() && found.mtimeMs === 0 && holds.get(join(path, '..'))?.commands === 1;
    mkdirSync(path);
    utimesSync(path, 0, 0);
    return true;
  } catch {
    // Where Junior cannot create it, neither can a command.
    return false;
  }
}

function removeIfEmpty(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // Someone has put a file in it, and it is theirs now.
  }
}
