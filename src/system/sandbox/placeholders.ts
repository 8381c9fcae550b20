/**
 * Linux can make only an existing path read-only. So while commands run, each name that they must not create is held
 * by an empty folder. Git does not see empty folders, which keeps them out of every snapshot and commit, and removing
 * one can never take a file with it.
 */
import { randomBytes } from 'node:crypto';
import { lstatSync, mkdirSync, renameSync, rmdirSync, type Stats, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { unlessFailed } from '../../protocol/problem.ts';
import { entriesOf, foldersToTop } from '../files.ts';
import { onDeath } from '../processes/watchdog.ts';

export const RESERVED = ['.git', '.junior', '.claude', '.codex', '.vscode', '.idea', '.husky', '.mcp.json'];

const LOOK_MS = 100;
const holds = new Map<string, { commands: number; removals: (() => void)[] }>();

/** Junior's own `git init` needs `.git` held, even in a package. Gives the function to call when the command has ended. */
export function holdReservedNames(root: string, startsRepository: boolean = false): () => void {
  if (process.platform !== 'linux') return () => {};
  const hold = holds.get(root) ?? { commands: 0, removals: [] };
  holds.set(root, hold);
  // Tools look upward for `.git`, and would take a package for the repository's top.
  const paths = RESERVED.filter((name) => name !== '.git' || startsRepository || !isPackage(root)).map((name) =>
    join(root, name),
  );
  const leftOver = hold.commands++ === 0 ? paths.filter(isPlaceholder) : [];
  const absent = paths.filter((path) => entryAt(path) === undefined);
  const removeOnDeath = (made: string[]): (() => void) => onDeath(['rmdir', ...leftOver, ...made]);

  let forget = removeOnDeath(absent);
  const made = absent.filter(makePlaceholder);
  if (made.length < absent.length) {
    // Someone else took a name meanwhile, and their folder must stay.
    const forgetEarlier = forget;
    forget = removeOnDeath(made);
    forgetEarlier();
  }
  hold.removals.push(() => [...leftOver, ...made].forEach(removeIfEmpty), forget);
  return () => {
    if (--hold.commands > 0) return;
    holds.delete(root);
    for (const removal of hold.removals) removal();
  };
}

export function isPackage(root: string): boolean {
  return foldersToTop(root).length > 1;
}

/**
 * In a package, nothing holds the name `.git`. Git would obey the settings in one that a command made, outside the
 * sandbox too, so it is renamed as soon as it is seen. Gives the function to call when the command has ended.
 */
export function guardNewRepository(root: string, onRenamed: (name: string) => void): () => void {
  const path = join(root, '.git');
  if (process.platform !== 'linux' || entryAt(path) !== undefined) return () => {};
  const freshName = (): string => `.git-disabled-${randomBytes(3).toString('hex')}`;
  const forget = onDeath(['mv', path, join(root, freshName())]);
  const rename = (): void => {
    const name = freshName();
    const entry = entryAt(path);
    if (!entry || (entry.isDirectory() && entriesOf(path).length === 0)) return;
    if (unlessFailed(() => renameSync(path, join(root, name)) ?? true)) onRenamed(name);
  };
  const timer = setInterval(rename, LOOK_MS);
  return () => {
    clearInterval(timer);
    rename();
    forget();
  };
}

/** Undefined where there is nothing, and null where Junior may not look. */
function entryAt(path: string): Stats | undefined | null {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return null;
  }
}

/** A placeholder is dated 1970, so that one left by a power cut is known again. */
function isPlaceholder(path: string): boolean {
  const entry = entryAt(path);
  return entry?.mtimeMs === 0 && entry.isDirectory();
}

function makePlaceholder(path: string): boolean {
  let made = false;
  try {
    mkdirSync(path);
    made = true;
    utimesSync(path, 0, 0);
  } catch {
    // Where Junior cannot create it, neither can a command.
  }
  return made;
}

function removeIfEmpty(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // Someone has put a file in it, and it is theirs now.
  }
}
