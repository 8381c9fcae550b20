import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import type { CallContext } from '../../protocol/tools.ts';
import { guardsIn } from '../../system/guarded.ts';
import { closestLines, type Edit, findSplices, lineAt, MOST_MATCHES } from '../../workspace/match.ts';
import { entryAt, type ResolvedPath, resolveInside } from '../../workspace/paths.ts';
import { type Splice, spliceBytes, spliced } from '../../workspace/splice.ts';
import { type TextFile, withBytes } from '../../workspace/text.ts';
import { hashOf } from '../../workspace/versions.ts';
import { defineTool, Held } from '../server.ts';
import { noSuchFile, spelledOut, twinsOf } from './look-alikes.ts';
import { type EditSite, maskedFile } from './masked.ts';
import {
  isNotebookName,
  matchesInCells,
  notebookIn,
  readCells,
  shownText,
  startsWithCell,
  textOfCells,
} from './notebook.ts';
import { cellSplice, newNotebook, noteOnEdit } from './notebook-json.ts';
import { openText, saving } from './saving.ts';

const SHOWN_CHARS = 2_000;
const MOST_EDITS = 100;

/** Half of a surrogate pair would be written as U+FFFD, or would match half of a character. */
const Text = z
  .string()
  .refine((text) => text.isWellFormed(), 'It holds half of a \\u pair. Write the whole character.');

const toLf = (text: string): string => text.replaceAll('\r\n', '\n');

const OneEdit = z.strictObject({ old_string: Text, new_string: Text, replace_all: z.boolean().optional() });
type OneEdit = z.infer<typeof OneEdit>;
const EditArgs = z.object({
  path: z.string(),
  ...OneEdit.partial().shape,
  edits: z.array(OneEdit).max(MOST_EDITS).optional(),
});

export const editFile = defineTool({
  name: 'edit_file',
  description: 'Replace a unique old_string, or make several edits.',
  traits: {
    intent: 'change',
    verbs: ['Edit', 'Edited'],
    subject: ['path'],
    paths: ['path'],
    verbatim: ['old_string', 'new_string'],
    needs: 'look',
    batch: 'edits',
    hooks: {
      claude: { name: 'Edit', renamed: { path: 'file_path' } },
      codex: { patch: ['*** Update File: {path}', '@@', '-{old_string}', '+{new_string}'] },
    },
  },
  args: EditArgs,
  unlisted: ['edits.replace_all'],
  async prepare(args, context, ws: EditSite) {
    const edits = editsIn(args);
    const place = resolveInside(ws.root, args.path);
    const file = openText(place);
    if (!file) throw edits[0]?.old_string === '' ? new Problem(EMPTY_QUOTE) : await noSuchFile(ws.root, place.relative);
    let [now, matches] = [file, 0];
    const notes = new Set<string | false | undefined>();
    for (const [at, edit] of edits.entries()) {
      try {
        const made = applyEdit(ws, context, place, now, edit);
        [now, matches] = [withBytes(now, made.bytes), matches + made.matches];
        notes.add(made.note);
      } catch (error) {
        if (edits.length === 1 || !(error instanceof Problem) || error instanceof Held) throw error;
        const after = at > 0 ? ', after those before it' : '';
        throw new Problem(
          `No edit was made, because edit ${at + 1} of ${edits.length} fails${after}: ${error.message}`,
        );
      }
    }
    const done =
      edits.length > 1 ? `Made ${edits.length} edits.` : matches > 1 ? `Replaced ${matches} matches.` : 'Edited.';
    // An edit keeps what others wrote meanwhile, but the model has still not seen that.
    const stale = isStale(context, place.relative, hashOf(file.bytes));
    const text = [done, stale && 'The file has other changes since you read it.', ...notes].filter(Boolean).join(' ');
    return saving(ws, context, place, file, now.bytes, { text, known: !stale });
  },
});

const EMPTY_QUOTE = 'old_string is empty. Quote the text to replace, or use write_file for a whole file.';

function editsIn({ old_string, new_string, replace_all, edits = [] }: z.infer<typeof EditArgs>): OneEdit[] {
  if (edits.length > 0 && (old_string || new_string))
    throw new Problem('Give edits, or old_string and new_string, but not both.');
  if (edits.length > 0) return edits.map((edit) => ({ replace_all, ...edit }));
  if (old_string !== undefined && new_string !== undefined) return [{ old_string, new_string, replace_all }];
  const missing = old_string === undefined ? 'old_string' : 'new_string';
  throw new Problem(
    `edit_file was not run: \`${missing}\` is missing. Call it again with path, old_string and new_string.`,
  );
}

function applyEdit(
  ws: EditSite,
  context: CallContext,
  place: ResolvedPath,
  file: TextFile,
  args: OneEdit,
): { bytes: Buffer; matches: number; note?: string | false } {
  const notebook = notebookIn(place.relative, file.text);
  const shown = notebook ? textOfCells(notebook) : file.text;
  if (args.old_string === '' && shown !== '') throw new Problem(EMPTY_QUOTE);
  const masked = maskedFile(ws, place.relative, shown);
  const old = masked.restore(toLf(args.old_string));
  const replacement = masked.restoreNew(toLf(args.new_string), old, context.confirmed);
  const edit = { old, replacement, all: args.replace_all === true };
  // What only a notebook's JSON holds, such as its kernel's name, is edited there.
  const inJson = notebook && edit.old && findSplices(shown, edit).length === 0 && file.text.includes(edit.old);
  const [before, cells] = inJson ? [file.text] : [shown, notebook];
  const found = edit.old === '' ? [{ start: 0, end: 0, text: edit.replacement }] : findSplices(before, edit);
  const matches = inJson || found.length > MOST_MATCHES ? found : found.filter(masked.isInSight);
  const splices = unambiguous(
    ws.root,
    place,
    before,
    edit,
    cells ? matchesInCells(before, matches, edit.all) : matches,
  );
  if (context.changed.includes(place.relative) && splices.every(({ start }) => isInserted(before, start, edit))) {
    throw new Problem('No change: this is already applied. To add it once more, put the first copy in old_string.');
  }
  const edited = cells && readCells(spliced(before, splices));
  const changed = edited ? [cellSplice(file.text, cells, edited, true)] : splices;
  return { bytes: spliceBytes(file, changed), matches: splices.length, note: edited && noteOnEdit(cells, edited) };
}

export const writeFile = defineTool({
  name: 'write_file',
  description: 'Create or overwrite a file.',
  traits: {
    intent: 'change',
    verbs: ['Write', 'Wrote'],
    subject: ['path'],
    paths: ['path'],
    verbatim: ['content'],
    hooks: {
      claude: { name: 'Write', renamed: { path: 'file_path' } },
      codex: { patch: ['*** Add File: {path}', '+{content}'] },
    },
  },
  args: z.object({ path: z.string(), content: Text }),
  prepare({ path, content: written }, context, ws: EditSite) {
    if (/[\\/]$/.test(path)) throw new Problem('Give the path of a file. Its folders are made with it.');
    const place = resolveInside(ws.root, path);
    if (entryAt(place.absolute)?.isDirectory())
      throw new Problem(`${place.relative} is a folder. Call again with the file's name in path.`);
    const file = openText(place);
    const shown = file ? shownText(place.relative, file.text) : '';
    const content = maskedFile(ws, place.relative, shown).restoreNew(written, shown, context.confirmed);
    const cells =
      isNotebookName(place.relative) && startsWithCell(toLf(content)) ? readCells(toLf(content)) : undefined;
    if (!file) {
      const [twin] = twinsOf(ws.root, place.relative);
      const text = twin ? `Created. ${spelledOut(twin)} is another file, with a name much like it.` : 'Created.';
      return saving(ws, context, place, file, Buffer.from(cells ? newNotebook(cells) : content), { text, known: true });
    }
    const unmarked = file.bom > 0 ? content.replace(/^\ufeff/, '') : content;
    const text = file.raw.includes('\r') ? toLf(unmarked) : unmarked;
    const notebook = cells && notebookIn(place.relative, file.text);
    const bytes = spliceBytes(file, [
      notebook
        ? cellSplice(file.text, notebook, cells, false)
        : { start: 0, end: file.text.length, text: cells ? newNotebook(cells) : text },
    ]);
    if (!bytes.equals(file.bytes)) refuseStale(context, place.relative, hashOf(file.bytes));
    return saving(ws, context, place, file, bytes, { text: 'Written.', known: true });
  },
});

/** An edit that only adds to its `old_string` matches again once it has landed, and would add a copy at each repeat. */
function isInserted(text: string, start: number, { old, replacement }: Edit): boolean {
  const before = replacement.indexOf(old);
  const adds = before >= 0 && replacement.replace(old, '').trim() !== '';
  return adds && before <= start && text.startsWith(replacement, start - before);
}

function isStale({ seen }: CallContext, path: string, hash: string): boolean {
  return Object.hasOwn(seen, path) && seen[path] !== hash;
}

export function refuseStale(context: CallContext, path: string, hash: string): void {
  if (isStale(context, path, hash)) throw new Problem(`${path} has changed since you read it. Read it again first.`);
}

function unambiguous(root: string, { relative }: ResolvedPath, text: string, edit: Edit, splices: Splice[]): Splice[] {
  if (splices.length > MOST_MATCHES)
    throw new Problem(`old_string matches over ${MOST_MATCHES} places. Use a command.`);
  if (splices.length === 1 || (splices.length > 1 && edit.all)) return splices;
  // This answer is given before any approval, so it must tell nothing of a secret.
  if (guardsIn(root)(relative) === 'secret')
    throw new Problem(`old_string must match exactly once in ${relative}. Read it first.`);
  if (splices.length > 1) {
    const lines = [...new Set(splices.slice(0, 10).map(({ start }) => lineAt(text, start)))].join(', ');
    throw new Problem(
      `old_string matches ${splices.length} places, at lines ${lines}. Add nearby lines to make it unique, or set replace_all.`,
    );
  }
  const applied = edit.replacement.trim().length >= 8 && text.includes(edit.replacement);
  const also = applied ? ', but new_string is: the two are swapped, or the edit is already applied' : '';
  throw new Problem(`old_string is not in ${relative}${also}. ${whatIsThere(text, edit.old, applied)}`);
}

/** A small model guesses at a file that it has not read. Showing a short one saves it the call. */
function whatIsThere(text: string, missed: string, applied: boolean): string {
  const closest = closestLines(text, missed);
  if (!closest && text.length > SHOWN_CHARS) return 'Read the file again.';
  const shown = closest
    ? `The closest text, from line ${closest.line}:\n${closest.text.slice(0, SHOWN_CHARS)}`
    : `The file holds:\n${text.trimEnd()}`;
  // Told to try again at an edit that has landed, it takes the edit back.
  if (applied) return shown;
  return `${shown}\n\nNothing was changed. Call edit_file again, with old_string copied from the text above.`;
}
