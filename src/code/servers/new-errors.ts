/** The errors that a change brought: those that a server finds with it, and does not find without it. */
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { guardsIn } from '../../system/guarded.ts';
import { parentsOf } from '../../workspace/paths.ts';
import { differingParts, linesOf } from '../../workspace/text.ts';
import { WORD } from '../names.ts';
import { SOURCE_LIMIT, tagsOf } from '../parser.ts';
import { filesNaming, sourceText } from '../sources.ts';
import type { Client, CodeError } from './client.ts';
import type { LanguageServer } from './server.ts';

export type FileError = CodeError & { path: string; source: string };
/** `unchecked` are the files that the change may concern, and that were left out. */
export type Errors = { errors: FileError[]; unchecked: string[] };

/** A file that is new was empty. */
export type Changes = {
  /** The files of the latest change, as they were before it. */
  earlier: Map<string, string>;
  /** These and the task's other files, as it found them. */
  original: Map<string, string>;
  /** Further files to look at. */
  watched: string[];
};

const MOST_DEPENDENTS = 25;
/** No further file is begun after this, but for the first few. Those with errors then take as long again. */
const CHECKING_MS = 3_000;
const ALWAYS_CHECKED = 4;
const MOST_NAMES = 30;
const NAMELESS_EXPORT = /\bexport default\b|\bmodule\.exports\b/;
/** Such a file is imported by its folder's name. */
const FOLDER_FILE = /^(index|__init__|mod|lib|main)$/;

export function canCheck({ root, language: { checksWith } }: LanguageServer, path: string): boolean {
  const folders = ['.', ...parentsOf(path)];
  return !checksWith || folders.some((folder) => checksWith.some((name) => existsSync(join(root, folder, name))));
}

/** The texts of those that a server may be shown. */
export function textsOf(root: string, paths: string[]): Map<string, string> {
  const guardOf = guardsIn(root);
  return new Map(
    paths.flatMap((path) => {
      const text = guardOf(path) === 'secret' ? undefined : sourceText(root, path);
      return text === undefined || text.length > SOURCE_LIMIT ? [] : [[path, text] as const];
    }),
  );
}

/** Errors are set against the task's start, because one error can hide others until it is mended. */
export async function errorsAfter(
  server: LanguageServer,
  client: Client,
  { earlier, original, watched }: Changes,
): Promise<Errors> {
  const changed = textsOf(server.root, [...earlier.keys()]);
  const dependents = (await dependentsOf(server, earlier, changed)).filter((path) => !watched.includes(path));
  const others = [...watched, ...dependents.slice(0, MOST_DEPENDENTS)].filter((path) => !earlier.has(path));
  const now = new Map([...changed, ...textsOf(server.root, others)]);

  async function errorsIn(path: string, texts: Map<string, string>): Promise<FileError[]> {
    const lines = linesOf(texts.get(path) ?? '');
    return (await client.errorsIn(path)).map((error) => ({
      ...error,
      path,
      source: lines[error.line - 1]?.trim() ?? '',
    }));
  }
  const [standing, old, checked] = [[] as FileError[], [] as FileError[], new Set<string>()];
  async function checkNow(): Promise<void> {
    const deadline = performance.now() + CHECKING_MS;
    for (const path of now.keys()) {
      if (checked.size >= ALWAYS_CHECKED && performance.now() > deadline) break;
      standing.push(...(await errorsIn(path, now)));
      checked.add(path);
    }
  }
  await client.withTexts(now, checkNow, earlier);

  // A new file had no errors, whatever a server makes of an empty one.
  const faulty = new Set(standing.flatMap(({ path }) => (original.get(path) === '' ? [] : path)));
  const before = new Map([...original, ...[...now].filter(([path]) => faulty.has(path) && !original.has(path))]);
  async function checkBefore(): Promise<void> {
    for (const path of faulty) old.push(...(await errorsIn(path, before)));
  }
  if (faulty.size > 0) {
    const current = textsOf(server.root, [...original.keys()]);
    await client
      .withTexts(before, checkBefore, current)
      .finally(() => client.withTexts(current, async () => {}, original));
  }
  return {
    errors: without(standing, old),
    unchecked: [...new Set([...now.keys(), ...dependents]).difference(checked)],
  };
}

/** Lines move, so an error is known by its file and words. Among equals, those on an unchanged line are the old ones. */
export function without(errors: FileError[], known: FileError[]): FileError[] {
  let [left, unmatched] = [errors, known];
  // Some messages cite a line.
  const words = ({ path, message }: FileError): string => `${path}\0${message.replace(/(:|\bline )\d+/g, '$1')}`;
  for (const keyOf of [(error: FileError): string => `${words(error)}\0${error.source}`, words]) {
    const groups = Map.groupBy(unmatched, keyOf);
    left = left.filter((error) => !groups.get(keyOf(error))?.pop());
    unmatched = [...groups.values()].flat();
  }
  return left;
}

/** The files that name what changed, or its module where they need not name that. Those with the rarest such names come first. */
async function dependentsOf(
  server: LanguageServer,
  earlier: Map<string, string>,
  now: Map<string, string>,
): Promise<string[]> {
  const names = new Set<string>();
  for (const [path, before] of earlier) {
    const after = now.get(path) ?? '';
    const { name, dir } = posix.parse(path);
    const parts = differingParts(before, after);
    const own = [...(await namesIn(path, before, parts[0])), ...(await namesIn(path, after, parts[1]))];
    const isWhole = own.length === 0 || !now.has(path) || before === '' || NAMELESS_EXPORT.test(before);
    for (const word of isWhole ? [(FOLDER_FILE.test(name) && posix.basename(dir)) || name, ...own] : own)
      names.add(word);
  }
  const scores = new Map<string, number>();
  for (const files of (await filesNaming(server.root, [...names].slice(0, MOST_NAMES))).values()) {
    for (const path of files)
      if (server.covers(path) && !earlier.has(path)) scores.set(path, (scores.get(path) ?? 0) + 1 / files.size);
  }
  return [...scores].sort(([a, one], [b, other]) => other - one || (a < b ? -1 : 1)).map(([path]) => path);
}

/** The definitions that `part` lies in. Outside any, as in a list of exports, its own words. */
async function namesIn(path: string, text: string, part: string): Promise<string[]> {
  if (part === '') return [];
  const first = linesOf(text.slice(0, text.indexOf(part))).length + 1;
  const last = first + linesOf(part).length - 1;
  const touched = ((await tagsOf(path, text))?.definitions ?? []).filter(
    (one) => one.kind !== 'section' && one.first <= last && first <= one.last,
  );
  return touched.length > 0 ? touched.map(({ name }) => name) : (part.match(WORD) ?? []);
}
