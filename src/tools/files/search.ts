import { z } from 'zod';
import { sourceText } from '../../code/sources.ts';
import { bytesOf, headOf } from '../../protocol/bytes.ts';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK, type ToolResult } from '../../protocol/tools.ts';
import { BadPattern } from '../../workspace/listing.ts';
import { linesOf } from '../../workspace/text.ts';
import { defineTool, type Keep } from '../server.ts';
import { type Match, matchesIn, matchingFiles, type Query } from './matches.ts';
import { isNotebookName, shownText } from './notebook.ts';
import { type FileSite, resolveReadable } from './site.ts';
import { amongIgnored, globNote, isSearched, type Survey, skippedNote, someOf, survey } from './skipped.ts';

const MOST_SHOWN = 100;
/** Past these, matches are only counted, and then not even that. */
const MOST_KEPT = 20_000;
const MOST_COUNTED = 500_000;
const LINE_CHARS = 240;
const MARK_BYTES = 220;

const Around = z.int().min(0).max(200).optional();
const Args = z.object({
  pattern: z.string().min(1).max(2_000),
  path: z.string().optional(),
  glob: z.string().optional(),
  context: Around,
  lines_before: Around,
  lines_after: Around,
  ignore_case: z.boolean().optional(),
  case_sensitive: z.boolean().optional(),
  literal: z.boolean().optional(),
  limit: z.int().min(1).optional(),
  output_mode: z.enum(['content', 'files_with_matches', 'count']).optional(),
  line_numbers: z.literal(true).optional(),
});
type Args = z.infer<typeof Args>;

/** `as` tells the model how its pattern was read, where that is not what it asked for. */
type Reading = Query & { as?: string };
/** `lines` may be fewer than `count`. `numbers` are where each of them starts and ends. */
type FileMatches = { path: string; name: string; count: number; lines: string[]; numbers: [number, number][] };
type Findings = { files: FileMatches[]; total: number };

export const search = defineTool({
  name: 'search',
  description: 'Grep files by regex.',
  traits: {
    intent: 'read',
    verbs: ['Search for', 'Searched for'],
    subject: ['pattern'],
    paths: ['path'],
    aliases: ['grep', 'search_files', 'grep_search', 'search_file_content'],
    verbatim: ['pattern'],
    showsText: true,
    hooks: { claude: { name: 'Grep' } },
  },
  args: Args,
  unlisted: [
    'lines_before',
    'lines_after',
    'ignore_case',
    'case_sensitive',
    'literal',
    'limit',
    'output_mode',
    'line_numbers',
  ],
  prepare(args, { outputBytes }, site: FileSite) {
    const place = resolveReadable(site, args.path ?? '.');
    if (args.pattern.includes('\0')) throw new Problem('A pattern cannot hold a NUL character.');
    return {
      intent: { kind: 'read', paths: [place.name] },
      async apply({ signal }) {
        const found = await survey(place, args.glob, signal);
        // Commands can read what is kept, so a secret file's lines stay where they are.
        const keep = place.isSecret(place.relative) ? () => place.name : site.outputs.keep;
        const tried: Reading[] = [];
        let fault = '';
        for (const query of readingsOf(args)) {
          try {
            const findings = await collect(found, query);
            const heading = query.as && tried.length > 0 ? `[No match as a regex. ${query.as}:]\n` : '';
            if (findings.total > 0)
              return present(heading, withContext(place.root, findings, args), args, outputBytes, keep);
            tried.push(query);
          } catch (error) {
            if (!(error instanceof BadPattern)) throw error;
            if (!query.as) fault = /error: (.*)/.exec(error.message)?.[1] ?? 'it cannot be read';
          }
        }
        const asText =
          fault && tried.length > 0 && tried.every(({ as }) => as)
            ? `The pattern is no regex (${fault}), so it was taken as text.`
            : '';
        return { text: await whyEmpty(found, tried, asText) };
      },
    };
  },
});

/** The ways to read a pattern, each tried if those before find nothing. Models often search for code, such as `total(`. */
function readingsOf({ pattern, literal, ignore_case, case_sensitive }: Args): Reading[] {
  const ignoring = ignore_case ?? (case_sensitive === undefined ? undefined : !case_sensitive);
  const casing = ignoring === undefined ? '--smart-case' : ignoring ? '--ignore-case' : '--case-sensitive';
  const spanning = pattern.includes('\n') ? ['--multiline'] : [];
  const asText = { pattern, flags: [casing, '--fixed-strings', ...spanning], as: 'As plain text' };
  if (literal) return [asText];
  const flags = [casing, '--engine=auto'];
  const apart = pattern.normalize('NFD');
  const overLines = pattern.replace(/(?<![\\^])\\n|\n/g, String.raw`(?:\r?\n)`);
  return [
    ...(spanning.length > 0 ? [] : [{ pattern, flags }]),
    ...(overLines === pattern ? [] : [{ pattern: overLines, flags: [...flags, '--multiline'] }]),
    ...(literal === undefined && /[\\^$*+?()[\]{}]/.test(pattern) ? [asText] : []),
    ...(apart === pattern ? [] : [{ pattern: apart, flags, as: 'With accents as marks of their own' }]),
    ...(pattern.includes('\\|') ? [{ pattern: pattern.replaceAll('\\|', '|'), flags, as: 'With \\| as "or"' }] : []),
  ];
}

async function collect(found: Survey, query: Query): Promise<Findings> {
  const files = new Map<string, FileMatches>();
  let total = 0;
  for await (const match of matchesIn(found, query)) {
    const file = files.get(match.path) ?? {
      path: match.path,
      name: found.place.nameOf(match.path),
      count: 0,
      lines: [],
      numbers: [],
    };
    files.set(match.path, file);
    file.count++;
    if (++total <= MOST_KEPT) {
      file.lines.push(`${match.line}${match.cell ? ` (cell ${match.cell})` : ''}: ${excerpt(match)}`);
      file.numbers.push([match.line, match.line + match.text.split('\n').length - 1]);
    }
    if (total >= MOST_COUNTED) break;
  }
  return { files: [...files.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), total };
}

/** Joins the lines around each match to it, as grep marks them. No line is given twice. */
function withContext(root: string, findings: Findings, { context = 0, ...args }: Args): Findings {
  const { lines_before: before = context, lines_after: after = context } = args;
  for (const file of before + after > 0 ? findings.files.slice(0, MOST_SHOWN) : []) {
    const all = linesOf(shownText(file.path, sourceText(root, file.path) ?? ''));
    const around = (from: number, to: number): string[] =>
      all
        .slice(from - 1, Math.max(0, to))
        .map((text, at) => `${from + at}- ${excerpt({ text: text.trimEnd(), column: 0 })}`);
    let given = 0;
    file.lines = file.numbers.map(([first, last], at) => {
      const from = Math.max(given + 1, first - before);
      const gap = given > 0 && from > given + 1 ? ['--'] : [];
      given = Math.min(last + after, (file.numbers[at + 1]?.[0] ?? Infinity) - 1);
      return [...gap, ...around(from, first - 1), file.lines[at], ...around(last + 1, given)].join('\n');
    });
  }
  return findings;
}

function excerpt({ text, column }: Pick<Match, 'text' | 'column'>): string {
  if (text.length <= LINE_CHARS) return text;
  const start = Math.max(0, column - LINE_CHARS / 3);
  const end = start + LINE_CHARS < text.length ? '…' : '';
  return `${start > 0 ? '…' : ''}${text.slice(start, start + LINE_CHARS).toWellFormed()}${end}`;
}

/** Grouped by file, so that each path is paid for once. Where not all fits, the files' names come before any line. */
function present(heading: string, { files, total }: Findings, args: Args, room: number, keep: Keep): ToolResult {
  const counted = ({ name, count }: FileMatches): string => `${name} (${count})`;
  const counts = files.map(counted).join('\n');
  const most = (args.output_mode ?? 'content') === 'content' ? (args.limit ?? MOST_SHOWN) : 0;
  const plain = heading + (most ? files.flatMap(({ name, lines }) => [name, ...lines]).join('\n') : counts);
  const few = most ? total <= Math.min(most, MOST_KEPT) : files.length <= (args.limit ?? Infinity);
  if (few && total < MOST_COUNTED && bytesOf(plain) <= room) return { text: plain };

  const lines = files.flatMap((file) => (file.lines.length > 0 ? [counted(file), ...file.lines] : []));
  const sum = `${total < MOST_COUNTED ? '' : 'over '}${total} matches in ${files.length} ${files.length > 1 ? 'files' : 'file'}`;
  const stored = total > MOST_KEPT ? `${MOST_KEPT} of them` : 'All';
  const mark = (whole: string[]): string => `${CUT_MARK} from ${sum}. ${stored} are in ${keep(whole.join('\n'))}]`;
  const named = most ? counts : files.slice(0, args.limit).map(counted).join('\n');
  let spare = room - bytesOf(heading + named) - MARK_BYTES;
  if (spare < 0 || !most) {
    const end = mark([counts, '', ...lines]);
    const fitting = headOf(`${named}\n`, room - bytesOf(heading + end));
    return { text: heading + fitting.slice(0, fitting.lastIndexOf('\n') + 1) + end, cut: true };
  }
  // A line of each file in turn, so that one busy file does not stand for them all.
  const shown = files.map((file) => ({ file, lines: [] as string[] }));
  const turns = shown.flatMap((entry) => entry.file.lines.slice(0, most).map((line, turn) => ({ entry, line, turn })));
  for (const { entry, line } of turns.sort((a, b) => a.turn - b.turn).slice(0, most)) {
    spare -= bytesOf(line) + 1;
    if (spare >= 0) entry.lines.push(line);
  }
  const text = [...shown.flatMap((entry) => [counted(entry.file), ...entry.lines]), mark(lines)].join('\n');
  return { text: heading + text, cut: true };
}

async function whyEmpty(found: Survey, queries: Query[], note: string): Promise<string> {
  const { root } = found.place;
  const everywhere = await amongIgnored(found, async (scope) =>
    (await Promise.all(queries.map((query) => matchingFiles(root, scope, query)))).flat(),
  );
  const listed = new Set(found.files);
  const groups = Map.groupBy(
    new Set(everywhere?.filter((file) => found.fits(file) && isSearched(found, file))),
    (file) => (!listed.has(file) ? 'ignored files' : isNotebookName(file) ? "notebooks' JSON" : 'binary files'),
  );
  const places = [...groups].map(([kind, files]) => `${kind}: ${someOf(found, files)}`).sort();
  const opening =
    places.length > 0 ? `No matches but in ${places.join('; and in ')}.` : (globNote(found) ?? 'No matches.');
  return [opening, note, skippedNote(found, { looked: everywhere !== undefined, secrets: true })]
    .filter(Boolean)
    .join(' ');
}
