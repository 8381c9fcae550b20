import { parse } from 'jsonc-parser';
import type { Sensor } from '../../protocol/checks.ts';
import { fieldsOf } from '../../protocol/tools.ts';
import { analyserOffer, type Detected, invocationsIn, manifestOf, type Project } from './project.ts';

const CODE = ['*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}'];
const CODE_AND_DATA = [...CODE, '*.{json,jsonc,css}'];

export function detectJavaScript(project: Project): Detected {
  if (!project.has(/^package\.json$/)) return { sensors: [] };
  const manifest = manifestOf(project, 'package.json');
  const homes = [project, ...(project.outer ? [project.outer] : [])];
  const textOf = (name: string): string => homes.map((home) => home.text(name)).find(Boolean) ?? '';
  const shared = project.outer && fieldsOf(manifestOf(project.outer, 'package.json').devDependencies);
  const packages = { ...shared, ...fieldsOf(manifest.dependencies), ...fieldsOf(manifest.devDependencies) };
  const scripts = fieldsOf(manifest.scripts);
  const uses = (name: string): boolean => name in packages;
  const runner =
    ['pnpm', 'yarn', 'bun'].find((name) =>
      [...homes, project.top].some(
        (folder) =>
          folder?.has(RegExp(`^${name}[.-](lock|workspace)`)) ||
          (folder && String(manifestOf(folder, 'package.json').packageManager).startsWith(name)),
      ),
    ) ?? 'npm';
  const script = (...names: string[]): string | undefined => {
    const name = names.find((name) => typeof scripts[name] === 'string' && !/no test specified/.test(scripts[name]));
    return name && (name === 'test' && runner !== 'bun' ? `${runner} test` : `${runner} run ${name}`);
  };
  const sensor = (base: Omit<Sensor, 'command'>, command: string | false | undefined): Sensor | false =>
    command ? { ...base, command } : false;

  const biome = uses('@biomejs/biome') && '--no-errors-on-unmatched --colors=off';
  const invoked = homes.map(invocationsIn).join('\n');
  const hasSettings = homes.some(
    (home) => home.has(/^\.prettierrc|^prettier\.config\./) || 'prettier' in manifestOf(home, 'package.json'),
  );
  // Prettier is also a library, and Biome is also used only to lint.
  const prettier = uses('prettier') && (hasSettings || /\bprettier (-|\S*[.*/])/.test(invoked));
  const biomeSettings = textOf('biome.json') || textOf('biome.jsonc');
  const biomeFormatter = fieldsOf(parse(biomeSettings)).formatter;
  const onlyLints = biomeFormatter
    ? fieldsOf(biomeFormatter).enabled === false
    : /\bbiome lint\b/.test(invoked) && !/\bbiome (format|check|ci)\b/.test(invoked);
  const dprint = project.has(/^\.?dprint\.jsonc?$/);
  const formatter =
    (prettier && 'prettier --write --ignore-unknown {file}') ||
    (dprint && 'dprint fmt --allow-no-files {file}') ||
    (biome && !onlyLints && `biome format --write ${biome} {file}`);
  const tsconfig = textOf('tsconfig.json');
  const checksJs = /"checkJs"\s*:\s*true/.test(project.text('jsconfig.json'));
  const compiler = uses('vue-tsc') ? 'vue-tsc' : uses('typescript') && 'tsc';
  // A root file that only lists references checks nothing unless it is built.
  const target = /"references"/.test(tsconfig) ? '--build' : tsconfig ? '--noEmit' : checksJs && '-p jsconfig.json';
  const types =
    script('typecheck', 'type-check', 'check-types', 'types') ??
    (compiler && target && `${compiler} ${target} --pretty false`);
  const related =
    (uses('vitest') && 'vitest related --run --passWithNoTests {files}') ||
    (uses('jest') && 'jest --passWithNoTests --findRelatedTests {files}');

  return {
    sensors: [
      sensor(
        {
          name: prettier ? 'prettier' : dprint ? 'dprint' : 'biome format',
          level: 'edit',
          role: 'format',
          files: CODE_AND_DATA,
        },
        formatter,
      ),
      sensor(
        { name: 'biome lint', level: 'edit', role: 'lint', files: CODE_AND_DATA },
        biome && `biome lint ${biome} --diagnostic-level=error --max-diagnostics=none {files}`,
      ),
      sensor({ name: 'eslint', level: 'edit', role: 'lint', files: CODE }, uses('eslint') && 'eslint --quiet {files}'),
      sensor({ name: 'tsc', level: 'step', role: 'types', files: [...CODE, '*.vue', '[tj]sconfig*.json'] }, types),
      sensor({ name: 'related tests', level: 'step', role: 'tests', files: CODE }, related),
      sensor({ name: 'lint', level: 'task', role: 'lint' }, script('lint')),
      sensor(
        { name: 'tests', level: related ? 'task' : 'step', role: 'tests' },
        script('test') ?? ((uses('vitest') && 'vitest run') || (uses('jest') && 'jest')),
      ),
      sensor({ name: 'build', level: 'task', role: 'build' }, script('build')),
      sensor({ name: 'end-to-end tests', level: 'task', role: 'e2e' }, script('test:e2e', 'e2e')),
      sensor({ name: 'dead code', level: 'health' }, uses('knip') && 'knip'),
      sensor({ name: 'dependency drift', level: 'health' }, project.has(/^package-lock\.json$/) && 'npm ls'),
      sensor(
        { name: 'coverage', level: 'health', measure: 'All files\\s*\\|\\s*([\\d.]+)' },
        uses('@vitest/coverage-v8') || uses('@vitest/coverage-istanbul')
          ? 'vitest run --coverage --coverage.reporter=text'
          : uses('jest') && 'jest --coverage --coverageReporters=text',
      ),
      sensor(
        { name: 'mutation tests', level: 'health', measure: 'All files\\s*\\|\\s*([\\d.]+)' },
        uses('@stryker-mutator/core') && 'stryker run',
      ),
    ],
    offer:
      !types &&
      !tsconfig &&
      analyserOffer(
        'JavaScript',
        'checkJs',
        'Add typescript as a development dependency, and a jsconfig.json with "checkJs": true.',
      ),
  };
}
