import { z } from 'zod';
import { guardOf } from '../../protocol/guarded-files.ts';
import { Problem } from '../../protocol/problem.ts';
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
import { decodeText } from '../../workspace/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { defineTool, type Tool } from '../server.ts';

const scope = { path: z.string().optional(), glob: z.string().optional() };
const MOST_FILES = 300;
const MOST_MATCHES = 100;
const LINE_CHARS = 240;
const NOTE_CHARS = 250;

export function listFiles(ws: Workspace): Tool {
  return defineTool({
    name: 'list_files',
    description: 'List files, in subfolders too.',
    readOnly: true,
    args: z.object(scope),
    prepare: ({ path = '.', glob }, { outputChars }) => ({
      intent: { kind: 'read', paths: [resolveInside(ws.root, path).relative] },
      async apply({ signal }) {
        const files = await allFiles(ws.root, { path, glob, signal });
        let shown = nearestTop(files, MOST_FILES);
        while (shown.length > 1 && shown.join('\n').length > outputChars - NOTE_CHARS) {
          shown = nearestTop(shown, Math.floor(shown.length * 0.9));
        }
        if (shown.length < files.length)
          shown.push(`${CUT_MARK} ${whereTheRestIs(files, shown)}; give a path or glob]`);
        return { text: shown.join('\n') || 'No files.' };
      },
    }),
  });
}

function whereTheRestIs(files: string[], shown: string[]): string {
  const listed = new Set(shown);
  const rest = files.filter((file) => !listed.has(file));
  const folders = [...Map.groupBy(rest, (file) => file.split('/').slice(0, -1).slice(0, 2).join('/') || '.')]
    .sort(([a, inA], [b, inB]) => inB.length - inA.length || a.localeCompare(b))
    .map(([folder, inside]) => `${folder.slice(0, 30)} ${inside.length}`);
  return `${rest.length} more files (${folders.slice(0, 5).join(', ')})`;
}

export function search(ws: Workspace): Tool {
  return defineTool({
    name: 'search',
    description: 'Find the lines in files that match a regex.',
    readOnly: true,
    args: z.object({ pattern: z.string().min(1).max(2_000), ...scope }),
    prepare({ pattern, path = '.', glob }, { outputChars }) {
      const { relative } = resolveInside(ws.root, path);
      if (pattern.includes('\0')) throw new Problem('A pattern cannot hold a NUL character.');
      return {
        intent: { kind: 'read', paths: [relative] },
        async apply({ signal }) {
          const find = (flag: string): Promise<string> =>
            matchingLines(ws.root, { path: relative, glob, signal }, [flag, `--regexp=${pattern}`], outputChars);
          const text = await find('--engine=auto').catch((error: unknown) => {
            // Models often search for plain code, such as `total(`.
            if (error instanceof BadPattern) return find('--fixed-strings');
            throw error;
          });
          return { text: text || 'No matches.' };
        },
      };
    },
  });
}

type Data = { text: string } | { bytes: string };
type Match = { path: Data; lines: Data; line_number: number; submatches: { start: number }[] };
const bytesIn = (data: Data): Buffer => ('text' in data ? Buffer.from(data.text) : Buffer.from(data.bytes, 'base64'));

/** Grouped by file, so that each path is paid for once. */
async function matchingLines(root: string, where: Scope, args: string[], chars: number): Promise<string> {
  const wanted = await globFilter(root, where);
  let text = '';
  let count = 0;
  let previous = '';
  for await (const record of ripgrep(root, where, ['--json', '--smart-case', '--crlf', '--sort=path', ...args], '\n')) {
    if (!record.startsWith('{"type":"match"')) continue;
    const match: Match = JSON.parse(record).data;
    const path = withoutDot(bytesIn(match.path).toString());
    // A secret file is searched only when it is named, since only then was the user asked.
    if ((guardOf(path) === 'secret' && path !== where.path) || !wanted(path)) continue;
    const entry = `${path === previous ? '' : `${path}\n`}${match.line_number}: ${excerpt(match)}\n`;
    if (++count > MOST_MATCHES || text.length + entry.length > chars - NOTE_CHARS / 2) {
      return `${text}${CUT_MARK} more matches; narrow the pattern, path or glob]`;
    }
    text += entry;
    previous = path;
  }
  return text.trimEnd();
}

function excerpt({ lines, submatches }: Match): string {
  const bytes = bytesIn(lines);
  const line = decodeText(bytes)?.text.trimEnd() ?? '(binary)';
  if (line.length <= LINE_CHARS) return line;
  const column = bytes.subarray(0, submatches[0]?.start ?? 0).toString().length;
  const start = Math.max(0, column - LINE_CHARS / 3);
  return `${start > 0 ? '…' : ''}${line.slice(start, start + LINE_CHARS).toWellFormed()}…`;
}
