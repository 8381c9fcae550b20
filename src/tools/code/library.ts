/** A definition that lies in an installed package, as its language server finds it. */
import type { Use } from '../../code/index-file.ts';
import { columnsOf, type SymbolName } from '../../code/names.ts';
import { outlineOf, spanOf, startOf } from '../../code/outline.ts';
import { tagsOf } from '../../code/parser.ts';
import { definitionsInPackage, definitionsOf, type Spot } from '../../code/servers/navigate.ts';
import type { LanguageServer } from '../../code/servers/server.ts';
import { sourceText } from '../../code/sources.ts';
import { headOf } from '../../protocol/bytes.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import { guardsIn } from '../../system/guarded.ts';
import { linesOf } from '../../workspace/text.ts';
import { readFile } from '../files/read.ts';
import { type CodeSite, serverAt } from './site.ts';

/** Of the project's lines that use the name. */
const MOST_TRIED = 3;
const MOST_FILES_READ = 200;
const MOST_SHOWN = 3;
const DEFINITION_BYTES = 3_000;

/** Where the project uses the name. With owners, only where the last of them stands just before it. */
export function spotsUsing(root: string, uses: Use[], { name, owners }: SymbolName): (Spot & { text: string })[] {
  const owner = owners.at(-1);
  const spots: (Spot & { text: string })[] = [];
  for (const { path, lines } of uses.slice(0, MOST_FILES_READ)) {
    const text = sourceText(root, path) ?? '';
    const all = text.split('\n');
    const [spot] = lines.flatMap((line) =>
      columnsOf(name, all[line - 1] ?? '')
        .filter(
          (column) =>
            !owner ||
            all[line - 1]
              ?.slice(0, column)
              .replace(/(\.|::|->)$/, '')
              .endsWith(owner),
        )
        .map((column) => ({ path, line, column, text })),
    );
    if (spot && spots.push(spot) >= MOST_TRIED) break;
  }
  return spots;
}

type Looking = { wanted: SymbolName; uses: Use[]; seconds: number; bytes: number; signal: AbortSignal };

/** With no `text`, `why` says what kept packages from being looked into, if anything did. */
export async function libraryDefinition(
  site: CodeSite,
  { wanted, uses, seconds, bytes, signal }: Looking,
): Promise<{ text?: string; why?: string; notice?: string }> {
  let missing: { why?: string; notice?: string } = {};
  for (const spot of spotsUsing(site.root, uses, wanted)) {
    const server = serverAt(site, spot.path);
    if ('why' in server) missing = server;
    else {
      const found = await server.ask(seconds, (client) => definitionsOf(client, spot, spot.text), signal);
      if (found.length > 0) return { text: await describe(site, server, found, bytes) };
    }
  }
  if (wanted.owners.length === 0) return missing;
  const servers = site.code.servers.atHand(site);
  for (const server of servers.filter(({ language }) => language.importing)) {
    const found = await server.ask(seconds, (client) => definitionsInPackage(server, client, wanted), signal);
    if (found.length > 0) return { text: await describe(site, server, found, bytes) };
  }
  return servers.length > 0 ? missing : { why: 'No language server is at hand.', ...missing };
}

async function describe(site: CodeSite, server: LanguageServer, found: Spot[], room: number): Promise<string> {
  const guardOf = guardsIn(site.root);
  const spots = found.filter(({ path }) => guardOf(path) !== 'secret').slice(0, MOST_SHOWN);
  const bytes = Math.min(DEFINITION_BYTES, room / spots.length);
  const texts = new Map<string, string | undefined>();
  const parts: string[] = [];
  for (const { path, line, outside } of spots) {
    if (!texts.has(path)) texts.set(path, await server.read(path));
    const text = texts.get(path) ?? '';
    const lines = linesOf(text);
    const definitions = (await tagsOf(path, text))?.definitions ?? [];
    const own = definitions.find((one) => one.line === line);
    const [first, last] = own ? [startOf(lines, own), own.last] : [line, line];
    const body = lines.slice(first - 1, last).join('');
    const inner = definitions.filter((one) => own && one.depth > own.depth && one.first >= first && one.last <= last);
    const hasMembers = own?.kind === 'type' && inner.some(({ kind }) => kind !== 'field');
    const head = headOf(body, hasMembers && headOf(body, bytes) !== body ? bytes / 3 : bytes).replace(
      /[^\n]+$/,
      (end) => (body.endsWith(end) ? end : ''),
    );
    const members = hasMembers ? `Its members:\n${outlineOf(inner, lines, bytes / 2).text}` : '';
    const readOn = outside ? 'a command' : readFile.name;
    const rest =
      head === body
        ? ''
        : `${CUT_MARK} after line ${first + linesOf(head).length - 1}; read on with ${readOn}]\n${members}`;
    parts.push(`${path}:${spanOf({ first, last })}\n${head}${rest}`.trimEnd());
  }
  return [`Found by ${server.launch.title}:`, ...parts].join('\n');
}
