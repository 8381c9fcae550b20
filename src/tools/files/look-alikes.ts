/** What to say of a path that does not exist. A look-alike is only suggested: taking it could change the wrong file. */
import { readdirSync } from 'node:fs';
import { posix } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { Problem } from '../../protocol/problem.ts';
import { allFiles, nearestTop } from '../../workspace/listing.ts';
import { parentsOf, resolveInside } from '../../workspace/paths.ts';

const MOST_SUGGESTED = 3;

export async function noSuchFile(root: string, path: string): Promise<Problem> {
  const hint = (await suggestion(root, path, false)) ?? 'To create it, use write_file.';
  return new Problem(`There is no file ${path}. ${hint}`);
}

export async function noSuchPath(root: string, path: string): Promise<Problem> {
  return new Problem(`There is no file or folder ${path}. ${(await suggestion(root, path, true)) ?? ''}`.trim());
}

async function suggestion(root: string, path: string, folders: boolean): Promise<string | undefined> {
  let alike = twinsOf(root, path);
  if (alike.length === 0) {
    const files = await allFiles(root, {});
    const known = folders ? [...new Set(files.flatMap(parentsOf)), ...files] : files;
    const [folder, name] = [posix.dirname(path), plain(posix.basename(path))];
    const stem = (file: string): string => file.replace(/(?<=.)\.\w+$/, '');
    const named = known.map((file) => ({ file, its: plain(posix.basename(file)) }));
    const tests: ((candidate: (typeof named)[number]) => boolean)[] = [
      ({ file }) => file.endsWith(`/${path}`),
      ({ its }) => its === name,
      ({ its }) => stem(its) === stem(name),
      ({ file, its }) => posix.dirname(file) === folder && distance(its, name) <= Math.min(2, stem(name).length / 4),
    ];
    alike = (tests.map((test) => named.filter(test)).find((found) => found.length > 0) ?? []).map(({ file }) => file);
  }
  return alike.length > 0
    ? `Did you mean ${nearestTop(alike, MOST_SUGGESTED).map(spelledOut).join(' or ')}?`
    : undefined;
}

/** The paths on disk, ignored ones too, that a reader could not tell from this one. */
export function twinsOf(root: string, path: string): string[] {
  const entriesOf = (folder: string): string[] => {
    try {
      return readdirSync(resolveInside(root, folder).absolute);
    } catch {
      return [];
    }
  };
  let found = ['.'];
  for (const wanted of path.split('/').map(plain)) {
    found = found.flatMap((folder) =>
      entriesOf(folder).flatMap((name) => (plain(name) === wanted ? posix.join(folder, name) : [])),
    );
  }
  return found.filter((twin) => twin !== path);
}

/** A name without its case, accents, invisible marks, and its kinds of quote, dash and space. */
function plain(name: string): string {
  return name
    .replace(/[‘’‚ʼ′`´]/g, "'")
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\p{Mn}\p{Cf}]/gu, '')
    .replace(/[“”„«»]/g, '"')
    .replace(/[\p{Pd}−]/gu, '-')
    .replace(/\s+/g, ' ')
    .trim();
}

/** A model cannot copy a character that it cannot see, so those are written as the escapes that a path may hold. */
export function spelledOut(path: string): string {
  return path.replace(/(?! )[\p{Z}\p{Cf}]|^ | $/gu, (mark) =>
    mark.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}
