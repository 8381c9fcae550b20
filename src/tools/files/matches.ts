/** The lines that match a pattern, in files of any encoding and in the cells of notebooks. */
import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { catchProblem, Problem } from '../../protocol/problem.ts';
import { ripgrep, type Scope, withoutDot } from '../../workspace/listing.ts';
import { decodeText, linesOf, readText } from '../../workspace/text.ts';
import { isNotebookName, notebookIn, placesOfLines, textOfCells } from './notebook.ts';
import { isSearched, type Survey } from './skipped.ts';

/** `column` is where the first match in `text` starts. */
export type Match = { path: string; line: number; text: string; column: number; cell?: number };
/** `flags` are ripgrep's, for how the pattern is read. */
export type Query = { pattern: string; flags: string[] };

type Data = { text: string } | { bytes: string };
type Found = { path: Data; lines: Data; line_number: number; submatches: { start: number }[] };
/** A file whose bytes are not what the model is shown. */
type Decoded = { path: string; text: string; notebook: boolean };

const MOST_DECODED_CHARS = 64 * 2 ** 20;
/** Windows allows a command line 32,767. */
const NAMES_CHARS = 24_000;

const bytesIn = (data: Data): Buffer => ('text' in data ? Buffer.from(data.text) : Buffer.from(data.bytes, 'base64'));
const argumentsOf = ({ pattern, flags }: Query): string[] => ['--crlf', ...flags, `--regexp=${pattern}`];

/** Each file's matches come together and in order. The files come in any order. */
export async function* matchesIn(found: Survey, query: Query): AsyncGenerator<Match> {
  const { root } = found.place;
  const decoded = await decodedFiles(found, query);
  const plain = new Set(found.files.filter((file) => isSearched(found, file)));
  for (const { path } of decoded) plain.delete(path);
  for (const scope of scopesOf(found)) {
    for await (const match of ripgrepMatches(root, scope, query)) if (plain.has(match.path)) yield match;
  }
  if (decoded.length === 0) return;

  // They are searched as one text, so that any number of them costs one process.
  let next = 1;
  const starts = decoded.map(({ path, text, notebook }) => {
    const first = next;
    next += linesOf(text).length;
    return { path, first, places: notebook ? placesOfLines(text) : [] };
  });
  const only = { text: decoded.map(({ text }) => text).join('') };
  for await (const match of ripgrepMatches(root, { ...found.scope, only }, query)) {
    const file = starts.findLast(({ first }) => first <= match.line);
    const at = match.line - (file?.first ?? 0);
    if (file) yield { ...match, path: file.path, line: at + 1, cell: file.places[at]?.cell };
  }
}

/** The files with a match, binary ones too. */
export async function matchingFiles(root: string, scope: Scope, query: Query): Promise<string[]> {
  const args = ['--files-with-matches', '--null', '--binary', ...argumentsOf(query)];
  return (await Array.fromAsync(ripgrep(root, scope, args, '\0'))).map(withoutDot);
}

/** The walk, and then the files that it misses, by name. */
function scopesOf({ scope, missed }: Survey): Scope[] {
  let chars = 0;
  const batches = Map.groupBy(missed, (path) => {
    chars += path.length + 5;
    return Math.floor(chars / NAMES_CHARS);
  });
  return [scope, ...batches.values().map((only) => ({ ...scope, only }))];
}

async function* ripgrepMatches(root: string, scope: Scope, query: Query): AsyncGenerator<Match> {
  for await (const record of ripgrep(root, scope, ['--json', ...argumentsOf(query)], '\n')) {
    if (!record.startsWith('{"type":"match"')) continue;
    const { path, lines, line_number: line, submatches }: Found = JSON.parse(record).data;
    const bytes = bytesIn(lines);
    const start = submatches[0]?.start ?? 0;
    const utf8 = isUtf8(bytes) && !bytes.includes(0);
    yield {
      path: withoutDot(bytesIn(path).toString()),
      line,
      text: (utf8 ? bytes.toString().replaceAll('\r\n', '\n') : decodeText(bytes)?.text)?.trimEnd() ?? '(binary)',
      column: utf8 ? bytes.subarray(0, start).toString().length : start,
    };
  }
}

/** Each text ends in a line break. A file that is too large or cannot be read is left to the search of its bytes. */
async function decodedFiles(found: Survey, { pattern }: Query): Promise<Decoded[]> {
  const { root } = found.place;
  const legacy = new Set<string>();
  // ASCII is the same bytes in every legacy encoding. Such a file has a line that is not UTF-8: a dot matches no such byte.
  for (const scope of /\P{ASCII}/u.test(pattern) ? scopesOf(found) : []) {
    const args = ['--files-with-matches', '--null', '--invert-match', '--regexp=^.*$'];
    for await (const record of ripgrep(root, scope, args, '\0')) legacy.add(withoutDot(record));
  }
  const decoded: Decoded[] = [];
  let chars = 0;
  for (const path of found.files.filter((file) => legacy.has(file) || isNotebookName(file))) {
    const stored = isSearched(found, path) && catchProblem(() => readText(join(root, path)));
    if (!stored || stored instanceof Problem) continue;
    const notebook = notebookIn(path, stored);
    const text = notebook ? textOfCells(notebook) : stored;
    if (chars + text.length > MOST_DECODED_CHARS) continue;
    decoded.push({ path, text: text.endsWith('\n') ? text : `${text}\n`, notebook: notebook !== undefined });
    chars += text.length;
  }
  return decoded;
}
