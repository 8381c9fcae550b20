import { basename } from 'node:path';
import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK, type ToolResult } from '../../protocol/tools.ts';
import { allFiles, nearestTop } from '../../workspace/listing.ts';
import { entryAt, type ResolvedPath, resolveInside } from '../../workspace/paths.ts';
import { decodeText, linesOf, readBytes } from '../../workspace/text.ts';
import { hashOf } from '../../workspace/versions.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { defineTool } from '../server.ts';

/** Room for the note that says how to read on. */
const NOTE_CHARS = 120;

export const readFile = defineTool({
  name: 'read_file',
  description: 'Read a text file. offset (from 1) and limit count lines.',
  traits: {
    kind: 'read',
    verbs: ['Read', 'Read'],
    subject: ['path'],
    paths: ['path'],
    aliases: ['read', 'view_file', 'open_file'],
    showsText: true,
    hooks: { claude: { name: 'Read', renamed: { path: 'file_path' } } },
  },
  args: z.object({ path: z.string(), offset: z.int().min(0).optional(), limit: z.int().min(0).optional() }),
  prepare({ path, offset, limit }, { outputChars }, ws: Workspace) {
    const place = resolveInside(ws.root, path);
    return {
      intent: { kind: 'read', paths: [place.relative] },
      async apply() {
        if (entryAt(place.absolute)?.isDirectory()) throw new Problem(`${place.relative} is a folder. Use list_files.`);
        const bytes = readBytes(place.absolute, place.relative);
        if (!bytes) throw await noSuchFile(ws, place);
        const file = decodeText(bytes);
        if (!file) throw new Problem(`${place.relative} is a binary file of ${bytes.length} bytes, not text.`);
        const part = page(file.text, offset || 1, limit || Infinity, outputChars);
        return { ...part, seen: { [place.relative]: hashOf(bytes) } };
      },
    };
  },
});

export async function noSuchFile(ws: Workspace, { relative }: ResolvedPath): Promise<Problem> {
  const stem = (path: string): string =>
    basename(path)
      .toLowerCase()
      .replace(/(?<=.)\.\w+$/, '');
  const alike = (await allFiles(ws.root, {})).filter((path) => stem(path) === stem(relative));
  const hint =
    alike.length > 0 ? ` Did you mean ${nearestTop(alike, 3).join(' or ')}?` : ' To create it, use write_file.';
  return new Problem(`There is no file ${relative}.${hint}`);
}

function page(text: string, first: number, limit: number, chars: number): ToolResult {
  if (text === '') return { text: '(empty file)' };
  const lines = linesOf(text);
  if (first > lines.length) throw new Problem(`The file has only ${lines.length} lines.`);
  const wanted = lines.slice(first - 1, first - 1 + limit);
  const fits = wanted.reduce((sum, line) => sum + line.length, 0) <= chars && first + limit > lines.length;
  if (fits) return { text: wanted.join('') };

  const room = Math.max(chars - NOTE_CHARS, 1);
  let shown = '';
  let next = first;
  for (const line of wanted) {
    if (shown.length + line.length > room) break;
    shown += line;
    next++;
  }
  if (next > first) {
    const text = `${shown}${CUT_MARK} after line ${next - 1} of ${lines.length}; read on with offset=${next}]`;
    return { text, cut: true };
  }
  const rest = first < lines.length ? `; the next line is offset=${first + 1}` : '';
  const note = `${CUT_MARK} inside the long line ${first}; use search to see more of it${rest}]`;
  return { text: `${wanted[0]?.slice(0, room).toWellFormed()}\n${note}`, cut: true };
}
