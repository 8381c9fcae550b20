/** Finds the text that an edit replaces. Whitespace is forgiven; content never is. */
import { distance } from 'fastest-levenshtein';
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

/** A line of the old text as the model gave it and as the file has it, with the blank lines above that it left out. */
type Pair = { given: string; actual: string; blanks: string };

const TAB = 4;
const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);
const widthOf = (line: string): number => indentOf(line).replaceAll('\t', ' '.repeat(TAB)).length;

/** Carries new lines from the model's indentation over to the file's. A line that it only repeats stays as it is. */
function reindent(replacement: string, pairs: Pair[], file: string): string {
  const lines = replacement.split('\n');
  const givenStep = commonStep([...pairs.map(({ given }) => given), ...lines]) ?? TAB;
  const sample = file.slice(0, 50_000).split('\n');
  const indented = [...pairs.map(({ actual }) => actual), ...sample].find((line) => /^(\t| {2})\s*\S/.test(line));
  const unit = indented?.startsWith('\t') ? '\t' : ' '.repeat(commonStep(sample) ?? givenStep);
  let next = 0;
  const blanksAbove = (at: number): string => (lines[at - 1]?.trim() ? (pairs[next]?.blanks ?? '') : '');
  let afterRepeat = false;

  return lines
    .map((line, at) => {
      if (line.trim() === '') return '';
      const repeated = pairs.findIndex(({ given }, index) => index >= next && given === line);
      if (repeated >= 0) next = repeated;
      const blanks = repeated >= 0 || afterRepeat ? blanksAbove(at) : '';
      afterRepeat = repeated >= 0;
      if (afterRepeat) return blanks + pairs[next++]?.actual;
      const gap = ({ given }: Pair): number => Math.abs(widthOf(line) - widthOf(given));
      const nearestFirst = [...pairs.slice(next), ...pairs.slice(0, next).reverse()];
      const model = nearestFirst.reduce((best, pair) => (gap(pair) < gap(best) ? pair : best));
      const shift = unit.repeat(Math.floor(gap(model) / givenStep)) + ' '.repeat(gap(model) % givenStep);
      const base = indentOf(model.actual);
      const deeper = widthOf(line) >= widthOf(model.given);
      return (
        blanks + (deeper ? base + shift : base.slice(0, Math.max(0, base.length - shift.length))) + line.trimStart()
      );
    })
    .join('\n');
}

/** The most frequent width by which a line is indented past the one before. */
function commonStep(lines: string[]): number | undefined {
  const widths = lines.filter((line) => line.trim() !== '').map(widthOf);
  const steps = widths.slice(1).map((width, index) => width - (widths[index] ?? 0));
  const count = (step: number): number => steps.filter((other) => other === step).length;
  return [4, 2, 3].filter((step) => count(step) > 0).sort((a, b) => count(b) - count(a))[0];
}
