/** A line of the old text as the model gave it and as the file has it, with the blank lines above that it left out. */
export type Pair = { given: string; actual: string; blanks: string };

const TAB = 4;
const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);
const widthOf = (line: string): number => indentOf(line).replaceAll('\t', ' '.repeat(TAB)).length;

/** Carries new lines from the model's indentation over to the file's. A line that it only repeats stays as it is. */
export function reindent(replacement: string, pairs: Pair[], file: string): string {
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
