import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SENSORS_PATH, type SensorsFile } from '../../src/protocol/checks.ts';
import { put, repository } from '../support/folders.ts';
import { call } from '../support/model.ts';

const PACKAGES = realpathSync(join(import.meta.dirname, '../../node_modules'));

export const edit = (path: string, old_string: string, new_string: string) =>
  call('edit_file', { path, old_string, new_string });
export const write = (path: string, content: string) => call('write_file', { path, content });
export const look = (path: string) => call('read_file', { path });

export const sensorsFile = (sensors: SensorsFile['sensors'], rest: Partial<SensorsFile> = {}) => ({
  [SENSORS_PATH]: JSON.stringify({ sensors, ...rest }),
});

/** The first of these command lines that does not run here, as a reason to skip. */
export function missing(...commands: string[]) {
  return commands.find((command) => spawnSync(command, { shell: true }).status !== 0);
}

export const MATH = 'export function add(a: number, b: number): number {\n  return a + b;\n}\n';
export const MATH_TEST = `import { expect, test } from "vitest";\nimport { add } from "./math";\n\ntest("adds", () => {\n  expect(add(1, 2)).toBe(3);\n});\n`;

/** A repository with the real Biome, TypeScript and Vitest installed. */
export function typescriptProject(files: Record<string, string> = {}) {
  const folder = repository({
    '.gitignore': 'node_modules\n',
    'package.json': JSON.stringify({
      type: 'module',
      devDependencies: { '@biomejs/biome': '*', typescript: '*', vitest: '*' },
    }),
    'biome.json': JSON.stringify({ formatter: { indentStyle: 'space' } }),
    'tsconfig.json': JSON.stringify({
      compilerOptions: { strict: true, skipLibCheck: true, types: [] },
      include: ['src'],
      exclude: ['**/*.test.ts'],
    }),
    'src/math.ts': MATH,
    'src/math.test.ts': MATH_TEST,
    ...files,
  });
  for (const name of ['@biomejs/biome', 'typescript', 'vitest', '.bin/biome', '.bin/tsc', '.bin/vitest']) {
    mkdirSync(dirname(join(folder, 'node_modules', name)), { recursive: true });
    symlinkSync(realpathSync(join(PACKAGES, name)), join(folder, 'node_modules', name));
  }
  return folder;
}

export function addHook(folder: string, name: string, script: string) {
  put(folder, { [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, '.git/hooks', name), 0o755);
}

/** A linter in one line: it names every line of its files that holds the word. */
export const forbids = (word: string, files = '{files}') => `! grep -Hn ${word} ${files}`;
