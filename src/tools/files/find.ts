import { z } from 'zod';
import { guardOf } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import { allFiles, BadPattern, globFilter, nearestTop } from '../../workspace/listing.ts';
import { resolveInside } from '../../workspace/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { defineTool } from '../server.ts';
import { type Match, matchesIn } from './matches.ts';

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
