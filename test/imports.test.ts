import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, test } from 'vitest';

const SRC = join(import.meta.dirname, '../src');
const BELOW_ENGINE = ['protocol', 'view', 'agent', 'system', 'store', 'model', 'workspace', 'serving', 'code', 'tools'];
const ENGINE = [...BELOW_ENGINE, 'engine'];
const FEATURES = [...ENGINE, 'checks', 'guides', 'hooks', 'review', 'attempts'];
const APP = [...FEATURES, 'app'];

/** Who may import whom. docs/architecture.md shows the same table. */
const MAY_IMPORT: Record<string, string[]> = {
  protocol: [],
  view: ['protocol'],
  agent: ['protocol'],
  system: ['protocol'],
  store: ['system', 'protocol'],
  model: ['system', 'protocol'],
  workspace: ['system', 'protocol'],
  serving: ['model', 'system', 'protocol'],
  code: ['workspace', 'system', 'protocol'],
  tools: ['agent', 'code', 'workspace', 'system', 'protocol'],
  engine: BELOW_ENGINE,
  checks: [...ENGINE, 'guides'],
  guides: ENGINE,
  hooks: ENGINE,
  review: [...ENGINE, 'checks', 'guides'],
  attempts: [...ENGINE, 'checks'],
  app: FEATURES,
  commands: APP,
  evals: APP,
  traces: APP,
  server: [...APP, 'commands', 'evals', 'traces'],
  cli: [...APP, 'commands', 'evals', 'traces', 'server'],
  main: ['protocol'],
  preload: ['protocol'],
  renderer: ['view', 'protocol'],
};

const imports = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(join(SRC, file), 'utf8').matchAll(/(?:\bfrom |\bimport\(?\s*)'([^']+)'/g)].map(
      ([, target = '']) => ({
        file,
        layer: file.split(sep)[0] ?? '',
        target,
      }),
    ),
  );

test('each layer imports only those that it may', () => {
  const inside = imports.filter(({ target }) => /^\..*\.tsx?$/.test(target));
  const wrong = inside.filter(({ file, layer, target }) => {
    const [other = ''] = relative(SRC, join(SRC, dirname(file), target)).split(sep);
    return other !== layer && !MAY_IMPORT[layer]?.includes(other);
  });
  expect(inside.length).toBeGreaterThan(100);
  expect(wrong).toEqual([]);
});

test('only the shell knows Electron', () => {
  const layers = imports.filter(({ target }) => target === 'electron').map(({ layer }) => layer);
  expect([...new Set(layers)].sort()).toEqual(['main', 'preload']);
});

test('the protocol and the window use nothing of Node, and the agent only its hashes', () => {
  const native = imports.filter(
    ({ layer, target }) => ['protocol', 'view', 'renderer', 'agent'].includes(layer) && target.startsWith('node:'),
  );
  expect(native.filter(({ layer, target }) => layer !== 'agent' || target !== 'node:crypto')).toEqual([]);
});
