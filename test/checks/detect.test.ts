import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { detect, detectOrRefuse } from '../../src/checks/detect/index.ts';
import { probesFor } from '../../src/checks/probes.ts';
import { readSensorsFile, spellSensorsFile } from '../../src/checks/records.ts';
import { SENSORS_PATH } from '../../src/protocol/checks.ts';
import { Problem } from '../../src/protocol/problem.ts';
import { commitHooks } from '../../src/workspace/git.ts';
import { git, put, repository, scratch } from '../support/folders.ts';

const found = async (files: Parameters<typeof scratch>[0]) =>
  (await detect(scratch(files))).sensors.map(({ level, name }) => `${level} ${name}`);

const node = JSON.stringify({
  scripts: { test: 'vitest run', build: 'vite build' },
  devDependencies: { '@biomejs/biome': '2', typescript: '7', vitest: '5', knip: '5' },
});

test.each([
  [
    { 'package.json': node, 'tsconfig.json': '{}' },
    [
      'edit biome format',
      'edit biome lint',
      'step tsc',
      'step related tests',
      'task tests',
      'task build',
      'health dead code',
    ],
  ],
  [
    { 'pyproject.toml': '[dependency-groups]\ndev = ["ruff", "pytest", "mypy"]\n' },
    ['edit ruff check', 'step mypy', 'step pytest'],
  ],
  [
    { 'go.mod': 'module a\n' },
    ['edit gofmt', 'step go vet', 'step go test -short', 'task go test', 'health go mod tidy'],
  ],
  [{ 'Cargo.toml': '[package]\n' }, ['edit rustfmt', 'step cargo check', 'step cargo test']],
  [{ 'composer.json': '{"require-dev": {"phpunit/phpunit": "11"}}' }, ['edit php -l', 'step phpunit']],
  [
    { 'pyproject.toml': 'description = "In black and white"\n# No mypy yet.\ndev = ["pytest"] # or ruff\n' },
    ['step pytest'],
  ],
  [{ 'notes.md': '', 'a.py': '' }, []],
  [{ 'a.py': '', '.venv/Scripts/pip.exe': '' }, ['health pip check']],
  [{ 'package.json': '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}' }, []],
  [{ 'package.json': '{broken', '.github/workflows/ci.yml': ': [' }, []],
])('detects what the files declare (%#)', async (files, sensors) => {
  expect(await found(files)).toEqual(sensors);
});

const json = (value: object) => JSON.stringify(value);
const formatterOf = async (files: Record<string, string>) =>
  (await detect(scratch(files))).sensors.find(({ role }) => role === 'format')?.name;
const installed = (name: string, rest = {}) => ({
  'package.json': json({ devDependencies: { [name]: '1' }, ...rest }),
});

test.each([
  [{ 'pyproject.toml': '[tool.ruff.lint]\nselect = ["F"]\n[tool.isort]\nprofile = "black"\n' }, undefined],
  [{ 'ruff.toml': '[format]\nquote-style = "single"\n' }, 'ruff format'],
  [{ 'requirements.txt': 'ruff\nblack\n' }, 'black'],
  [{ 'requirements.txt': 'ruff\nblack\n', '.pre-commit-config.yaml': '- id: ruff-format\n' }, 'ruff format'],
  [installed('prettier'), undefined],
  [installed('prettier', { scripts: { format: 'prettier --write .' } }), 'prettier'],
  [{ ...installed('prettier'), '.prettierrc': '{}' }, 'prettier'],
  [installed('@biomejs/biome', { scripts: { lint: 'biome lint' } }), undefined],
  [{ ...installed('@biomejs/biome'), 'biome.jsonc': '// Off.\n{"formatter": {"enabled": false}}' }, undefined],
  [{ 'go.mod': '', Makefile: 'fmt:\n\tgofumpt -w .\n' }, 'gofumpt'],
])('only a formatter that the project uses is proposed (%#)', async (files, name) => {
  expect(await formatterOf(files)).toBe(name);
});

test.each([
  [{ 'pom.xml': '', mvnw: '', 'build.gradle': '', 'core/pom.xml': '' }, ['./mvnw -B -ntp -fae test']],
  [{ 'settings.gradle.kts': '', 'app/build.gradle.kts': '' }, ['gradle test --continue --console=plain']],
  [
    { 'A.sln': 'A.Tests.csproj', 'A.Tests/A.Tests.csproj': 'Test.Sdk' },
    ['dotnet build "A.sln" --nologo', 'dotnet test "A.sln" --nologo'],
  ],
  [{ Makefile: 'lint:\n\tshellcheck a\ncheck: all\n\t./t\ndeploy:\n\t./d\n' }, ['make lint', 'make check']],
  [{ justfile: 'test *args:\n  ./t\nlint path:\n  ./l\n' }, ['just test']],
  [{ 'package.json': json({ scripts: { test: 'node --test' } }), Makefile: 'test:\n\t$(RUN) test\n' }, ['npm test']],
])('detects builds and targets (%#)', async (files, commands) => {
  expect((await detect(scratch(files))).sensors.map(({ command }) => command)).toEqual(commands);
});

test("a workspace's packages have their own checks, which their dependencies wake too", async () => {
  const member = (name: string, dependencies = {}) => json({ name, dependencies, scripts: { test: 'node --test' } });
  const files = {
    'package.json': '{}',
    'pnpm-workspace.yaml': 'packages: ["libs/*", "!libs/old"]',
    'libs/core/package.json': member('core'),
    'libs/ui/package.json': member('ui', { core: 'workspace:*' }),
    'libs/old/package.json': member('old'),
    'api/pyproject.toml': 'dev = ["pytest"]',
    'api/tests/fixtures/package.json': member('sample'),
    'examples/a/go.mod': '',
  };
  const root = scratch(files);
  const { sensors } = await detect(root);
  const woken = async (path: string) => (await probesFor(root, sensors, [path])).map(({ sensor }) => sensor.name);
  expect(sensors[0]).toMatchObject({ command: 'pnpm test', dir: 'libs/core' });
  expect(await woken('libs/core/a.js')).toEqual(['tests (libs/core)', 'tests (libs/ui)']);
  expect(await woken('libs/ui/a.js')).toEqual(['tests (libs/ui)']);
  expect([await woken('api/rates.csv'), await woken('a.py')]).toEqual([['pytest (api)'], []]);

  const broken = await detect(scratch({ ...files, 'pnpm-workspace.yaml': 'packages: [' }));
  expect(broken.problems).toEqual([expect.stringContaining('pnpm-workspace.yaml is not valid YAML')]);

  const delegating = { ...files, 'package.json': json({ scripts: { test: 'pnpm -r test' } }) };
  expect(await found(delegating)).toEqual(['step tests', 'step pytest (api)']);
});

test('takes the checks from CI and the pre-push hook, and nothing that installs or ships', async () => {
  const workflow = `on: [push]
jobs:
  ci:
    steps:
      - run: npm ci
      - run: |
          npm run test
          npm run e2e && npm publish
      - run: make check
        working-directory: api
      - run: npm run test -- --token \${{ secrets.TOKEN }}
      - run: npm run deploy:test
      - run: uv run --with dist/*.whl pytest
`;
  expect(
    await found({
      'package.json': '{"scripts": {"test": "node --test"}}',
      '.github/workflows/ci.yml': workflow,
      '.github/workflows/nightly.yml': 'on: schedule\njobs: {a: {steps: [{run: make soak-test}]}}',
      '.git/config': '[core]\n\thooksPath = .githooks\n',
      '.githooks/pre-push': '#!/bin/sh\ngit lfs pre-push "$@"\n./scripts/lint.sh || exit 1\n',
    }),
  ).toEqual(['step tests', 'task npm run e2e', 'task cd api && make check', 'task ./scripts/lint.sh']);
});

test('offers an analyser only to a loosely typed project that has none, and writes nothing', async () => {
  const tools = async (files: Record<string, string>) => (await detect(scratch(files))).offers.map(({ tool }) => tool);
  expect(await tools({ 'package.json': '{}', 'a.py': '', 'index.php': '' })).toEqual(['checkJs', 'mypy', 'PHPStan']);
  expect(await tools({ 'package.json': node, 'tsconfig.json': '{}', 'mypy.ini': '', 'a.py': '' })).toEqual([]);
  const folder = scratch({ 'package.json': node });
  await detect(folder);
  expect(readdirSync(folder)).toEqual(['package.json']);
});

test('what is detected survives the file, however an editor saves it', async () => {
  const folder = scratch({ 'package.json': `\ufeff${node}`, 'tsconfig.json': '{}' });
  const file = { sensors: (await detect(folder)).sensors };
  const text = `\ufeff${spellSensorsFile(file).replaceAll('\n', '\r\n')}`;
  expect(file.sensors).toHaveLength(7);
  for (const saved of [text, Buffer.from(text, 'utf16le')]) {
    put(folder, { [SENSORS_PATH]: saved });
    expect(readSensorsFile(folder)).toEqual(file);
  }
});

test.each(['package.json', 'composer.json'])('a broken %s is not taken for a project with no checks', async (name) => {
  await expect(detectOrRefuse(scratch({ [name]: '{\n"a": 1,\n}' }))).rejects.toThrow(`${name}, line 3`);
});

const sensor = { name: 'a', level: 'step', command: 'true' };

test.each([
  ['{\n"sensors": [,]\n}', 'line 2'],
  [{ sensors: [sensor, { ...sensor, name: 'b', level: 'often' }] }, 'sensors[1].level'],
  [{ sensors: [sensor, sensor] }, 'sensors[1].name'],
  [{ sensors: [{ ...sensor, comand: 'x' }] }, 'comand'],
  [{ sensors: [{ ...sensor, measure: '(' }] }, 'sensors[0].measure'],
  [{ sensors: [{ ...sensor, command: 'a\0' }] }, 'sensors[0].command'],
  [{ sensors: [{ ...sensor, dir: 'a/../..' }] }, 'sensors[0].dir'],
  [{ sensors: [], reviewRules: ['a', 'b', 'c', 'd'] }, 'reviewRules'],
])('a mistake in the file is named (%#)', (content, named) => {
  const folder = scratch({ [SENSORS_PATH]: typeof content === 'string' ? content : JSON.stringify(content) });
  expect(() => readSensorsFile(folder)).toThrow(SENSORS_PATH);
  expect(() => readSensorsFile(folder)).toThrow(named);
});

test('no content makes detection fail, or the file fail without a reason', async () => {
  const folder = scratch();
  const names = ['package.json', 'composer.json', '.gitlab-ci.yml', '.github/workflows/a.yml', SENSORS_PATH];
  await fc.assert(
    fc.asyncProperty(fc.oneof(fc.json(), fc.string()), async (text) => {
      put(folder, Object.fromEntries(names.map((name) => [name, text])));
      expect((await detect(folder)).sensors.map(({ name }) => name)).toEqual(['php -l']);
      expect(() => readSensorsFile(folder)).toThrow(Problem);
    }),
    { seed: 7, numRuns: 60 },
  );
});

test('a pipeline that is not YAML is named with its line, and the others still count', async () => {
  const { sensors, problems } = await detect(
    scratch({
      '.github/workflows/ci.yml': 'on: push\njobs: a: b\n',
      '.gitlab-ci.yml': 'spec: {}\n---\na: 1\na: 2\nunit: {script: [!reference [.setup], make test]}\n',
    }),
  );
  expect(sensors.map(({ command }) => command)).toEqual(['make test']);
  expect(problems).toEqual([expect.stringMatching(/^\.github\/workflows\/ci\.yml is not valid YAML.* line 2\b.*\.$/)]);
});

test("a step's checks that compile have time to fill an empty cache", async () => {
  const { sensors } = await detect(scratch({ 'go.mod': '', 'Cargo.toml': '' }));
  expect(sensors.filter(({ level }) => level === 'step').map(({ seconds }) => seconds)).toEqual([
    1_200, 1_200, 1_200, 1_200,
  ]);
});

test('commit hooks are found from a worktree, a subfolder and a hooks folder elsewhere', async () => {
  const [main, worktree] = [repository({ 'ui/a': '' }), join(scratch(), 'south')];
  put(main, { '.git/hooks/pre-commit': '#!/bin/sh\n' });
  git(main, 'worktree', 'add', '-q', worktree);
  expect([await commitHooks(worktree), await commitHooks(join(main, 'ui'))]).toEqual([['pre-commit'], ['pre-commit']]);

  git(main, 'config', 'core.hooksPath', scratch({ 'commit-msg': '#!/bin/sh\n' }));
  expect([await commitHooks(main), await commitHooks(scratch())]).toEqual([['commit-msg'], []]);
});

test("a package that is opened alone gets the tools of its repository's top", async () => {
  const top = repository({
    'package.json': node,
    'tsconfig.json': '{}',
    'pnpm-lock.yaml': '',
    'ui/package.json': json({ scripts: { build: 'a' } }),
  });
  const { sensors } = await detect(join(top, 'ui'));
  expect(sensors.map(({ name }) => name)).toEqual(expect.arrayContaining(['biome format', 'biome lint', 'tsc']));
  expect(sensors.find(({ role }) => role === 'build')?.command).toBe('pnpm run build');
});

test('a tool that an installed project lacks is named and left out, and so is building a package', async () => {
  const { sensors, problems } = await detect(
    scratch({
      'composer.json': '{}',
      'psalm.xml': '',
      'vendor/autoload.php': '',
      '.gitlab-ci.yml': 'a: {script: [uv build]}',
    }),
  );
  expect(sensors.filter(({ name }) => name !== 'php -l')).toEqual([]);
  expect(problems).toEqual([expect.stringMatching(/not installed: .*psalm/)]);
});

test("a folder inside a Go module gets the module's checks", async () => {
  const top = repository({ 'go.mod': 'module a\n', 'doc/a.go': '', 'site/index.md': '' });
  const commands = async (folder: string) => (await detect(join(top, folder))).sensors.map(({ command }) => command);
  expect([await commands('doc'), await commands('site')]).toEqual([expect.arrayContaining(['go test ./...']), []]);
});
