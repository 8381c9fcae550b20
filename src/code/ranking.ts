/** Weighs a project's definitions by how many other files use their names. */
import { extname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { IndexFile, Ranking } from './index-file.ts';

const FILES_KEPT = 200;
const NAMES_KEPT = 12;
const FILES_A_TURN = 50;
/** Names match by spelling alone, and one plain word such as `value` is mostly someone's local variable. */
const PLAIN_WORD = /^_*\p{Ll}*_*$/u;
const PLAIN_WEIGHT = 0.15;

export async function rank(index: () => IndexFile, root: string): Promise<Ranking> {
  const files = index().files(root);
  const counts = new Map<string, { definers: number; users: number }>();
  // A script that happens to use a Python class's name says nothing of that class.
  const keyOf = (path: string, name: string): string =>
    `${extname(path)
      .replace(/^\.([cm]?[jt]s|[jt]sx)$/, '.js')
      .replace(/^\.(h|cc|[ch](pp|xx))$/, '.c')} ${name}`;
  const defined: string[][] = [];
  for (const [at, { path, content }] of files.entries()) {
    if (at % FILES_A_TURN === 0) await nextTurn();
    const definitions = index()
      .definedIn(content)
      .filter(({ kind }) => kind !== 'section');
    const modules = new Set(definitions.flatMap(({ kind, name }) => (kind === 'module' ? name : [])));
    const outermost = definitions.filter(
      ({ owner, kind }) =>
        kind !== 'module' && (!owner || modules.has(owner) || modules.has(owner.split('.').at(-1) ?? '')),
    );
    defined.push([...new Set(outermost.map(({ name }) => name))]);
    for (const name of new Set(definitions.map((definition) => definition.name))) {
      const count = counts.get(keyOf(path, name)) ?? { definers: 0, users: 0 };
      counts.set(keyOf(path, name), count);
      count.definers++;
    }
  }
  for (const [at, { path, content }] of files.entries()) {
    if (at % FILES_A_TURN === 0) await nextTurn();
    const language = keyOf(path, '');
    for (const name of index().usedIn(content)) {
      const count = counts.get(language + name);
      if (count) count.users++;
    }
  }
  const ranking = files.map(({ path }, at) => {
    const weighed = (defined[at] ?? [])
      .map((name) => {
        const { definers = 1, users = 0 } = counts.get(keyOf(path, name)) ?? {};
        const weight = (Math.max(0, users - definers) / definers ** 2) * (PLAIN_WORD.test(name) ? PLAIN_WEIGHT : 1);
        return { name, weight };
      })
      .sort((a, b) => b.weight - a.weight)
      .slice(0, NAMES_KEPT);
    const score = weighed.reduce((sum, { weight }) => sum + weight, 0);
    return { path, score, names: weighed.map(({ name }) => name) };
  });
  return ranking
    .filter(({ names }) => names.length > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, FILES_KEPT);
}
