import { z } from 'zod';
import { columnsOf, fullName, isNamed, readName, type SymbolName } from '../../code/names.ts';
import { tagsOf } from '../../code/parser.ts';
import type { Spot } from '../../code/servers/navigate.ts';
import { NoAnswer } from '../../code/servers/server.ts';
import { Problem } from '../../protocol/problem.ts';
import { plural } from '../../protocol/sizes.ts';
import { applyChanges } from '../../workspace/apply.ts';
import { DEPENDENCY_FOLDERS } from '../../workspace/listing.ts';
import { resolveInside } from '../../workspace/paths.ts';
import { spliceBytes } from '../../workspace/splice.ts';
import { editFile } from '../files/edit.ts';
import { noSuchFile } from '../files/look-alikes.ts';
import { changeTo, openText } from '../files/saving.ts';
import { defineTool } from '../server.ts';
import { distinct } from './find.ts';
import { countOfLines, listLines, mentionsOf } from './lines.ts';
import { type CodeSite, serverAt, serverSeconds } from './site.ts';

const NEW_NAME = /^[\p{ID_Start}_$#][\p{ID_Continue}$]*[?!']?$/u;
const MOST_FILES_NAMED = 20;
const MOST_LEFT_LINES = 25;

export const renameSymbol = defineTool({
  name: 'rename_symbol',
  description: 'Rename a symbol in all files.',
  traits: {
    intent: 'change',
    verbs: ['Rename', 'Renamed'],
    subject: ['name', 'to'],
    paths: ['path'],
    needs: 'look',
    like: editFile.name,
    hooks: {
      claude: { name: 'Edit', renamed: { path: 'file_path', name: 'old_string', to: 'new_string' } },
      codex: { patch: ['*** Update File: {path}', '@@', '-{name}', '+{to}'] },
      eachFile: true,
    },
  },
  args: z.object({ path: z.string(), name: z.string(), to: z.string().max(300), line: z.int().min(1).optional() }),
  unlisted: ['line'],
  async prepare(args, { seconds, outputBytes }, site: CodeSite) {
    const wanted = readName(args.name);
    const owner = args.name.slice(0, args.name.lastIndexOf(wanted.name));
    const to = args.to.startsWith(owner) ? args.to.slice(owner.length) : args.to;
    if (!NEW_NAME.test(to))
      throw new Problem(`${JSON.stringify(args.to)} is not a name. Give only the new name in to.`);
    if (to === wanted.name) throw new Problem('The new name is the old one.');
    const place = resolveInside(site.root, args.path);
    const file = openText(place);
    if (!file) throw await noSuchFile(site.root, place.relative);
    const server = serverAt(site, place.relative);
    if ('why' in server) throw new Problem(`Nothing was renamed. ${server.why} Use find_symbol and edit_file.`);
    const spot = await spotIn(place.relative, file.text, wanted, args.line);

    const { renameAt } = await import('../../code/servers/rename.ts');
    const renamed = await server
      .ask(serverSeconds(seconds) * 2, (client) => renameAt(server, client, spot, wanted.name, to))
      .catch((error: unknown) => {
        throw error instanceof NoAnswer ? new Problem(`Nothing was renamed. ${error.message}`) : error;
      });
    const changes = renamed.map(({ path, text, splices }) => {
      if (path.split('/').some((name) => name === 'site-packages' || DEPENDENCY_FOLDERS.includes(name)))
        throw new Problem(`Nothing was renamed: ${wanted.name} belongs to an installed package, in ${path}.`);
      const target = resolveInside(site.root, path);
      const now = openText(target);
      if (now?.text !== text) throw new Problem(`Nothing was renamed: ${path} changed meanwhile. Try again.`);
      return changeTo(site, target, now, spliceBytes(now, splices));
    });
    // A link and its target are one file.
    const once = [...new Map(changes.map((change) => [change.path, change])).values()];
    return {
      intent: { kind: 'change', changes: once },
      async apply({ signal }) {
        applyChanges(site, once);
        const paths = once.map(({ path }) => path);
        const named = paths.slice(0, MOST_FILES_NAMED).join(', ') + (paths.length > MOST_FILES_NAMED ? ', …' : '');
        const done = `Renamed ${wanted.name} to ${to} in ${plural(paths.length, 'file')}: ${named}.`;
        const left = await mentionsOf(site, wanted.name, signal);
        if (left.length === 0) return { text: `${done} The old name is left nowhere.` };
        const heading = `It is left on ${plural(countOfLines(left), 'line')}, in text, in another symbol, or where a type is unknown:`;
        return { text: `${done}\n${heading}\n${listLines(site, left, outputBytes / 2, MOST_LEFT_LINES)}` };
      },
    };
  },
});

/** The file's definition of the name, or else its use of it. Where that could be two symbols, the model has to choose. */
async function spotIn(path: string, text: string, wanted: SymbolName, line: number | undefined): Promise<Spot> {
  const { name } = wanted;
  const lines = text.split('\n');
  const tags = await tagsOf(path, text);
  const defined = distinct(
    (tags?.definitions ?? []).flatMap((one) =>
      isNamed(one, path, wanted) && (line ?? one.line) === one.line ? { ...one, path } : [],
    ),
  );
  const [first] = defined;
  if (new Set(defined.map(fullName)).size > 1) {
    const each = defined.map((one) => `${fullName(one)} at line ${one.line}`).join(', ');
    throw new Problem(`${path} defines ${each}. Give one of these as name, or its line as line.`);
  }
  if (first) return first;
  const rival = line === undefined && wanted.owners.length > 0 && tags?.definitions.find((one) => one.name === name);
  if (rival)
    throw new Problem(`${path} does not define ${[...wanted.owners, name].join('.')}. It defines ${fullName(rival)}.`);
  const parsed = tags && !tags.skipped ? (tags.uses.get(name) ?? []) : undefined;
  for (const number of line ? [line] : (parsed ?? lines.map((_, at) => at + 1))) {
    const [column] = columnsOf(name, lines[number - 1] ?? '');
    if (column !== undefined) return { path, line: number, column };
  }
  throw new Problem(
    `${line ? `Line ${line} of ` : ''}${path} has no symbol ${name}. find_symbol tells where it is defined.`,
  );
}
