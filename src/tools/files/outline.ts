/** What `read_file` gives in place of a whole file: its outline, or one definition. */
import { distance } from 'fastest-levenshtein';
import { fullName, isNamed, readName } from '../../code/names.ts';
import { outlineOf, signatureOf, spanOf, startOf } from '../../code/outline.ts';
import { tagsOf } from '../../code/parser.ts';
import type { Definition } from '../../code/tags.ts';
import { bytesOf } from '../../protocol/bytes.ts';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK, type ToolResult } from '../../protocol/tools.ts';
import { linesOf } from '../../workspace/text.ts';

const NOTE_BYTES = 260;
const MOST_NAMED = 12;
const BROKEN = ' Parts of it do not parse, so some may be missing.';

/** For a file that does not fit. Without an outline, `why` may say what kept it from having one. */
export async function outlineResult(path: string, text: string, bytes: number): Promise<ToolResult | { why?: string }> {
  const tags = await tagsOf(path, text);
  const lines = linesOf(text);
  const outline = outlineOf(tags?.definitions ?? [], lines, bytes - NOTE_BYTES);
  if (!outline.text.includes('\n')) return { why: tags?.skipped };
  const what = outline.partial ? 'some of its definitions' : 'its definitions';
  const note = `${CUT_MARK} all ${lines.length} lines, too many to show. Above are ${what}, with their lines.${tags?.broken ? BROKEN : ''} Read one with symbol, or any part with offset and limit]`;
  return { text: `${outline.text}\n${note}`, cut: true };
}

/** `page` gives a range of lines, cut to the room that there is. */
export async function symbolResult(
  { path, text, symbol }: { path: string; text: string; symbol: string },
  bytes: number,
  page: (first: number, last: number) => ToolResult,
): Promise<ToolResult> {
  const wanted = readName(symbol);
  const tags = await tagsOf(path, text);
  if (!tags || tags.skipped)
    throw new Problem(
      `${path} has no outline (${tags?.skipped ?? 'no grammar for its language'}). Use search, then offset and limit.`,
    );
  const lines = linesOf(text);
  const named = tags.definitions.filter((one) => isNamed(one, path, wanted));
  const titled = tags.definitions.filter(({ kind, name }) => kind === 'section' && name === symbol);
  // A class's constructors bear its name, and are part of it.
  const found = (titled.length > 0 && named.length === 0 ? titled : named).filter(
    (one, _, all) =>
      !all.some((outer) => outer.depth < one.depth && outer.first <= one.first && one.last <= outer.last),
  );
  const [only, rival] = found;
  if (!only)
    throw new Problem(
      `${path} does not define ${symbol}.${tags.broken ? BROKEN : ''}${nearest(tags.definitions, wanted.name)}`,
    );

  const parts = found.map((one) => page(startOf(lines, one), one.last));
  const whole = parts.map((part) => part.text.trimEnd()).join('\n');
  if (!parts.some(({ cut }) => cut) && bytesOf(whole) <= bytes) return { text: whole };
  const inner = tags.definitions.filter(
    ({ first, last, depth }) => depth >= only.depth && first >= only.first && last <= only.last,
  );
  const hasParts = only.kind !== 'function' && inner.filter(({ kind }) => kind !== 'field').length > 2;
  if (!rival && !hasParts) return parts[0] as ToolResult;
  const listed = rival
    ? found
        .slice(0, MOST_NAMED)
        .map((one) => `${spanOf(one)} ${fullName(one)}: ${signatureOf(lines, one)}`)
        .join('\n')
    : outlineOf(inner, lines, bytes - NOTE_BYTES).text;
  const why = rival ? `${found.length} definitions of ${wanted.name}, too long` : `${fullName(only)}, too long`;
  return {
    text: `${listed}\n${CUT_MARK} ${why} to show. Read a part with symbol, or with offset and limit]`,
    cut: true,
  };
}

function nearest(definitions: Definition[], name: string): string {
  const gap = (one: Definition): number => distance(one.name.toLowerCase(), name.toLowerCase());
  const names = new Set(
    definitions
      .filter(({ kind }) => kind !== 'section')
      .sort((a, b) => gap(a) - gap(b))
      .map(fullName),
  );
  return names.size > 0
    ? ` The nearest names there: ${[...names].slice(0, 5).join(', ')}. find_symbol looks in all files.`
    : '';
}
