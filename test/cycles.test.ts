import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';

const SRC = join(import.meta.dirname, '../src');

type Edge = [from: string, to: string];

/** Static, dynamic and type-only imports alike, as paths below src/. */
const imports = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => file.replaceAll('\\', '/'))
  .flatMap((file) =>
    [...readFileSync(join(SRC, file), 'utf8').matchAll(/(?:\bfrom |\bimport\(?\s*)'(\.[^']+)'/g)].map(
      ([, target]): Edge => [file, posix.join(posix.dirname(file), target)],
    ),
  );

/** One cycle for each edge that leads back into the path of a depth-first walk. */
function cyclesIn(edges: Edge[]): string[] {
  const leaving = Map.groupBy(edges, ([from]) => from);
  const visited = new Set<string>();
  function walk(node: string, path: string[]): string[] {
    if (path.includes(node)) return [[...path.slice(path.indexOf(node)), node].join(' → ')];
    if (visited.has(node)) return [];
    visited.add(node);
    return (leaving.get(node) ?? []).flatMap(([, to]) => walk(to, [...path, node]));
  }
  return [...new Set([...leaving.keys()].flatMap((node) => walk(node, [])))];
}

test('a cycle is found, and two ways to one place are none', () => {
  const edges = (...pairs: string[]) => pairs.map(([from, to]): Edge => [from, to]);
  expect(cyclesIn(edges('ab', 'ac', 'bd', 'cd'))).toEqual([]);
  expect(cyclesIn(edges('ab', 'bc', 'cd', 'db'))).toEqual(['b → c → d → b']);
});

test('no file imports itself through others', () => {
  expect(imports.length).toBeGreaterThan(1_000);
  expect(cyclesIn(imports)).toEqual([]);
});

test('the window’s folders import each other in one direction', () => {
  const folderOf = (file: string) => /^renderer\/((?:features\/)?[^/]+)\//.exec(file)?.[1];
  const edges = imports
    .map(([from, to]): Edge => [folderOf(from), folderOf(to)])
    .filter(([from, to]) => from && to && from !== to);
  expect(edges).toContainEqual(['shell', 'features/chat']);
  expect(cyclesIn(edges)).toEqual([]);
});
