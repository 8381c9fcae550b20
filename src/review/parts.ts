/** How the reviewer is shown a diff: with line numbers, and in parts that each fit its context. No line is left out. */
import { structuredPatch } from 'diff';
import { bytesOf, headOf } from '../protocol/bytes.ts';
import type { ReviewedFile } from '../protocol/review.ts';
import type { Blobs } from '../protocol/storage.ts';
import { diffOf } from '../workspace/journal.ts';
import { linesOf } from '../workspace/text.ts';

/** One file's diff. `heading` is repeated in each part that has some of its `lines`. */
export type FileText = { path: string; heading: string; lines: string[] };
export type Part = { paths: string[]; diff: string };

const HUNK = '@@';
/** Finding a diff costs the square of this. Past it, the old text is shown as removed and the new as added. */
const MOST_EDITS = 4_000;
/** Of a line, in a part whose heading takes nearly all the room. */
const LEAST_BYTES = 80;

/** A name that could pass for more lines of the diff is quoted, as the model must write it in a call. */
const quoted = (name: string): string => (/\p{Cc}/u.test(name) ? JSON.stringify(name) : name);

export function fileText(blobs: Blobs, change: ReviewedFile): FileText {
  const { path, from = path } = change;
  const { before, after, note } = diffOf(blobs, change);
  const names = [change.before ? `a/${from}` : '/dev/null', change.after ? `b/${path}` : '/dev/null'].map(quoted);
  const lines = note ? [note] : numberedDiff(before ?? '', after ?? '');
  return { path, heading: `--- ${names[0]}\n+++ ${names[1]}`, lines };
}

/**
 * A diff with the new file's line numbers in front, since a model cannot count them from a hunk's header. Where no
 * line is left, the removed ones have their old numbers.
 */
export function numberedDiff(before: string, after: string): string[] {
  const signed = (sign: string, text: string): string[] => linesOf(text).map((line) => sign + line.replace(/\n$/, ''));
  if (after === '') return signed('', before).map((line, at) => `-${at + 1}: ${line}`);
  const options = { context: 3, maxEditLength: MOST_EDITS };
  const patch = before === '' ? undefined : structuredPatch('', '', before, after, undefined, undefined, options);
  const hunks = patch?.hunks ?? [{ newStart: 1, lines: [...signed('-', before), ...signed('+', after)] }];
  return hunks.flatMap(({ newStart, lines }) => {
    let number = newStart;
    const numbered = lines.flatMap((line) => {
      if (line.startsWith('\\')) return [];
      return line.startsWith('-') ? line : `${line[0]}${number++}: ${line.slice(1)}`;
    });
    return [HUNK, ...numbered];
  });
}

/** Files stay whole and in order where they fit. A larger one is divided between hunks, or else between lines. */
export function partsOf(files: FileText[], bytes: number): Part[] {
  const pieces = files.flatMap(({ path, heading, lines }) => {
    const room = Math.max(LEAST_BYTES, bytes - bytesOf(heading) - 1);
    const blocks = hunksOf(lines).flatMap((hunk) =>
      bytesOf(hunk.join('\n')) <= room ? hunk.join('\n') : hunk.flatMap((line) => wrapped(line, room)),
    );
    const groups = blocks.length > 0 ? packed(blocks, room, (block) => bytesOf(block) + 1) : [[]];
    return groups.map((group) => ({ path, text: [heading, ...group].join('\n') }));
  });
  return packed(pieces, bytes, ({ text }) => bytesOf(text) + 2).map((group) => ({
    paths: [...new Set(group.map(({ path }) => path))],
    diff: group.map(({ text }) => text).join('\n\n'),
  }));
}

function hunksOf(lines: string[]): string[][] {
  const starts = lines.flatMap((line, at) => (at === 0 || line === HUNK ? at : []));
  return starts.map((start, at) => lines.slice(start, starts[at + 1]));
}

/** A line that is longer than a whole part goes on in the next, under the same sign and number. */
function wrapped(line: string, bytes: number): string[] {
  if (bytesOf(line) <= bytes) return [line];
  const [label = ''] = /^[ +-](\d{1,9}: )?/.exec(line) ?? [];
  const pieces: string[] = [];
  for (let rest = line.slice(label.length); rest !== ''; ) {
    const piece = headOf(rest, bytes - label.length);
    pieces.push(label + piece);
    rest = rest.slice(piece.length);
  }
  return pieces;
}

/** In order, as many to a group as fit, and at least one. */
function packed<Item>(items: Item[], room: number, sizeOf: (item: Item) => number): Item[][] {
  const groups: Item[][] = [];
  let left = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (size > left) {
      groups.push([]);
      left = room;
    }
    groups.at(-1)?.push(item);
    left -= size;
  }
  return groups;
}
