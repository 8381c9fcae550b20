/** The code that a request names or that a failure points to. Words are only looked up among real paths and symbols. */

import { posix } from 'node:path';
import { fillPrompt } from '../agent/prompts.ts';
import { WORD } from '../code/names.ts';
import { spanOf } from '../code/outline.ts';
import { tagsOf } from '../code/parser.ts';
import { policyOn } from '../engine/permission.ts';
import type { Observed } from '../engine/run.ts';
import { unlessFailed, unlessStopped } from '../protocol/problem.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { statOf } from '../system/files.ts';
import { outlineGrammarOf } from '../system/grammars.ts';
import { isNotebookName } from '../tools/files/notebook.ts';
import { readFile } from '../tools/files/read.ts';
import { openText } from '../tools/files/saving.ts';
import { allFiles, DEPENDENCY_FOLDERS } from '../workspace/listing.ts';
import { resolveInside } from '../workspace/paths.ts';
import { linesOf } from '../workspace/text.ts';
import { hashOf } from '../workspace/versions.ts';
import { isTestFile } from './weakening.ts';

/** `lines` is absent for a whole file. `hash` is of the whole file. */
export type Excerpt = { path: string; lines?: { first: number; last: number }; text: string; hash: string };
type Spot = { path: string; line?: number };

const FILE_NAME =
  /((?:[\p{L}\p{N}_@.-]+[\\/])*[\p{L}\p{N}_@.-]*[\p{L}\p{N}_]\.[a-z]\w{0,9})(?:(?::\[?|\(|", line | on line )(\d+))?/giu;
const CALLED = RegExp(`${WORD.source}(?=\\()`, 'gu');
const READ_CHARS = 8_000;
const MOST_SPOTS = 12;
const MOST_LOOK_UPS = 6;
/** A name with more definitions than this points nowhere. */
const MOST_DEFINITIONS = 2;
const LINES_AROUND = 12;
const MOST_FILE_BYTES = 1_000_000;

/** `failure` is what a check printed. Calls are followed from there to a `depth`. Nothing takes longer than `ms` to find. */
type Wanted = { request: string; failure: string; changed?: string[]; depth?: number; tokens: number; ms: number };

/** The most wanted first, within `tokens`. Empty where a hook must see each read. */
export async function excerptsFor(run: Observed, wanted: Wanted): Promise<Excerpt[]> {
  const signal = AbortSignal.any([run.signal, AbortSignal.timeout(wanted.ms)]);
  const request = wanted.request.slice(0, READ_CHARS);
  const [named, pointed] = await Promise.all([request, wanted.failure].map((text) => spotsIn(run, text, signal)));
  // `get_user`, `UserList` and `save()` are surely meant as names. `user` may be a word like any other.
  const names = request.replace(FILE_NAME, '').match(/(?<=`[\w.]*)\w+(?=`)|\w+(?=\(\))|\b\w*[a-z\d][_A-Z]\w+/g) ?? [];
  const defined = await definitionsOf(run, names, signal);
  // In "save() in store.py" the file only says where the function is.
  const files = named?.filter(({ path, line }) => line || !defined.some((one) => one.path === path)) ?? [];
  const spots = [...files, ...defined, ...(pointed ?? [])];
  const changed = wanted.changed?.map((path): Spot => ({ path })) ?? [];
  if (spots.length + changed.length === 0) return [];
  for (const observer of run.observers) if (await observer.watchesReads?.(run)) return [];

  const excerpts: Excerpt[] = [];
  let left = wanted.tokens;
  async function add(spot: Spot): Promise<void> {
    const covers = ({ path, lines }: Excerpt): boolean =>
      path === spot.path && (!lines || !spot.line || (lines.first <= spot.line && spot.line <= lines.last));
    const excerpt = excerpts.some(covers) ? undefined : await excerptAt(run, spot, left, excerpts);
    if (excerpt) excerpts.push(excerpt);
    left -= estimateTokens(excerpt?.text ?? '');
  }
  const { tests = [], code = [] } = Object.groupBy([...spots, ...changed], ({ path }) =>
    isTestFile(path) ? 'tests' : 'code',
  );
  for (const spot of [...code, ...tests].slice(0, MOST_SPOTS)) await add(spot);
  // A failed assertion points only at its test, so the test is followed to what it calls.
  const { depth = Number(wanted.failure !== '' && code.length === 0) } = wanted;
  for (let [level, followed] = [0, 0]; level < depth; level++) {
    const called = excerpts.slice(followed).flatMap(({ text }) => text.match(CALLED) ?? []);
    followed = excerpts.length;
    const found = await definitionsOf(run, called.toReversed(), signal, 3 * MOST_LOOK_UPS);
    for (const spot of found.filter(({ path }) => !isTestFile(path))) await add(spot);
  }
  return excerpts;
}

/** A tool may print a path from a package's folder, and a person may give only a file's name. */
async function spotsIn({ place }: Observed, text: string, signal: AbortSignal): Promise<Spot[]> {
  const { root } = place.workspace;
  let all: string[] | undefined;
  const spots = new Map<string, Spot>();
  for (const [whole, written = '', line] of [...text.matchAll(FILE_NAME)].slice(0, 4 * MOST_SPOTS)) {
    const spelled = posix.normalize(written.replaceAll('\\', '/'));
    // The sign of a mention, unless the file's name really begins so.
    const given = statOf(posix.join(root, spelled)) ? spelled : spelled.replace(/^@/, '');
    if (given.startsWith('..') || given.split('/').some((part) => DEPENDENCY_FOLDERS.includes(part))) continue;
    const isThere = statOf(posix.join(root, given))?.isFile();
    if (!isThere) all ??= await allFiles(root, { signal }).catch(() => []);
    const [path, other] = isThere ? [given] : (all ?? []).filter((file) => file.endsWith(`/${given}`));
    if (path && !other) spots.set(whole, { path, line: Number(line) || undefined });
  }
  const placed = new Set([...spots.values()].flatMap(({ path, line }) => (line ? path : [])));
  return [...spots.values()].filter(({ path, line }) => line || !placed.has(path));
}

async function definitionsOf(
  run: Observed,
  names: string[],
  signal: AbortSignal,
  most = MOST_LOOK_UPS,
): Promise<Spot[]> {
  const spots: Spot[] = [];
  for (const name of [...new Set(names)].slice(0, most)) {
    const finding = run.services.code.symbols.find(run.place.workspace.root, name, signal);
    const found = await unlessStopped(finding, signal).catch(() => undefined);
    if (!found) break;
    const exact = found.definitions.filter((one) => one.name === name && !['section', 'field'].includes(one.kind));
    if (exact.length <= MOST_DEFINITIONS) spots.push(...exact.map(({ path, line }) => ({ path, line })));
  }
  return spots;
}

/** The whole file if that is short, else the definition around the line, else the lines around it. */
async function excerptAt(run: Observed, spot: Spot, room: number, others: Excerpt[]): Promise<Excerpt | undefined> {
  const place = unlessFailed(() => resolveInside(run.place.workspace.root, spot.path));
  if (!place || isNotebookName(spot.path) || (statOf(place.absolute)?.size ?? 0) > MOST_FILE_BYTES) return undefined;
  const path = place.relative;
  const call = { id: '', name: readFile.name, args: { path } };
  if ((await policyOn(run, call, { kind: 'read', paths: [spot.path, path] })).verdict !== 'allow') return undefined;
  const file = unlessFailed(() => openText(place));
  if (!file?.text.trim()) return undefined;
  const whole = { path, text: file.text, hash: hashOf(file.bytes) };
  const { line } = spot;
  const isAlone = !others.some((other) => other.path === path);
  // Of a test file, only the test that fails matters.
  const most = !line ? room : isTestFile(path) ? 0 : room / 3;
  if (isAlone && estimateTokens(file.text) <= most) return whole;
  if (!line) return undefined;
  const all = linesOf(file.text);
  const around =
    (await tagsOf(path, file.text))?.definitions.filter(({ first, last }) => first <= line && line <= last) ?? [];
  const near = { first: Math.max(1, line - LINES_AROUND), last: Math.min(all.length, line + LINES_AROUND) };
  return [...around.filter(({ kind }) => kind === 'function'), ...around.toReversed(), near]
    .map(({ first, last }) => ({ ...whole, lines: { first, last }, text: all.slice(first - 1, last).join('') }))
    .find(({ text }) => text !== '' && estimateTokens(text) <= room / 2);
}

/** As the model reads it. */
export function excerptText(prompts: Record<string, string>, { path, lines, text }: Excerpt): string {
  const fence = '`'.repeat(Math.max(2, ...(text.match(/^\s*`+/gm) ?? []).map((run) => run.trim().length)) + 1);
  const place = lines ? `${path}, lines ${spanOf(lines)}` : path;
  return fillPrompt(prompts, 'excerpt', {
    place,
    code: `${fence}${outlineGrammarOf(path) ?? ''}\n${text.trimEnd()}\n${fence}`,
  });
}
