/** Asks a server where a symbol is defined and used. */
import { isAbsolute, posix } from 'node:path';
import type { Location, LocationLink, TextDocumentPositionParams } from 'vscode-languageserver-protocol';
import { linesOf } from '../../workspace/text.ts';
import type { SymbolName } from '../names.ts';
import { filesNaming } from '../sources.ts';
import type { Client } from './client.ts';
import { textsOf } from './new-errors.ts';
import { type LanguageServer, NoAnswer } from './server.ts';

/** `line` counts from 1, and `column` from 0 in UTF-16 units, as the protocol's does. An `outside` path is absolute. */
export type Spot = { path: string; line: number; column: number; outside?: boolean };

/** For the rest, the server's own index has to do. */
const MOST_OPENED = 200;

export const positionOf = (client: Client, { path, line, column }: Spot): TextDocumentPositionParams => ({
  textDocument: { uri: client.uriOf(path) },
  position: { line: line - 1, character: column },
});

function spotsOf(client: Client, answer: Location | (Location | LocationLink)[] | null): Spot[] {
  return [answer ?? []].flat().flatMap((found) => {
    const [uri, { start }] = 'uri' in found ? [found.uri, found.range] : [found.targetUri, found.targetSelectionRange];
    const path = client.pathOf(uri);
    return path ? { path, line: start.line + 1, column: start.character, outside: isAbsolute(path) } : [];
  });
}

/** A server searches only the files that it has loaded. So all that hold the name are opened, and it is waited for. */
export async function withMentions<Result>(
  server: LanguageServer,
  client: Client,
  { name, path }: { name: string; path: string },
  work: (texts: Map<string, string>) => Promise<Result>,
): Promise<Result> {
  const naming = [...((await filesNaming(server.root, [name])).get(name) ?? [])].filter(server.covers).sort();
  const texts = textsOf(server.root, [...new Set([path, ...naming])].slice(0, MOST_OPENED));
  return client.withTexts(texts, async () => {
    await client.loaded([...texts.keys()]);
    return work(texts);
  });
}

/** Those of all `spots` together, which are definitions or uses of `name`. */
export function referencesOf(server: LanguageServer, client: Client, name: string, spots: Spot[]): Promise<Spot[][]> {
  if (!client.can('references')) throw new NoAnswer(`${server.launch.title} cannot find references.`);
  return withMentions(server, client, { name, path: spots[0]?.path ?? '' }, async () => {
    const answers: Spot[][] = [];
    for (const spot of spots) {
      const params = { ...positionOf(client, spot), context: { includeDeclaration: true } };
      const found = spotsOf(client, await client.request('textDocument/references', params));
      // The symbol itself was asked for too, so a server that knows it names at least that.
      if (found.length === 0) throw new NoAnswer(`${server.launch.title} does not know ${name} in ${spot.path}.`);
      answers.push(found);
    }
    return answers;
  });
}

export function definitionsOf(client: Client, spot: Spot, text: string): Promise<Spot[]> {
  return client.withTexts(new Map([[spot.path, text]]), async () => {
    const answer =
      client.can('definition') &&
      (await client.request<Location[]>('textDocument/definition', positionOf(client, spot)));
    return spotsOf(client, answer || null).filter(({ path, line }) => path !== spot.path || line !== spot.line);
  });
}

/** For a name that the project does not use yet: a file that imports it, which only the server sees. */
export async function definitionsInPackage(
  server: LanguageServer,
  client: Client,
  { owners, name }: SymbolName,
): Promise<Spot[]> {
  const text = server.language.importing?.(owners, name);
  if (!text) return [];
  const lines = linesOf(text);
  const path = posix.join(server.folder, `junior_probe${Object.keys(server.language.ids)[0]}`);
  const spot = { path, line: lines.length, column: (lines.at(-1)?.length ?? 0) - name.length };
  return (await definitionsOf(client, spot, text)).filter((found) => found.path !== path);
}
