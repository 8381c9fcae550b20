import { stripVTControlCharacters } from 'node:util';
import { estimateTokens } from '../protocol/sizes.ts';

/** Reads what any linter, compiler or test runner printed, by the habits that they share. */

const LINE_CHARS = 300;
const PLACE = /\.[a-z]\w{0,6}(:\d|\(\d+,\d+\)|", line \d| on line \d)|^\s*\d+:\d+\s/i;
const ALARM = /error\b|\b(fail(s|ed|ure|ing)?|panic(ked)?|fatal|not ok)\b|exception\b|^\s*([×✕✖✗●]|E {2,}|\d+\) )/i;
const GOOD = /^\s*([✓✔√]|ok\b|PASS\b|--- PASS|=== RUN|# Subtest|No syntax errors)|\bPASSED\b|\.\.\. ok$/;
/** A runner's ruled heading. A run of dashes anywhere else may be the very value that a test is about. */
const HEADING = /^(?:\S+ \w+: )?([━─⎯=_-])\1{3,}.*\1$|\s━{4,}$/;
const CODE_FRAME = /^\s*(>\s*)?(\d+\s*)*[|│]/;
const FOREIGN_FRAME =
  /^\s*(at |❯ |File ").*(node_modules|node:|site-packages|\/rustc\/|java\.base\/|org\.junit\.|org\.gradle\.|org\.apache\.maven\.)|^\S*(site-packages|lib\/python[\d.]+)\/\S+:\d+: in |^<frozen |^\s*at .*\(<anonymous>\)|^\s*\d+: (<|__rust|(core|std|alloc)::)/;
/** Totals change wording as tests are added: "1 failed" becomes "1 failed | 2 passed". */
const TOTAL = /\b\d+ (passed|failed|errors?|problems?|warnings?|tests?)\b|^\W*(fail|tests:) \d+/i;

/** The text with its paths made relative to `roots`: a copy's commands may see it under the original's path. */
export function withoutRoots(text: string, roots: string[]): string {
  return roots.reduce((rest, root) => rest.replace(mentionsOf(root), (_, slash) => (slash ? '' : '.')), text);
}

/** The output's lines as a terminal would leave them, with paths relative to `roots`. */
export function linesOf(output: string, ...roots: string[]): string[] {
  return withoutRoots(stripVTControlCharacters(output), roots)
    .split(/\r*\n/)
    .map((line) => line.slice(line.lastIndexOf('\r') + 1))
    .map((line) => (line.length > LINE_CHARS ? `${line.slice(0, LINE_CHARS)}…` : line))
    .map((line) => line.trimEnd())
    .map((line) => (HEADING.test(line) ? line.replace(/([━─⎯=_-])\1{3,}/g, '$1$1$1') : line))
    .filter((line) => !/^(?:[\s|│]*|[━─⎯=_-]+)$/.test(line));
}

/** Tools write a Windows path with either slash, and a URL with escapes, as in macOS's "Application%20Support". */
function mentionsOf(root: string): RegExp {
  const slashed = root.replaceAll('\\', '/');
  const url = `file://${slashed.startsWith('/') ? '' : '/'}${slashed}`;
  const forms = [encodeURI(url.toWellFormed()), url, root, slashed].map((form) =>
    form.replace(/\W/g, (char) => `\\${char}`),
  );
  // The root `/app` is no part of `src/app/` or of `/apple`.
  return new RegExp(`(?<![\\w.])(?:${forms.join('|')})(?:([\\\\/])|(?![\\w-]))`, 'g');
}

export function isProblem(line: string): boolean {
  if (GOOD.test(line) || CODE_FRAME.test(line) || FOREIGN_FRAME.test(line)) return false;
  return PLACE.test(line) || (ALARM.test(line) && !TOTAL.test(line));
}

/** A line without what differs between two runs: times, addresses, temporary names, positions, the count of passes. */
export function steady(line: string): string {
  return line
    .replace(/\b0x[\da-f]+|\b[\da-f]{8,}\b|[\\/](tmp|temp)[\\/]\S+|(\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d)\S*/gi, '#')
    .replace(/[([]?\b\d[\d.]* ?(ms|[µμn]s|s|m|seconds?)\b[)\]]?/g, '')
    .replace(/(?<=\.\w+)(:\d+)+|(?<=\bline )\d+|\d+(?= (passed|tests?)\b)/g, '#')
    .replace(/\s+/g, ' ')
    .trim();
}

/** What two reports of one problem share: the line with no number left. */
export function fingerprint(line: string): string {
  return steady(line).replace(/(?<![a-z\d])\d+/gi, '#');
}

export function isGood(line: string): boolean {
  return GOOD.test(line);
}

export function isTotal(line: string): boolean {
  return TOTAL.test(line) && !PLACE.test(line);
}

/** The lines that tell most of why a run failed. */
export function tellingLines(lines: string[]): string[] {
  return lines.some(isProblem)
    ? lines.filter(isProblem)
    : lines.filter((line) => !GOOD.test(line) && !TOTAL.test(line));
}

/** At most `limit` lines. The first problem and the closing totals are the last to go. */
export function cut(lines: string[], limit: number, tail: number = Math.floor(limit / 4)): string {
  const useful = lines.filter((line) => !GOOD.test(line) && !FOREIGN_FRAME.test(line));
  if (useful.length <= limit) return useful.join('\n');
  const first = useful.findIndex(isProblem);
  const rest = useful.slice(first < 0 ? -limit : Math.min(first, useful.length - limit));
  if (rest.length <= limit || tail === 0) return rest.slice(0, limit).join('\n');
  const head = limit - tail - 1;
  return [...rest.slice(0, head), `… ${rest.length - head - tail} more lines`, ...rest.slice(-tail)].join('\n');
}

/** Cuts the accounts of several failures so that each is at least named, as far as `limit` lines allow. */
export function cutEach(blocks: string[][], limit: number): string {
  if (limit < 8) return cut(blocks.flat(), limit);
  const shown = blocks.length > limit / 2 ? blocks.slice(0, limit / 2) : blocks;
  let room = limit - shown.length - (shown.length < blocks.length ? 1 : 0);
  const accounts = shown.flatMap(([name = '', ...rest], at) => {
    // A few failures that are explained help more than many that are half explained.
    const share = Math.min(room, Math.max(Math.floor(room / (shown.length - at)), 8));
    // The frames of a recursion, and the marks under them, would push out the error itself.
    const told = rest.length > share ? withoutRepeats(rest).filter((line) => !/^[\s^~]+$/.test(line)) : rest;
    const explained = share > 0 ? cut(told, share, 0).split('\n').filter(Boolean) : [];
    room -= explained.length;
    return [name, ...explained];
  });
  return [...accounts, ...(shown.length < blocks.length ? [`… and ${blocks.length - shown.length} more`] : [])].join(
    '\n',
  );
}

/** A frame or a line of code, as against a part of a value, in which repeats matter. */
const STACK_LINE = /\.\w+:\d|\w\(.*\)/;

function withoutRepeats(lines: string[]): string[] {
  const known = new Set<string>();
  return lines.filter((line) => !STACK_LINE.test(line) || known.size < known.add(line).size);
}

/**
 * The gist of a failure, within `tokens`. Failures share most of their stack, so each frame is given once. A value that
 * is spread over many lines gets only the room that the messages leave.
 */
export function gistOfFailure(text: string, tokens: number): string {
  const lines = withoutRepeats(text.split('\n')).filter((line) => !/^(E\b)?[\s^~]*$/.test(line));
  const isWorded = (at: number): number => Number(/\p{L}{3}/u.test(lines[at] ?? ''));
  let left = tokens;
  const kept = new Set(
    [...lines.keys()]
      .sort((a, b) => isWorded(b) - isWorded(a))
      .filter((at) => {
        left -= estimateTokens(lines[at] ?? '') + 1;
        return left >= 0 || at === 0;
      }),
  );
  const rest = kept.size < lines.length ? [`… ${lines.length - kept.size} more lines`] : [];
  return [...lines.filter((_, at) => kept.has(at)), ...rest].join('\n');
}
