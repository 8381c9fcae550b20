import { z } from 'zod';
import { headOf } from '../../protocol/bytes.ts';
import { checkImageBytes } from '../../protocol/images.ts';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK, type ToolResult } from '../../protocol/tools.ts';
import { imageHeader } from '../../system/images.ts';
import { entryAt } from '../../workspace/paths.ts';
import { decodeText, linesOf, readBytes } from '../../workspace/text.ts';
import { hashOf } from '../../workspace/versions.ts';
import { type Applied, defineTool } from '../server.ts';
import { noSuchFile } from './look-alikes.ts';
import { shownText } from './notebook.ts';
import { outlineResult, symbolResult } from './outline.ts';
import { type FileSite, resolveReadable } from './site.ts';

/** Room for the note that says how to read on. */
const NOTE_BYTES = 180;
/** A generous guess at a line, for the room that a part of a file needs. */
const LINE_BYTES = 100;

const Args = z.object({
  path: z.string(),
  symbol: z.string().optional(),
  offset: z.int().optional(),
  limit: z.int().min(0).optional(),
  column: z.int().min(0).optional(),
  end_line: z.int().min(-1).optional(),
  view_range: z.tuple([z.int().min(0), z.int().min(-1)]).optional(),
});

/** A negative `first` counts from the end of the file. */
type Range = { first: number; count: number; column: number };

export const readFile = defineTool({
  name: 'read_file',
  description: 'Read a file, one symbol, or limit lines from line offset.',
  traits: {
    intent: 'read',
    verbs: ['Read', 'Read'],
    subject: ['path', 'symbol'],
    paths: ['path'],
    aliases: ['read', 'view', 'view_file', 'open_file', 'read_text_file'],
    showsText: true,
    hooks: { claude: { name: 'Read', renamed: { path: 'file_path' } } },
  },
  args: Args,
  unlisted: ['end_line', 'view_range'],
  prepare(args, { outputBytes }, site: FileSite) {
    const { root, absolute, relative, name } = resolveReadable(site, args.path);
    const range = rangeOf(args);
    return {
      intent: { kind: 'read', paths: [name] },
      size: Math.min(entryAt(absolute)?.size ?? 0, range.count * LINE_BYTES) + NOTE_BYTES,
      async apply() {
        if (entryAt(absolute)?.isDirectory()) throw new Problem(`${name} is a folder. Use list_files.`);
        const bytes = readBytes(absolute, name);
        if (!bytes)
          throw root === site.root ? await noSuchFile(root, relative) : new Problem(`There is no file ${name}.`);
        const file = decodeText(bytes);
        if (!file) return asImage(name, bytes);
        const part = await partOf(name, shownText(relative, file.text), args, outputBytes);
        return { ...part, seen: root === site.root ? { [relative]: hashOf(bytes) } : {} };
      },
    };
  },
});

async function asImage(name: string, bytes: Buffer): Promise<Applied> {
  const header = await imageHeader(bytes);
  if (!header) throw new Problem(`${name} is a binary file of ${bytes.length} bytes, not text.`);
  checkImageBytes(name, bytes.length);
  const picture = { data: bytes.toString('base64'), mimeType: `image/${header.type?.replace('jpg', 'jpeg')}` };
  return { text: `${name} is an image of ${header.width} by ${header.height} pixels.`, picture };
}

async function partOf(path: string, text: string, args: z.infer<typeof Args>, bytes: number): Promise<ToolResult> {
  const range = rangeOf(args);
  if (args.symbol) {
    const lines = (first: number, last: number): ToolResult =>
      page(text, { first, count: last - first + 1, column: 1 }, bytes, false);
    // The way to read on from a cut is an offset, and a model may well repeat the symbol beside it.
    if (range.first === 1) return symbolResult({ path, text, symbol: args.symbol }, bytes, lines);
  }
  const part = page(text, range, bytes);
  const isWhole = (args.offset ?? args.view_range) === undefined && range.count === Infinity && range.column === 1;
  if (!part.cut || !isWhole) return part;
  const outline = await outlineResult(path, text, bytes);
  if ('text' in outline) return outline;
  return outline.why ? { ...part, text: `${part.text.slice(0, -1)}. It has no outline: ${outline.why}]` } : part;
}

function rangeOf({ offset, limit, column, end_line, view_range }: z.infer<typeof Args>): Range {
  if (view_range && (offset ?? end_line) !== undefined) throw new Problem('Give view_range or offset, not both.');
  const [first, last = -1] = view_range ? [view_range[0] || 1, view_range[1]] : [offset || 1, end_line];
  if (last >= 0 && (first < 0 || last < first))
    throw new Problem(`Lines ${first} to ${last} are no range. Give offset, and limit for the number of lines.`);
  return { first, count: Math.min(limit || Infinity, last < 0 ? Infinity : last - first + 1), column: column || 1 };
}

/** A part starts with the lines that it holds. With `readsOn`, one that stops short of the file's end says how to go on. */
function page(text: string, range: Range, bytes: number, readsOn: boolean = true): ToolResult {
  if (text === '') return { text: '(empty file)' };
  const lines = linesOf(text);
  const first = range.first < 0 ? Math.max(1, lines.length + range.first + 1) : range.first;
  const [whole, ...others] = lines.slice(first - 1, first - 1 + range.count);
  if (whole === undefined) throw new Problem(`The file has only ${lines.length} lines.`);
  if (range.column > whole.length) throw new Problem(`Line ${first} has only ${whole.length} characters.`);
  const opening = whole.slice(range.column - 1).toWellFormed();
  const wanted = [opening, ...others].join('');
  const last = first + others.length;
  const heading = (end: number): string => `[lines ${first}-${end} of ${lines.length}]\n`;
  if (readsOn && wanted === text && headOf(wanted, bytes) === wanted) return { text };

  const part = headOf(wanted, Math.max(bytes - NOTE_BYTES, 4));
  if (part === wanted && (last === lines.length || !readsOn)) return { text: heading(last) + wanted };
  if (part.length < opening.length) {
    const next = `offset=${first} column=${range.column + part.length}`;
    const where = `inside the long line ${first} of ${lines.length}, which has ${whole.length} characters`;
    return { text: `${part}\n${CUT_MARK} ${where}; read on with ${next}]`, cut: true };
  }
  const shown = part.slice(0, part.lastIndexOf('\n') + 1);
  const next = first + linesOf(shown).length;
  return {
    text: `${first > 1 ? heading(next - 1) : ''}${shown}${CUT_MARK} after line ${next - 1} of ${lines.length}; read on with offset=${next}]`,
    cut: true,
  };
}
