/** What checks add to a one-step fix, against one run of each in a terminal. The tools are the real Biome, tsc and Vitest. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { call, say, startScriptedServer } from '../../test/support/scripted-server.ts';
import { ROOT } from '../programs.ts';
import { inScratch, junior, juniorRun } from './command.ts';
import { median } from './figures.ts';

const RUNS = 5;
const MODULES = 20;
const SCRIPTS = { lint: 'biome lint .', typecheck: 'tsc --noEmit', test: 'vitest run' };
const TOOLS = ['@biomejs/biome', 'typescript', 'vitest'];
const BY_HAND = [
  'node_modules/.bin/biome format --write src/scale0.ts',
  'npm run lint',
  'npm run typecheck',
  'npm test',
];

const source = (n: number, sign: string): string =>
  `export function scale(value: number): number {\n\treturn value ${sign} ${n + 2};\n}\n`;
const FILES: Record<string, string> = {
  '.gitignore': 'node_modules\n',
  'package.json': JSON.stringify({
    type: 'module',
    scripts: SCRIPTS,
    devDependencies: Object.fromEntries(TOOLS.map((name) => [name, '*'])),
  }),
  'biome.json': JSON.stringify({ formatter: { enabled: true } }),
  'tsconfig.json': JSON.stringify({
    compilerOptions: { strict: true, skipLibCheck: true, types: [] },
    include: ['src'],
  }),
  '.github/workflows/ci.yml': 'on: push\njobs: {ci: {steps: [{run: npm run lint}, {run: npx vitest run}]}}\n',
};
for (let n = 0; n < MODULES; n++) {
  FILES[`src/scale${n}.ts`] = source(n, '*');
  FILES[`test/scale${n}.test.ts`] =
    `import { expect, test } from "vitest";\nimport { scale } from "../src/scale${n}";\n\ntest("scales", () => {\n\texpect(scale(3)).toBe(${3 * (n + 2)});\n});\n`;
}

type Cost = Record<'oneRunOfEachMs' | 'addedToTaskMs' | 'ratio', number> & { ran: string };

export function measureChecks(): Promise<Cost> {
  return inScratch(async (scratch) => {
    const [folder, home] = [join(scratch, 'project'), join(scratch, 'home')];
    makeProject(folder);
    const rounds: { byHand: number; added: number; ran: string }[] = [];
    while (rounds.length <= RUNS) {
      rmSync(join(folder, '.junior'), { recursive: true, force: true });
      await junior(home, ['check', '--accept', '--dir', folder]);
      const checked = await fix(folder, home);
      writeFileSync(join(folder, '.junior/sensors.json'), '{"sensors": []}');
      const bare = await fix(folder, home);
      const started = performance.now();
      for (const line of BY_HAND) execFileSync(line, { cwd: folder, shell: true, stdio: 'ignore' });
      rounds.push({ byHand: performance.now() - started, added: checked.ms - bare.ms, ran: checked.ran });
    }
    // The first round fills the caches.
    const warm = rounds.slice(1);
    return {
      ran: warm[0]?.ran ?? '',
      oneRunOfEachMs: median(warm.map(({ byHand }) => byHand)),
      addedToTaskMs: median(warm.map(({ added }) => added)),
      ratio: median(warm.map(({ added, byHand }) => added / byHand)),
    };
  });
}

function makeProject(folder: string): void {
  const place = (path: string): string => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    return join(folder, path);
  };
  for (const [path, text] of Object.entries(FILES)) writeFileSync(place(path), text);
  for (const name of [...TOOLS, '.bin/biome', '.bin/tsc', '.bin/vitest'])
    symlinkSync(realpathSync(join(ROOT, 'node_modules', name)), place(`node_modules/${name}`));
}

/** Breaks a function, and times the task that mends it. `ran` names each check that was started. */
async function fix(folder: string, home: string): Promise<{ ms: number; ran: string }> {
  const path = 'src/scale0.ts';
  writeFileSync(join(folder, path), source(0, '+'));
  const { baseUrl, close } = await startScriptedServer([
    call('read_file', { path }),
    call('edit_file', { path, old_string: '+', new_string: '*' }),
    say('It multiplies now.'),
  ]);
  const started = performance.now();
  const args = ['Fix scale.', '--dir', folder, '--base-url', baseUrl, '--no-plan', '--json'];
  const { stdout } = await juniorRun(home, args).finally(close);
  const ms = performance.now() - started;
  const runs = stdout
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).run ?? [])
    .filter(({ command, sameAs }) => command && !sameAs);
  const unsound = runs.find(({ status }) => status !== 'passed');
  if (unsound) throw new Error(`${unsound.sensor} did not pass: ${unsound.summary}`);
  return { ms, ran: runs.map(({ sensor }) => sensor).join(', ') };
}
