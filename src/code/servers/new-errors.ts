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
/** `standing` is all that the server finds now. `unchecked` counts the files that may depend on the change, and were left out. */
export type Errors = { fresh: FileError[]; standing: FileError[]; unchecked: number };

const MOST_DEPENDENTS = 25;
const MOST_NAMES = 30;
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

/** `earlier` has the changed files as they were, a new one as empty. `watched` are further files to look at. */
export async function errorsAfter(
  server: LanguageServer,
  client: Client,
  earlier: Map<string, string>,
  watched: string[],
): Promise<Errors> {
  const changed = textsOf(server.root, [...earlier.keys()]);
  const dependents = (await dependentsOf(server, earlier, changed)).filter((path) => !watched.includes(path));
  const others = [...watched, ...dependents.slice(0, MOST_DEPENDENTS)].filter((path) => !earlier.has(path));
  const now = new Map([...changed, ...textsOf(server.root, others)]);
  const unchecked = Math.max(0, dependents.length - MOST_DEPENDENTS);

  const errorsWith = (texts: Map<string, string>, paths: Iterable<string>): Promise<FileError[]> =>
    client.withTexts(texts, async () => {
      const errors: FileError[] = [];
      for (const path of paths) {
        const lines = linesOf(texts.get(path) ?? '');
        for (const error of await client.errorsIn(path))
          errors.push({ ...error, path, source: lines[error.line - 1]?.trim() ?? '' });
      }
      return errors;
    });
  const standing = await errorsWith(now, now.keys());
  // A new file had no errors, whatever a server makes of an empty one.
  const faulty = new Set(standing.flatMap(({ path }) => (earlier.get(path) === '' ? [] : path)));
  const before = new Map([...earlier, ...[...now].filter(([path]) => faulty.has(path) && !earlier.has(path))]);
  const old = faulty.size > 0 ? await errorsWith(before, faulty) : [];
  return { fresh: without(standing, old), standing, unchecked };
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

/** The files that name what changed, or its module. Those with the rarest such names come first. */
async function dependentsOf(
  server: LanguageServer,
  earlier: Map<string, string>,
  now: Map<string, string>,
): Promise<string[]> {
  const names = new Set<string>();
  for (const [path, before] of earlier) {
    const after = now.get(path) ?? '';
    const { name, dir } = posix.parse(path);
    names.add((FOLDER_FILE.test(name) && posix.basename(dir)) || name);
    const parts = differingParts(before, after);
    for (const [at, text] of [before, after].entries())
      for (const word of await namesIn(path, text, parts[at] ?? '')) names.add(word);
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
