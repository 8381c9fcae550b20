/** The lines that match a pattern, in files of any encoding. */

import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { catchProblem, Problem } from '../../protocol/problem.ts';
import { ripgrep, type Scope, withoutDot } from '../../workspace/listing.ts';
import { decodeText, linesOf, readText } from '../../workspace/text.ts';

/** `column` is where the first match in `text` starts. */
export type Match = { path: string; line: number; text: string; column: number };
export type Query = { pattern: string; literal: boolean; wanted(path: string): boolean };

type Data = { text: string } | { bytes: string };
type Found = { path: Data; lines: Data; line_number: number; submatches: { start: number }[] };

const MOST_LEGACY_CHARS = 32 * 2 ** 20;
const bytesIn = (data: Data): Buffer => ('text' in data ? Buffer.from(data.text) : Buffer.from(data.bytes, 'base64'));

export async function* matchesIn(root: string, where: Scope, query: Query): AsyncGenerator<Match> {
  // ASCII is the same bytes in every legacy encoding, so only other patterns need such files decoded.
  const legacy = /\P{ASCII}/u.test(query.pattern) ? await legacyFiles(root, where, query) : new Map<string, string>();
  for await (const match of find(root, where, query)) {
    if (query.wanted(match.path) && !legacy.has(match.path)) yield match;
  }
  if (legacy.size === 0) return;

  // They are searched as one text, so that any number of them costs one process.
  let next = 1;
  const starts = [...legacy].map(([path, text]) => {
    const first = next;
    next += linesOf(text).length;
    return { path, first };
  });
  for await (const match of find(root, { ...where, input: [...legacy.values()].join('') }, query)) {
    const file = starts.findLast(({ first }) => first <= match.line);
    if (file) yield { ...match, path: file.path, line: match.line - file.first + 1 };
  }
}

async function* find(root: string, where: Scope, { pattern, literal }: Query): AsyncGenerator<Match> {
  const args = ['--json', '--smart-case', '--crlf', '--sort=path', literal ? '--fixed-strings' : '--engine=auto'];
  for await (const record of ripgrep(root, where, [...args, `--regexp=${pattern}`], '\n')) {
    if (!record.startsWith('{"type":"match"')) continue;
    const { path, lines, line_number: line, submatches }: Found = JSON.parse(record).data;
    const bytes = bytesIn(lines);
    const start = submatches[0]?.start ?? 0;
    yield {
      path: withoutDot(bytesIn(path).toString()),
      line,
      text: decodeText(bytes)?.text.trimEnd() ?? '(binary)',
      column: isUtf8(bytes) ? bytes.subarray(0, start).toString().length : start,
    };
  }
}

/** The text, ending in a line break, of each file that has a line which is not UTF-8: a dot matches no such byte. */
async function legacyFiles(root: string, where: Scope, { wanted }: Query): Promise<Map<string, string>> {
  const args = ['--files-with-matches', '--null', '--sort=path', '--invert-match', '--regexp=^.*$'];
  const texts = new Map<string, string>();
  let chars = 0;
  for await (const record of ripgrep(root, where, args, '\0')) {
    const path = withoutDot(record);
    // A file that is too large or cannot be read is left to the search of its bytes.
    const text = wanted(path) && catchProblem(() => readText(join(root, path)));
    if (!text || text instanceof Problem || chars + text.length > MOST_LEGACY_CHARS) continue;
    texts.set(path, text.endsWith('\n') ? text : `${text}\n`);
    chars += text.length;
  }
  return texts;
}
