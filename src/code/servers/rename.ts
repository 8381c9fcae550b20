/** A server's rename, as replacements in the project's files. It changes nothing. */
import { isAbsolute } from 'node:path';
import { ResponseError, type TextEdit, type WorkspaceEdit } from 'vscode-languageserver-protocol';
import { Problem } from '../../protocol/problem.ts';
import type { Splice } from '../../workspace/splice.ts';
import { linesOf } from '../../workspace/text.ts';
import { columnsOf } from '../names.ts';
import { sourceText } from '../sources.ts';
import type { Client } from './client.ts';
import { positionOf, type Spot, withMentions } from './navigate.ts';
import type { LanguageServer } from './server.ts';

/** `text` is the file as the server had it. */
export type Renamed = { path: string; text: string; splices: Splice[] };

export function renameAt(
  server: LanguageServer,
  client: Client,
  spot: Spot,
  name: string,
  to: string,
): Promise<Renamed[]> {
  const { title } = server.launch;
  if (!client.can('rename')) throw new Problem(`${title} cannot rename.`);
  return withMentions(server, client, { name, path: spot.path }, async (texts) => {
    const answer = await client
      .request<WorkspaceEdit | null>('textDocument/rename', { ...positionOf(client, spot), newName: to })
      .catch((error) => {
        throw error instanceof ResponseError ? new Problem(`${title} refuses: ${error.message.slice(0, 500)}`) : error;
      });
    const edits = new Map<string, TextEdit[]>();
    const listed = answer?.documentChanges?.map((change) => {
      if ('kind' in change) throw new Problem('That rename would move or make files. Use move_file and edit_file.');
      return [change.textDocument.uri, change.edits as TextEdit[]] as const;
    });
    for (const [uri, some] of listed ?? Object.entries(answer?.changes ?? {})) {
      const path = client.pathOf(uri);
      if (!path || isAbsolute(path))
        throw new Problem(`${name} is also part of ${path ?? uri}, which is outside the project.`);
      if (some.length > 0) edits.set(path, [...(edits.get(path) ?? []), ...some]);
    }
    if (edits.size === 0)
      throw new Problem(`${title} cannot rename ${name} at ${spot.path}:${spot.line}. It may belong to a library.`);
    return [...edits.keys()].sort().map((path) => {
      const text = texts.get(path) ?? sourceText(server.root, path) ?? '';
      const splices = splicesIn(text, edits.get(path) ?? [], name);
      if (!splices) throw new Problem(`${title}'s edits do not fit ${path} as it is now. Try again, or use edit_file.`);
      return { path, text, splices };
    });
  });
}

/** Undefined unless each edit lies on the name, since a server may count lines or columns otherwise, or have an old text. */
export function splicesIn(text: string, edits: TextEdit[], name: string): Splice[] | undefined {
  const lines = linesOf(text);
  const starts = [0];
  for (const line of lines) starts.push((starts.at(-1) ?? 0) + line.length);
  const splices = new Map<string, Splice>();
  for (const {
    range: { start, end },
    newText,
  } of edits) {
    const isOnName = (column: number): boolean => column <= start.character && end.character <= column + name.length;
    if (start.line !== end.line || !columnsOf(name, lines[start.line] ?? '').some(isOnName)) return undefined;
    const at = starts[start.line] ?? 0;
    // A file that belongs to two projects gets each edit twice.
    splices.set(`${at + start.character} ${at + end.character} ${newText}`, {
      start: at + start.character,
      end: at + end.character,
      text: newText,
    });
  }
  const ordered = [...splices.values()].sort((a, b) => a.start - b.start || a.end - b.end);
  return ordered.every(({ start }, at) => start >= (ordered[at - 1]?.end ?? 0)) ? ordered : undefined;
}
