import { z } from 'zod';
import type { Located, Use } from '../../code/index-file.ts';
import { fullName, isNamed, readName, type SymbolName } from '../../code/names.ts';
import { signatureOf, spanOf, startOf } from '../../code/outline.ts';
import { referencesOf, type Spot } from '../../code/servers/navigate.ts';
import { NoAnswer } from '../../code/servers/server.ts';
import { sourceText } from '../../code/sources.ts';
import type { Occurrences } from '../../code/symbols.ts';
import { bytesOf } from '../../protocol/bytes.ts';
import { plural } from '../../protocol/sizes.ts';
import { CUT_MARK, type ToolResult } from '../../protocol/tools.ts';
import { resolveInside } from '../../workspace/paths.ts';
import { linesOf } from '../../workspace/text.ts';
import { search } from '../files/search.ts';
import { defineTool } from '../server.ts';
import { libraryDefinition, spotsUsing } from './library.ts';
import { asUses, countOfLines, listLines, mentionsOf, readable } from './lines.ts';
import { type CodeSite, serverAt, serverSeconds } from './site.ts';

/** A sole definition up to this size is shown whole, which saves a turn. */
const BODY_BYTES = 2_000;
const MOST_WITH_SIGNATURES = 8;
const MOST_DEFINITIONS = 30;
/** Of one name's definitions, for which a server is asked at once. */
const MOST_ASKED = 4;
const MOST_LINES = 60;
const MOST_OTHER_LINES = 12;
const MOST_SKIPPED_NAMED = 4;
const NOTE_BYTES = 300;

type Finding = {
  site: CodeSite;
  wanted: SymbolName;
  found: Occurrences;
  definitions: Located[];
  isInScope(spot: { path: string }): boolean;
  seconds: number;
  bytes: number;
  signal: AbortSignal;
};

export const findSymbol = defineTool({
  name: 'find_symbol',
  description: 'Find definitions, in libraries too, or references.',
  traits: {
    intent: 'read',
    verbs: ['Look up', 'Looked up'],
    subject: ['name'],
    paths: ['path'],
    showsText: true,
    like: search.name,
    hooks: { claude: { name: 'Grep', renamed: { name: 'pattern' } } },
  },
  args: z.object({
    name: z.string(),
    what: z.enum(['definition', 'references']).optional(),
    path: z.string().optional(),
  }),
  unlisted: ['path'],
  prepare({ name, what, path = '.' }, { outputBytes, seconds }, site: CodeSite) {
    const wanted = readName(name);
    const scope = resolveInside(site.root, path).relative;
    const isInScope = ({ path }: { path: string }): boolean => scope === '.' || `${path}/`.startsWith(`${scope}/`);
    return {
      intent: { kind: 'read', paths: [scope] },
      async apply({ signal }) {
        const found = await site.code.symbols.find(site.root, wanted.name, signal);
        const definitions = distinct(
          found.definitions.filter((one) => isNamed(one, one.path, wanted) && isInScope(one)),
        );
        const room = { seconds: serverSeconds(seconds), bytes: outputBytes - NOTE_BYTES, signal };
        const finding = { site, wanted, found, definitions, isInScope, ...room };
        return what === 'references' ? references(finding) : definition(finding);
      },
    };
  },
});

/** A constructor that bears its class's name is part of the class. */
export function distinct(definitions: Located[]): Located[] {
  const types = definitions.filter(({ kind }) => kind === 'type');
  return definitions.filter(
    (one) =>
      !types.some(
        (type) => type.path === one.path && type.depth < one.depth && type.first <= one.line && one.line <= type.last,
      ),
  );
}

async function definition(finding: Finding): Promise<ToolResult> {
  const { site, wanted, found, definitions, isInScope } = finding;
  if (definitions.length > 0) return { text: listDefinitions(finding, definitions) };
  const uses = found.uses();
  const { text, why, notice } = await libraryDefinition(site, { ...finding, uses: uses.filter(isInScope) }).catch(
    unanswered,
  );
  if (text) return { text };
  const written = [...wanted.owners, wanted.name].join('.');
  const none = `No definition of ${written} was found${why ? ` in the project's code. Packages were not looked into: ${why}` : '.'}`;
  const others = distinct(found.definitions);
  if (others.length > 0)
    return { text: `${none} These have a name like it:\n${listDefinitions(finding, others, false)}`, notice };
  return { text: `${none} ${await asText(finding)}`, notice };
}

function unanswered(error: unknown): { text?: undefined; why: string; notice: string } {
  if (!(error instanceof NoAnswer)) throw error;
  return { why: error.message, notice: error.notice };
}

function listDefinitions({ site, bytes }: Finding, definitions: Located[], withBody = true): string {
  const linesIn = ({ path }: Located): string[] => linesOf(sourceText(site.root, path) ?? '');
  const [only, rival] = definitions;
  if (only && !rival && withBody) {
    const lines = linesIn(only);
    const first = startOf(lines, only);
    const body = lines
      .slice(first - 1, only.last)
      .join('')
      .trimEnd();
    if (bytesOf(body) <= Math.min(BODY_BYTES, bytes))
      return `${only.path}:${spanOf({ ...only, first })} ${fullName(only)}\n${body}`;
  }
  const weight = ({ kind }: Located): number => ['variable', 'prototype', 'field'].indexOf(kind);
  const rows = definitions
    .toSorted((a, b) => weight(a) - weight(b) || a.path.split('/').length - b.path.split('/').length)
    .map((one) => {
      const signature = definitions.length > MOST_WITH_SIGNATURES ? '' : `: ${signatureOf(linesIn(one), one)}`;
      return `${one.path}:${spanOf(one)} ${fullName(one)}${signature}`;
    });
  if (rows.length <= MOST_DEFINITIONS) return rows.join('\n');
  const rest = `${rows.length - MOST_DEFINITIONS} more. Put its class or module before the name, or see all in ${site.outputs.keep(rows.join('\n'))}`;
  return `${rows.slice(0, MOST_DEFINITIONS).join('\n')}\n${CUT_MARK} ${rest}]`;
}

/** The last resort, which also reaches other languages and the files that were not parsed. */
async function asText({ site, wanted: { name }, found, isInScope, bytes, signal }: Finding): Promise<string> {
  const mentions = (await mentionsOf(site, name, signal)).filter(isInScope);
  if (mentions.length === 0) return 'No file holds that word, ignored files and installed packages aside.';
  const skipped = found.skipped.filter(({ path }) => mentions.some((mention) => mention.path === path));
  return [`As plain text, it is in:\n${listLines(site, mentions, bytes, MOST_OTHER_LINES)}`, skippedNote(skipped)]
    .join('\n')
    .trim();
}

function skippedNote(skipped: Occurrences['skipped']): string {
  const named = skipped.slice(0, MOST_SKIPPED_NAMED).map(({ path, why }) => `${path} (${why})`);
  const more = skipped.length > named.length ? ` and ${skipped.length - named.length} more` : '';
  return named.length > 0 ? `Not parsed: ${named.join(', ')}${more}.` : '';
}

async function references(finding: Finding): Promise<ToolResult> {
  const { site, wanted, found, bytes } = finding;
  const uses = found.uses();
  const exact = await exactReferences(finding, uses).catch(unanswered);
  if (exact.text !== undefined) return { text: exact.text };
  const { why, notice } = exact;
  if (uses.length === 0) return { text: `No parsed code uses ${wanted.name}. ${await asText(finding)}`, notice };
  const heading = `${plural(countOfLines(uses), 'line')} of code, matched by name alone, so some may mean another ${wanted.name}. ${why}`;
  return {
    text: [heading, listLines(site, uses, bytes, MOST_LINES), skippedNote(found.skipped)].join('\n').trim(),
    notice,
  };
}

async function exactReferences(
  finding: Finding,
  uses: Use[],
): Promise<{ text: string } | { text?: undefined; why: string; notice?: string }> {
  const { site, wanted, definitions, isInScope, seconds, bytes, signal } = finding;
  // Overloads and the parts of one declaration are one symbol.
  const symbols = [...Map.groupBy(definitions, (one) => `${one.path} ${one.owner}`).values()].flatMap(
    (same) => same.at(-1) ?? [],
  );
  if (symbols.length > MOST_ASKED)
    return {
      why: `It has ${symbols.length} definitions: for exact references, put its class or module before the name.`,
    };
  const spots: (Spot & { owner?: string })[] =
    symbols.length > 0 ? symbols : spotsUsing(site.root, uses.filter(isInScope), wanted).slice(0, 1);
  if (spots.length === 0) return { why: 'No definition has that owner.' };

  const parts: string[] = [];
  const claimed = new Set<string>();
  const shown = new Set<string>();
  for (const [server, some] of Map.groupBy(spots, ({ path }) => serverAt(site, path))) {
    if ('why' in server) return server;
    const answers = await server.ask(seconds, (client) => referencesOf(server, client, wanted.name, some), signal);
    for (const [at, { path, line, owner = '' }] of some.entries()) {
      const lines = readable(site.root, asUses(answers[at] ?? []));
      if (shown.size === shown.add(JSON.stringify(lines)).size) continue;
      for (const use of lines) for (const number of use.lines) claimed.add(`${number} ${use.path}`);
      const heading = `${fullName({ owner, name: wanted.name })} (${path}:${line}) is on ${plural(countOfLines(lines), 'line')}, says ${server.launch.title}:`;
      parts.push(`${heading}\n${listLines(site, lines, (bytes * 0.7) / spots.length, MOST_LINES)}`);
    }
  }
  const others = asUses(
    uses.flatMap(({ path, lines }) => lines.flatMap((line) => (claimed.has(`${line} ${path}`) ? [] : { path, line }))),
  );
  if (others.length > 0) {
    const heading = `The name alone matches ${plural(countOfLines(others), 'more line')}: other symbols, or uses whose type is unknown.`;
    parts.push(`${heading}\n${listLines(site, others, bytes * 0.2, MOST_OTHER_LINES)}`);
  }
  return { text: parts.join('\n\n') };
}
