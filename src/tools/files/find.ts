import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { z } from 'zod';
import { guardOf } from '../../protocol/files.ts';
import { catchProblem, Problem } from '../../protocol/problem.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import {
  allFiles,
  BadPattern,
  globFilter,
  nearestTop,
  ripgrep,
  type Scope,
  withoutDot,
} from '../../workspace/listing.ts';
import { resolveInside } from '../../workspace/paths.ts';
import { decodeText, linesOf, readText } from '../../workspace/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { defineTool } from '../server.ts';

const scope = { path: z.string().optional(), glob: z.string().optional() };
const MOST_FILES = 300;
const MOST_MATCHES = 100;
const LINE_CHARS = 240;
const NOTE_CHARS = 250;

export const listFiles = defineTool({
  name: 'list_files',
  description: 'List files, in subfolders too.',
  traits: {
    kind: 'read',
    verbs: ['List', 'Listed'],
    subject: ['path'],
    paths: ['path'],
    aliases: ['ls', 'list_dir', 'list_directory'],
    hooks: { claude: { name: 'Glob', renamed: { glob: 'pattern' }, defaults: { glob: '**/*' } } },
  },
  args: z.object(scope),
  prepare: ({ path = '.', glob }, { outputChars }, ws: Workspace) => ({
    intent: { kind: 'read', paths: [resolveInside(ws.root, path).relative] },
    async apply({ signal }) {
      const files = await allFiles(ws.root, { path, glob, signal });
      let shown = nearestTop(files, MOST_FILES);
      while (shown.length > 1 && shown.join('\n').length > outputChars - NOTE_CHARS) {
        shown = nearestTop(shown, Math.floor(shown.length * 0.9));
      }
      if (shown.length < files.length) shown.push(`${CUT_MARK} ${whereTheRestIs(files, shown)}; give a path or glob]`);
      return { text: shown.join('\n') || 'No files.' };
    },
  }),
});

function whereTheRestIs(files: string[], shown: string[]): string {
  const listed = new Set(shown);
  const rest = files.filter((file) => !listed.has(file));
  const folders = [...Map.groupBy(rest, (file) => file.split('/').slice(0, -1).slice(0, 2).join('/') || '.')]
    .sort(([a, inA], [b, inB]) => inB.length - inA.length || a.localeCompare(b))
    .map(([folder, inside]) => `${folder.slice(0, 30)} ${inside.length}`);
  return `${rest.length} more files (${folders.slice(0, 5).join(', ')})`;
}

export const search = defineTool({
  name: 'search',
  description: 'Find the lines in files that match a regex.',
  traits: {
    kind: 'read',
    verbs: ['Search for', 'Searched for'],
    subject: ['pattern'],
    paths: ['path'],
    aliases: ['grep', 'search_files'],
    verbatim: ['pattern'],
    showsText: true,
    hooks: { claude: { name: 'Grep' } },
  },
  args: z.object({ pattern: z.string().min(1).max(2_000), ...scope }),
  prepare({ pattern, path = '.', glob }, { outputChars }, ws: Workspace) {
    const { relative } = resolveInside(ws.root, path);
    if (pattern.includes('\0')) throw new Problem('A pattern cannot hold a NUL character.');
    return {
      intent: { kind: 'read', paths: [relative] },
      async apply({ signal }) {
        const where = { path: relative, glob, signal };
        const fits = await globFilter(ws.root, where);
        // A secret file is searched only when it is named, since only then was the user asked.
        const wanted = (file: string): boolean => (guardOf(file) !== 'secret' || file === relative) && fits(file);
        const find = (literal: boolean): Promise<string> =>
          matchingLines(matchesIn(ws.root, where, { pattern, literal, wanted }), outputChars);
        const text = await find(false).catch((error: unknown) => {
          // Models often search for plain code, such as `total(`.
          if (error instanceof BadPattern) return find(true);
          throw error;
        });
        return { text: text || 'No matches.' };
      },
    };
  },
});

/** Grouped by file, so that each path is paid for once. */
async function matchingLines(matches: AsyncIterable<Match>, chars: number): Promise<string> {
  let text = '';
  let count = 0;
  let previous = '';
  for await (const match of matches) {
    const entry = `${match.path === previous ? '' : `${match.path}\n`}${match.line}: ${excerpt(match)}\n`;
    if (++count > MOST_MATCHES || text.length + entry.length > chars - NOTE_CHARS / 2) {
      return `${text}${CUT_MARK} more matches; narrow the pattern, path or glob]`;
    }
    text += entry;
    previous = match.path;
  }
  return text.trimEnd();
}

function excerpt({ text, column }: Match): string {
  if (text.length <= LINE_CHARS) return text;
  const start = Math.max(0, column - LINE_CHARS / 3);
  return `${start > 0 ? '…' : ''}${text.slice(start, start + LINE_CHARS).toWellFormed()}…`;
}

/** `column` is where the first match in `text` starts. */
type Match = { path: string; line: number; text: string; column: number };
type Query = { pattern: string; literal: boolean; wanted(path: string): boolean };

type Data = { text: string } | { bytes: string };
type Found = { path: Data; lines: Data; line_number: number; submatches: { start: number }[] };

const MOST_LEGACY_CHARS = 32 * 2 ** 20;
const bytesIn = (data: Data): Buffer => ('text' in data ? Buffer.from(data.text) : Buffer.from(data.bytes, 'base64'));

/** The lines that match a pattern, in files of any encoding. */
async function* matchesIn(root: string, where: Scope, query: Query): AsyncGenerator<Match> {
  // ASCII is the same bytes in every legacy encoding, so only other patterns need such files decoded.
  const legacy = /\P{ASCII}/u.test(query.pattern) ? await legacyFiles(root, where, query) : new Map<string, string>();
  for await (const match of ripgrepMatches(root, where, query)) {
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
  for await (const match of ripgrepMatches(root, { ...where, input: [...legacy.values()].join('') }, query)) {
    const file = starts.findLast(({ first }) => first <= match.line);
    if (file) yield { ...match, path: file.path, line: match.line - file.first + 1 };
  }
}

async function* ripgrepMatches(root: string, where: Scope, { pattern, literal }: Query): AsyncGenerator<Match> {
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
