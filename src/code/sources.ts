/** A project's source files as they are on the disk now. */
import { lstatSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { unlessFailed } from '../protocol/problem.ts';
import { allFiles, ripgrep, withoutDot } from '../workspace/listing.ts';
import { readText } from '../workspace/text.ts';

/** A file that changes again within one tick of the disk's clock keeps its times. */
const TICK_MS = 2_000;
const FILES_A_TURN = 2_000;

/** It differs whenever the file may have changed. Undefined where there is nothing. */
export function stampOf(file: string): string | undefined {
  const stats = unlessFailed(() => lstatSync(file, { throwIfNoEntry: false }));
  const isRecent = stats && Math.abs(Date.now() - stats.ctimeMs) < TICK_MS;
  return (
    stats && `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}${isRecent ? ` ${performance.now()}` : ''}`
  );
}

async function stampsOf(root: string, paths: Iterable<string>): Promise<Map<string, string | undefined>> {
  const stamps = new Map<string, string | undefined>();
  for (const path of paths)
    if (stamps.set(path, stampOf(`${root}/${path}`)).size % FILES_A_TURN === 0) await nextTurn();
  return stamps;
}

/** Each wanted file with its stamp. The `likely` ones are looked at while the folder is being listed. */
export async function surveySources(
  root: string,
  wanted: (path: string) => boolean,
  likely: Iterable<string> = [],
): Promise<Map<string, string>> {
  const [listed, known] = await Promise.all([allFiles(root, {}), nextTurn().then(() => stampsOf(root, likely))]);
  const paths = listed.filter(wanted);
  const others = await stampsOf(
    root,
    paths.filter((path) => !known.has(path)),
  );
  const sources = new Map<string, string>();
  for (const path of paths) {
    const stamp = known.get(path) ?? others.get(path);
    if (stamp) sources.set(path, stamp);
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
