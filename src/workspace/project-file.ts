import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, messageOf, unlessFailed } from '../protocol/problem.ts';
import { isInside } from '../system/files.ts';
import { readText } from './text.ts';

const MAX_BYTES = 1024 * 1024;

export type Found = { text: string } | { refused: string };

/** What a folder holds; nothing where it is absent or unreadable. */
export function namesIn(folder: string): string[] {
  return unlessFailed(() => readdirSync(folder).sort()) ?? [];
}

/**
 * Reads a file that Junior looks for unasked; undefined when there is none. A repository could otherwise put any of
 * the user's files in the prompt by linking to it, so the file must really lie in `folder`, unless `follow` is set.
 */
export function readProjectFile(folder: string, path: string, { follow = false } = {}): Found | undefined {
  try {
    const file = join(folder, path);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    if (!follow && !isInside(realpathSync.native(folder), realpathSync.native(file))) {
      return { refused: 'it is a link that leads outside the folder' };
    }
    if (stats.size > MAX_BYTES) return { refused: 'it is larger than 1 MiB' };
    const text = readText(file);
    return text === undefined ? { refused: 'it is not text' } : { text };
  } catch (error) {
    return codeOf(error) === 'ENOTDIR' ? undefined : { refused: messageOf(error) };
  }
}

/** Undefined also for a file that is refused. */
export function projectText(folder: string, path: string): string | undefined {
  const found = readProjectFile(folder, path);
  return found && 'text' in found ? found.text : undefined;
}
