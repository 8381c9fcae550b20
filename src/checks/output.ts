import { stripVTControlCharacters } from 'node:util';

/** Reads what any linter, compiler or test runner printed, by the habits that they share. */

const LINE_CHARS = 300;
const PLACE = /\.[a-z]\w{0,6}(:\d|\(\d+,\d+\)|", line \d| on line \d)|^\s*\d+:\d+\s/i;
const ALARM = /error\b|\b(fail(s|ed|ure|ing)?|panic(ked)?|fatal|not ok)\b|exception\b|^\s*([×✕✖✗●]|E {2,}|\d+\) )/i;
const GOOD = /^\s*([✓✔√]|ok\b|PASS\b|--- PASS|=== RUN|# Subtest|No syntax errors)|\bPASSED\b|\.\.\. ok$/;
const HEADING = /^[_=⎯]{3}/;
const HEADING_REACH = 60;
const CODE_FRAME = /^\s*(>\s*)?(\d+\s*)*[|│]/;
const FOREIGN_FRAME =
  /^\s*(at |❯ |File ").*(node_modules|node:|site-packages|\/rustc\/)|^\s*at .*\(<anonymous>\)|^\s*\d+: (<|__rust|(core|std|alloc)::)/;
/** Totals change wording as tests are added: "1 failed" becomes "1 failed | 2 passed". */
const TOTAL = /\b\d+ (passed|failed|errors?|problems?|warnings?|tests?)\b|^\W*(fail|tests:) \d+/i;

/** The output's lines as a terminal would leave them, with paths relative to `root`. */
export function linesOf(output: string, root: string): string[] {
  return stripVTControlCharacters(output)
    .replace(mentionsOf(root), (_, slash) => (slash ? '' : '.'))
    .split(/\r*\n/)
    .map((line) => line.slice(line.lastIndexOf('\r') + 1))
    .map((line) => (line.length > LINE_CHARS ? `${line.slice(0, LINE_CHARS)}…` : line))
    .map((line) => line.replace(/([━─⎯=_-])\1{3,}/g, '$1$1$1').trimEnd())
    .filter((line) => !/^[\s━─⎯=_|│-]*$/.test(line));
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

/** A line without what differs between two reports of one problem: positions, times, addresses, temporary names. */
export function fingerprint(line: string): string {
  return line
    .replace(/\b0x[\da-f]+|\b[\da-f]{8,}\b|[\\/](tmp|temp)[\\/]\S+/gi, '#')
    .replace(/[([]?\b\d[\d.]* ?(ms|[µμn]s|s|m|seconds?)\b[)\]]?/g, '')
    .replace(/(?<![a-z\d])\d+/gi, '#')
    .replace(/\s+/g, ' ')
    .trim();
}

/**
 * What `now` reports and `before` did not, each problem with the lines that explain it. Both runs failed. Empty
 * means that nothing is new.
 */
export function introduced(now: string[], before: string[]): string[] {
  const telling = now.some(isProblem) ? isProblem : (line: string): boolean => !GOOD.test(line) && !TOTAL.test(line);
  const surplus = new Map<string, number>();
  const count = (lines: string[], by: number): void => {
    for (const key of lines.filter(telling).map(fingerprint)) surplus.set(key, (surplus.get(key) ?? 0) + by);
  };
  count(now, 1);
  count(before, -1);
  let fresh = false;
  return now.filter((line, index) => {
    // A heading belongs with the problem below it, and any other line with the problem above.
    const own = HEADING.test(line) ? now.slice(index, index + HEADING_REACH).find(telling) : line;
    if (own !== undefined && telling(own)) fresh = (surplus.get(fingerprint(own)) ?? 0) > 0;
    return fresh;
  });
}

/** At most `limit` lines. The first problem and the closing totals are the last to go. */
export function cut(lines: string[], limit: number): string {
  const useful = lines.filter((line) => !GOOD.test(line) && !FOREIGN_FRAME.test(line));
  if (useful.length <= limit) return useful.join('\n');
  const first = useful.findIndex(isProblem);
  const rest = useful.slice(first < 0 ? -limit : Math.min(first, useful.length - limit));
  if (rest.length <= limit || limit < 4) return rest.slice(0, limit).join('\n');
  const tail = Math.floor(limit / 4);
  const head = limit - tail - 1;
  return [...rest.slice(0, head), `… ${rest.length - head - tail} more lines`, ...rest.slice(-tail)].join('\n');
}
