/** A short map of a project: its most used files and those that a request points to, each with its main definitions. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { estimateTokens } from '../protocol/sizes.ts';
import { outlineGrammarOf } from '../system/grammars.ts';
import { allFiles } from '../workspace/listing.ts';
import type { IndexFile, Located, Ranking } from './index-file.ts';
import { fullName, WORD } from './names.ts';
import { sourceText } from './sources.ts';
import { contentHash, type Symbols } from './symbols.ts';

export type MapLine = { path: string; text: string };
/** `origin` is the folder whose index is read: the root itself, or the one that it is a copy of. */
type Mapping = { root: string; origin: string; request: string; tokens: number };

const REQUEST_CHARS = 4_000;
const MOST_WORDS = 60;
const LEAST_LETTERS = 4;
const NAMES_SHOWN = 6;
const MOST_CANDIDATES = 40;
/** A word that fits more files than this tells none apart. */
const MOST_FITTING = 12;
/** With no index, the map has only the files' names, and only if they come this fast. */
const LISTING_MS = 100;

const partsOf = (text: string): string[] =>
  text
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .filter((part) => part.length >= LEAST_LETTERS)
    .map((part) => part.replace(/s$/, ''));

/** `get_user` and `UserList` are surely meant as names. `user` may be a word like any other. */
const isCode = (word: string): boolean => /\w(_|\p{Lu})/u.test(word);

/** It reads what the index has, and never waits for it. */
export async function mapOf(symbols: Symbols, { root, origin, request, tokens }: Mapping): Promise<MapLine[]> {
  const words = [...new Set(request.slice(0, REQUEST_CHARS).match(WORD))]
    .filter(({ length }) => length >= LEAST_LETTERS)
    .slice(0, MOST_WORDS);
  const parts = new Set(words.flatMap(partsOf));
  const plain = new Set(words.filter((word) => !isCode(word)).flatMap(partsOf));
  const ranking = symbols.peek((index) => index.ranking(origin));
  const paths = ranking
    ? (symbols.peek((index) => index.files(origin).map(({ path }) => path)) ?? [])
    : await allFiles(root, { signal: AbortSignal.timeout(LISTING_MS) }).catch(() => []);

  const scores = new Map<string, number>();
  function credit(files: string[], weight: number): void {
    const distinct = new Set(files);
    if (distinct.size > MOST_FITTING) return;
    for (const path of distinct) scores.set(path, (scores.get(path) ?? 0) + weight / Math.sqrt(distinct.size));
  }
  const sources = paths.filter((path) => outlineGrammarOf(path));
  const names = sources.map((path) => path.slice(path.lastIndexOf('/') + 1).toLowerCase());
  for (const part of plain)
    credit(
      sources.filter((path, at) => names[at]?.includes(part) && partsOf(path).includes(part)),
      1,
    );
  credit(
    sources.filter((path) => request.includes(path)),
    MOST_FITTING,
  );
  for (const word of words) {
    const found = symbols.peek((index) => index.definitions(origin, word)) ?? [];
    const isLikely = ({ name, kind, depth }: Located): boolean =>
      kind !== 'field' && depth === 0 && (word.length > LEAST_LETTERS || (name === word && /^\p{Lu}/u.test(word)));
    credit(
      found.filter((one) => isCode(word) || isLikely(one)).map(({ path }) => path),
      isCode(word) ? 4 : 1,
    );
  }
  const top = Math.log1p(ranking?.[0]?.score ?? 0) || 1;
  for (const { path, score } of ranking ?? []) credit([path], (0.01 + Math.log1p(score)) / top / 2);

  const lines: MapLine[] = [];
  let left = tokens;
  for (const [path] of [...scores]
    .sort(([a, one], [b, other]) => other - one || (a < b ? -1 : 1))
    .slice(0, MOST_CANDIDATES)) {
    if (!existsSync(join(root, path))) continue;
    const shown = symbols.peek((index) => namesIn(index, root, path, { words, parts }, ranking)) ?? [];
    const text = shown.length > 0 ? `${path}: ${shown.join(', ')}` : path;
    left -= estimateTokens(text) + 1;
    if (left < 0) break;
    lines.push({ path, text });
  }
  return lines;
}

/** By the file's content now, so a name that is gone is never shown. */
function namesIn(
  index: IndexFile,
  root: string,
  path: string,
  { words, parts }: { words: string[]; parts: Set<string> },
  ranking: Ranking | undefined,
): string[] {
  const content = index.contentOf(contentHash(path, sourceText(root, path) ?? ''));
  const used = ranking?.find((entry) => entry.path === path)?.names ?? [];
  const weighed = (content ? index.definedIn(content) : []).flatMap((definition) => {
    const { name, kind, depth } = definition;
    if (kind === 'section' || kind === 'module') return [];
    const isOuter = depth === 0 || used.includes(name);
    const asked = words.includes(name) ? 3 : partsOf(name).filter((part) => parts.has(part)).length;
    const place = isOuter && used.includes(name) ? 1 - used.indexOf(name) / used.length / 2 : 0;
    const weight = asked + place - Number(!isOuter);
    return isOuter || weight > 0 ? { name: fullName(definition), weight } : [];
  });
  const all = [...new Set(weighed.sort((a, b) => b.weight - a.weight).map(({ name }) => name))];
  return all.length > NAMES_SHOWN ? [...all.slice(0, NAMES_SHOWN), '…'] : all;
}
