/** The named commands of a folder: its package scripts, and its Make and just targets. */
import { fieldsOf, tryJson } from '../protocol/tools.ts';
import { projectText } from '../workspace/project-file.ts';

/** `needs` are the targets that run first. */
export type Recipe = { needs: string[]; lines: string[] };

const FILES = { make: ['GNUmakefile', 'makefile', 'Makefile'], just: ['justfile', 'Justfile', '.justfile'] };
export type RecipeRunner = keyof typeof FILES;

export function scriptsIn(root: string, manifest: string): Record<string, unknown> {
  return fieldsOf(fieldsOf(tryJson(projectText(root, manifest) ?? '')).scripts);
}

/** Plain variables are filled in. A just recipe that needs arguments is left out. */
export function recipesIn(root: string, dir: string, runner: RecipeRunner): Map<string, Recipe> {
  const source = FILES[runner].map((name) => projectText(root, `${dir}/${name}`)).find(Boolean) ?? '';
  const text = source.replace(/[ \t]*\\\n\s*/g, ' ');
  const values = new Map(
    text.matchAll(/^(\w+) *[:?]*= *(["']?)([^#\n]*?)\2 *(?:#.*)?$/gm).map(([, name, , value]) => [name, value]),
  ).set('MAKE', 'make');
  const variable = runner === 'make' ? /\$[({](\w+)[)}]/g : /\{\{ *(\w+) *\}\}/g;
  const fill = (line: string): string => line.replace(variable, (whole, name: string) => values.get(name) ?? whole);
  const heading =
    runner === 'make'
      ? /^([\w./-]+(?: [\w./-]+)*) *::?(?![:=])([^#\n]*)/
      : /^@?([\w-]+)(?: +(?:\*\$?\w+|\$?\w+=\S+))* *:(?!=)([^#\n]*)/;

  const recipes = new Map<string, Recipe>();
  let open: Recipe[] = [];
  for (const line of text.split('\n')) {
    if (/^\s*(#|$)/.test(line)) continue;
    if (/^\s/.test(line)) {
      for (const recipe of open) recipe.lines.push(fill(fill(line.trim().replace(/^@/, ''))));
      continue;
    }
    const [, names, rest = ''] = heading.exec(line) ?? [];
    const [needs = '', inline] = fill(rest).split(/;(.*)/);
    open = (names?.split(' ') ?? []).map((name) => {
      const recipe = recipes.get(name) ?? { needs: [], lines: [] };
      recipe.needs.push(...needs.split(/\s+/).filter(Boolean));
      if (inline) recipe.lines.push(inline.trim());
      recipes.set(name, recipe);
      return recipe;
    });
  }
  return recipes;
}
