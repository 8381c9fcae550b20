/** A project's source files as they are on the disk now. */
import { hash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { unlessFailed } from '../protocol/problem.ts';
import { entriesOf, lstatOf } from '../system/files.ts';
import { allFiles, DEPENDENCY_FOLDERS, ripgrep, withoutDot } from '../workspace/listing.ts';
import { readText } from '../workspace/text.ts';

/** A file that changes again within one tick of the disk's clock keeps its times. */
const TICK_MS = 2_000;
const FILES_A_TURN = 1_000;
const MOST_FOLDERS = 20_000;
/** Git's own lists of what is ignored or tracked are not looked at, so a listing is trusted for only so long. */
const LISTING_MS = 60_000;
const IGNORE_FILES = ['.gitignore', '.ignore', '.rgignore'];

/** `names` is a hash of what the folder holds. */
type Folder = { stamp?: string; names: string; folders: string[]; ignoreFiles: string[] };
type Listing = { folders: Map<string, Folder>; shape?: string; files: string[]; at: number; expiry: NodeJS.Timeout };

const listings = new Map<string, Listing>();

/** It differs whenever the file may have changed. Undefined where there is nothing. */
function stampOf(file: string): string | undefined {
  const stats = lstatOf(file);
  const isRecent = stats && Math.abs(Date.now() - stats.ctimeMs) < TICK_MS;
  return (
    stats && `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}${isRecent ? ` ${performance.now()}` : ''}`
  );
}

function readFolder(path: string, stamp: string | undefined): Folder {
  const entries = entriesOf(path).filter(({ name }) => name !== '.git' && !DEPENDENCY_FOLDERS.includes(name));
  return {
    stamp,
    names: hash('sha1', entries.map((entry) => `${entry.name}/${entry.isFile()}`).join('/'), 'base64'),
    folders: entries.flatMap((entry) => (entry.isDirectory() ? `${path}/${entry.name}` : [])),
    ignoreFiles: entries.flatMap(({ name }) => (IGNORE_FILES.includes(name) ? `${path}/${name}` : [])),
  };
}

/** Listing a project costs ten times as much as a look at its folders, so that is done only when a name has come or gone. */
async function filesIn(root: string): Promise<string[]> {
  const known = listings.get(root);
  const [folders, marks, ahead] = [new Map<string, Folder>(), [] as unknown[], [root]];
  for (const path of ahead) {
    if (ahead.length > MOST_FOLDERS) return allFiles(root, {});
    const [stamp, old] = [stampOf(path), known?.folders.get(path)];
    const folder = old && old.stamp === stamp ? old : readFolder(path, stamp);
    for (const inner of folder.folders) ahead.push(inner);
    marks.push(folder.names, ...folder.ignoreFiles.map(stampOf));
    if (folders.set(path, folder).size % FILES_A_TURN === 0) await nextTurn();
  }
  const shape = hash('sha1', marks.join());
  if (known?.shape === shape && Date.now() - known.at < LISTING_MS) return Object.assign(known, { folders }).files;
  const [at, files] = [Date.now(), await allFiles(root, {})];
  clearTimeout(listings.get(root)?.expiry);
  const expiry = setTimeout(() => listings.delete(root), 10 * LISTING_MS).unref();
  listings.set(root, { folders, shape, files, at, expiry });
  return files;
}

/** Each wanted file with its stamp. */
export async function surveySources(root: string, wanted: (path: string) => boolean): Promise<Map<string, string>> {
  const sources = new Map<string, string>();
  for (const path of (await filesIn(root)).filter(wanted)) {
    const stamp = stampOf(`${root}/${path}`);
    if (stamp && sources.set(path, stamp).size % FILES_A_TURN === 0) await nextTurn();
  }
  return sources;
}

/** The files in which each of `words` stands as a whole word, in code or not. */
export async function filesNaming(root: string, words: string[]): Promise<Map<string, Set<string>>> {
  const files = new Map(words.map((word) => [word, new Set<string>()]));
  const first = words.length === 1 ? ['--max-count=1'] : [];
  const args = ['--only-matching', '--null', '--with-filename', '--fixed-strings', '--word-regexp', ...first];
  for await (const record of ripgrep(root, {}, [...args, ...words.map((word) => `--regexp=${word}`)], '\n')) {
    const [path = '', word = ''] = record.split('\0');
    files.get(word)?.add(withoutDot(path));
  }
  return files;
}

/** Undefined for a file that is gone, binary, too large or closed to Junior. */
export const sourceText = (root: string, path: string): string | undefined =>
  unlessFailed(() => readText(`${root}/${path}`));
