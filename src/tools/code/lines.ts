/** Lists lines of the project as a search does: each file's name, and then its lines with their numbers. */
import type { Use } from '../../code/index-file.ts';
import { shortLine } from '../../code/outline.ts';
import { sourceText } from '../../code/sources.ts';
import { bytesOf } from '../../protocol/bytes.ts';
import { unlessFailed } from '../../protocol/problem.ts';
import { plural } from '../../protocol/sizes.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import { guardsIn } from '../../system/guarded.ts';
import { resolveInside } from '../../workspace/paths.ts';
import { matchesIn } from '../files/matches.ts';
import { type FileSite, resolveReadable } from '../files/site.ts';
import { survey } from '../files/skipped.ts';

const LINE_CHARS = 160;
const MARK_BYTES = 200;
const MOST_MENTIONS = 5_000;

export const countOfLines = (uses: Use[]): number => uses.reduce((sum, { lines }) => sum + lines.length, 0);

/** Where the lines do not fit, only their numbers are given, and then only some files. */
export function listLines(site: FileSite, uses: Use[], bytes: number, most: number): string {
  if (countOfLines(uses) <= most) {
    const text = uses
      .flatMap(({ path, lines }) => {
        const all = sourceText(site.root, path)?.split('\n') ?? [];
        return [path, ...lines.map((line) => `${line}: ${shortLine(all[line - 1], LINE_CHARS)}`)];
      })
      .join('\n');
    if (bytesOf(text) <= bytes) return text;
  }
  const rows = uses.map(({ path, lines }) => `${path}: ${lines.join(', ')}`);
  let left = bytes - MARK_BYTES;
  const shown = rows.filter((row, at) => {
    const fits = at < most && bytesOf(row) < left;
    if (fits) left -= bytesOf(row) + 1;
    return fits;
  });
  if (shown.length === rows.length) return rows.join('\n');
  const rest = plural(rows.length - shown.length, 'more file');
  return [...shown, `${CUT_MARK} ${rest}. All are in ${site.outputs.keep(rows.join('\n'))}]`].join('\n');
}

export function asUses(spots: { path: string; line: number }[]): Use[] {
  return [...Map.groupBy(spots, ({ path }) => path)]
    .map(([path, some]) => ({ path, lines: [...new Set(some.map(({ line }) => line))].sort((a, b) => a - b) }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function readable<Spot extends { path: string }>(root: string, spots: Spot[]): Spot[] {
  const guardOf = guardsIn(root);
  // A server's word is not enough to follow a link out of the project.
  const isPlain = (path: string): boolean => unlessFailed(() => resolveInside(root, path)) !== undefined;
  return spots.filter(({ path }) => isPlain(path) && guardOf(path) !== 'secret');
}

/** The lines that hold the name as a whole word, in any file that a search reads. */
export async function mentionsOf(site: FileSite, name: string, signal: AbortSignal): Promise<Use[]> {
  const found = await survey(resolveReadable(site, '.'), undefined, signal);
  const spots: { path: string; line: number }[] = [];
  for await (const match of matchesIn(found, { pattern: name, flags: ['--fixed-strings', '--word-regexp'] }))
    if (spots.push(match) >= MOST_MENTIONS) break;
  return asUses(spots);
}
