/** A file's outline and its definitions, as the model reads them. */
import { bytesOf } from '../protocol/bytes.ts';
import type { Definition } from './tags.ts';

const SIGNATURE_CHARS = 110;
/** Past this size, an outline has names in place of signatures. */
const SHORT_BYTES = 2_500;
const COMMENT_ABOVE = /^\s*(\/\/|\/\*|\*[\s/]|\*$|#[\s[]|#$|@\w)/;
const MOST_COMMENT_LINES = 30;

export const spanOf = ({ first, last }: { first: number; last: number }): string =>
  first === last ? `${first}` : `${first}-${last}`;

export function shortLine(line: string = '', most: number = SIGNATURE_CHARS): string {
  const text = line.trim();
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}

export const signatureOf = (lines: string[], { line }: Definition): string =>
  shortLine(lines[line - 1]).replace(/\s*[{:]$/, '');

/** The first line of a definition with the comments and attributes just above it. */
export function startOf(lines: string[], { first }: Definition): number {
  let start = first;
  while (first - start < MOST_COMMENT_LINES && COMMENT_ABOVE.test(lines[start - 2] ?? '')) start--;
  return start;
}

/** The fullest form that fits. `partial` says that inner or later definitions were left out. */
export function outlineOf(
  definitions: Definition[],
  lines: string[],
  bytes: number,
): { text: string; partial: boolean } {
  const all = definitions.filter(({ kind }) => kind !== 'field');
  const top = all.reduce((least, { depth }) => Math.min(least, depth), Infinity);
  const rows = (some: Definition[], label: (definition: Definition) => string): string[] =>
    some.map((definition) => `${' '.repeat(definition.depth - top)}${spanOf(definition)} ${label(definition)}`);
  const full = rows(all, (definition) => signatureOf(lines, definition)).join('\n');
  if (bytesOf(full) <= Math.min(bytes, SHORT_BYTES)) return { text: full, partial: false };

  const named = ({ name, owner, depth }: Definition): string =>
    shortLine(owner && depth === 0 ? `${owner}.${name}` : name);
  for (let depth = all.reduce((most, one) => Math.max(most, one.depth), top); ; depth--) {
    const shown = rows(
      all.filter((one) => one.depth <= depth),
      named,
    );
    let left = bytes;
    const fitting = shown.filter((row) => {
      left -= bytesOf(row) + 1;
      return left >= 0;
    });
    if (left >= 0 || depth === top) return { text: fitting.join('\n'), partial: fitting.length < all.length };
  }
}
