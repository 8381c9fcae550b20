/** Finds the text that an edit replaces. Whitespace is forgiven; content never is. */
import { distance } from 'fastest-levenshtein';
import { reindent } from './indent.ts';
import type { Splice } from './splice.ts';

export type Edit = { old: string; replacement: string; all: boolean };
type Line = { start: number; text: string; key: string };

/** The search ends one match past this. */
export const MOST_MATCHES = 5_000;

/** Every place that matches: the exact ones, or where there is none, those that differ only in whitespace. */
export function findSplices(text: string, edit: Edit): Splice[] {
  const exact: Splice[] = [];
  // A single edit must also be unique among overlapping matches.
  const step = edit.all ? edit.old.length : 1;
  for (
    let at = text.indexOf(edit.old);
    at >= 0 && exact.length <= MOST_MATCHES;
    at = text.indexOf(edit.old, at + step)
  ) {
    exact.push({ start: at, end: at + edit.old.length, text: edit.replacement });
  }
  if (exact.length > 0 && !(/^[ \t]+\S/.test(edit.old) && exact.every(({ start }) => cutsIndent(text, start)))) {
    return exact;
  }
  const tolerant = tolerantSplices(text, edit);
  return tolerant.length >= exact.length ? tolerant : exact;
}

/** Text indented by two is found exactly in a line indented by eight, yet its replacement needs the other six. */
function cutsIndent(text: string, start: number): boolean {
  return start > 0 && /^[ \t]+$/.test(text.slice(text.lastIndexOf('\n', start - 1) + 1, start));
}

function filledLines(text: string): Line[] {
  return [...text.matchAll(/[^\n]+/g)]
    .map((match) => ({ start: match.index, text: match[0], key: match[0].trim().replace(/\s+/g, ' ') }))
    .filter(({ key }) => key !== '');
}

function tolerantSplices(text: string, { old, replacement, all }: Edit): Splice[] {
  const lines = filledLines(text);
  const wanted = filledLines(old);
  const splices: Splice[] = [];
  for (let at = 0; at + wanted.length <= lines.length && splices.length <= MOST_MATCHES; at++) {
    if (!wanted.every(({ key }, index) => lines[at + index]?.key === key)) continue;
    const found = lines.slice(at, at + wanted.length);
    const [first, last] = [found[0], found.at(-1)];
    if (!first || !last) break;
    const pairs = wanted.map((line, index) => ({
      given: line.text,
      actual: found[index]?.text ?? '',
      blanks: blanksAbove(old, wanted, index) === '' ? blanksAbove(text, found, index) : '',
    }));
    const end = last.start + last.text.length;
    const removesLines = replacement === '' && text[end] === '\n';
    splices.push({
      start: first.start,
      end: removesLines ? end + 1 : end,
      text: reindent(withoutMargins(replacement, old), pairs, text),
    });
    if (all) at += wanted.length - 1;
  }
  return splices;
}

function blanksAbove(text: string, lines: Line[], index: number): string {
  const [above, line] = [lines[index - 1], lines[index]];
  return above && line ? text.slice(above.start + above.text.length + 1, line.start) : '';
}

/** Blank lines around the old text are outside the match, so as many around the new text are dropped. */
function withoutMargins(replacement: string, old: string): string {
  const breaks = (margin: string): number => margin.split('\n').length - 1;
  const above = breaks(old.slice(0, old.length - old.trimStart().length));
  const below = breaks(old.slice(old.trimEnd().length));
  const lines = replacement.split('\n');
  for (let count = 0; count < above && lines[0]?.trim() === ''; count++) lines.shift();
  for (let count = 0; count < below && lines.at(-1)?.trim() === ''; count++) lines.pop();
  return lines.join('\n');
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** The part of the text that is most like `old`, if any is like it at all. */
export function closestLines(text: string, old: string): { line: number; text: string } | undefined {
  const lines = filledLines(text).slice(0, 20_000);
  const wanted = filledLines(old);
  const probe = wanted.slice(0, 6).map(({ key }) => key.slice(0, 120));
  const likeness = (a: string, b: string): number => 1 - distance(a, b) / Math.max(a.length, b.length);
  let best = { at: -1, score: 0.35 * probe.length };
  for (let at = 0; at < lines.length; at++) {
    const score = probe.reduce((sum, key, index) => sum + likeness(key, lines[at + index]?.key.slice(0, 120) ?? ''), 0);
    if (score > best.score) best = { at, score };
  }
  const first = lines[best.at];
  const last = lines[Math.min(best.at + Math.min(wanted.length, 30), lines.length) - 1];
  if (!first || !last) return undefined;
  return { line: lineAt(text, first.start), text: text.slice(first.start, last.start + last.text.length) };
}
