import { diffArrays, diffWordsWithSpace } from 'diff';

/** `before` and `after` are line numbers, from 1. `partner` is the line that this one replaced, or became. */
export type DiffLine = {
  kind: 'same' | 'added' | 'removed';
  text: string;
  before?: number;
  after?: number;
  partner?: string;
};

/** A gap is named by the index of the first line that it hides, and `changed` says that it hides a change. */
type DiffRow =
  { gap: number; hidden: number; changed: boolean } | { line: DiffLine } | { left?: DiffLine; right?: DiffLine };

const CONTEXT = 3;

export function splitLines(text: string | null): string[] {
  return text ? text.replace(/\r?\n$/, '').split(/\r?\n/) : [];
}

/**
 * The index pairs of the lines that stayed. Lines found on one side only are set aside first, because the search
 * costs the square of the differences that it meets, and a rewritten file is nearly all such lines.
 */
function matches(before: string[], after: string[]): [number, number][] {
  const shared = (lines: string[], other: Set<string>): { text: string; index: number }[] =>
    lines.flatMap((text, index) => (other.has(text) ? [{ text, index }] : []));
  const left = shared(before, new Set(after));
  const right = shared(after, new Set(before));
  const parts = diffArrays(left, right, { comparator: (a, b) => a.text === b.text, timeout: 1_000 }) ?? [];
  const pairs: [number, number][] = [];
  let position = 0;
  for (const part of parts.filter(({ added }) => !added)) {
    for (const line of part.value) {
      const old = left[position++];
      if (old && !part.removed) pairs.push([old.index, line.index]);
    }
  }
  return pairs;
}

export function diffLines(before: string[], after: string[]): DiffLine[] {
  const lines: DiffLine[] = [];
  let left = 0;
  let right = 0;
  for (const [nextLeft, nextRight] of [...matches(before, after), [before.length, after.length] as const]) {
    const removed = before.slice(left, nextLeft);
    const added = after.slice(right, nextRight);
    for (const [i, text] of removed.entries())
      lines.push({ kind: 'removed', text, before: left + i + 1, partner: added[i] });
    for (const [i, text] of added.entries())
      lines.push({ kind: 'added', text, after: right + i + 1, partner: removed[i] });
    left = nextLeft + 1;
    right = nextRight + 1;
    const text = after[nextRight];
    if (text !== undefined) lines.push({ kind: 'same', text, before: left, after: right });
  }
  return lines;
}

/**
 * Folds the lines far from any anchor, except in the `opened` gaps, and pairs the sides if `split`. By
 * default the anchors are the changed lines.
 */
export function layOut(
  lines: DiffLine[],
  split: boolean,
  opened: readonly number[],
  isAnchor: (line: DiffLine) => boolean = isChanged,
): DiffRow[] {
  const near = lines.map(() => false);
  for (const [at, line] of lines.entries())
    if (isAnchor(line)) near.fill(true, Math.max(0, at - CONTEXT), at + CONTEXT + 1);
  return runsOf(lines, (_, at) => near[at]).flatMap(({ start, run }): DiffRow[] => {
    if (!near[start] && run.length > 1 && !opened.includes(start))
      return [{ gap: start, hidden: run.length, changed: run.some(isChanged) }];
    return runsOf(run, isChanged).flatMap((block) => arrange(block.run, split));
  });
}

export const isChanged = ({ kind }: DiffLine): boolean => kind !== 'same';

/** The stretches of lines for which `sort` gives the same. */
function runsOf(
  lines: DiffLine[],
  sort: (line: DiffLine, at: number) => unknown,
): { start: number; run: DiffLine[] }[] {
  const sorts = lines.map(sort);
  const starts = sorts.flatMap((value, at) => (at === 0 || value !== sorts[at - 1] ? at : []));
  return starts.map((start, at) => ({ start, run: lines.slice(start, starts[at + 1]) }));
}

function arrange(block: DiffLine[], split: boolean): DiffRow[] {
  if (!split) return block.map((line) => ({ line }));
  const left = block.filter(({ kind }) => kind !== 'added');
  const right = block.filter(({ kind }) => kind !== 'removed');
  return Array.from({ length: Math.max(left.length, right.length) }, (_, i) => ({ left: left[i], right: right[i] }));
}

/** The character ranges of `text` that its partner lacks. None where the two are too unlike for that to help. */
export function changedWords(text: string, partner: string | undefined): [number, number][] {
  if (partner === undefined) return [];
  const ranges: [number, number][] = [];
  let position = 0;
  let kept = 0;
  for (const { value, added, removed } of diffWordsWithSpace(partner, text, { maxEditLength: 80 }) ?? []) {
    if (removed) continue;
    if (added) ranges.push([position, position + value.length]);
    else kept += value.trim().length;
    position += value.length;
  }
  return kept * 3 >= Math.min(text.trim().length, partner.trim().length) ? ranges : [];
}
