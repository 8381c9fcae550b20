import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { acceptSensors } from '../../src/checks/check-folder.ts';
import { git, read, repository } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { expectOnlyGrowth, lastTold } from '../support/requests.ts';
import { addHook, edit, look, MATH, MATH_TEST, missing, sensorsFile, typescriptProject, write } from './projects.ts';

type Chat = ReturnType<ReturnType<typeof openJunior>['chat']>;

/** A chat in a folder whose detected checks were accepted. */
async function checkedChat(model: { baseUrl: string }, folder: string) {
  const junior = openJunior(model);
  await acceptSensors(junior.store, folder, () => {});
  return { ...junior.chat(folder), home: junior.home };
}

/** Each sensor's verdicts, in order. */
function verdicts(chat: Chat, sensor: string) {
  return chat.events('check.ran').flatMap(({ run }) => (run.sensor === sensor ? run.status : []));
}

test('Biome, tsc, Vitest, a git hook and CI each catch an error, which is then fixed', {
  timeout: 400_000,
}, async () => {
  const folder = typescriptProject({
    '.github/workflows/ci.yml': 'on: push\njobs: {ci: {steps: [{run: sh check-changelog.sh}]}}\n',
    'check-changelog.sh':
      'test -f CHANGELOG.md || ! grep -q Sum src/math.ts || { echo "error: CHANGELOG.md is missing"; exit 1; }\n',
  });
  addHook(folder, 'pre-commit', 'if grep -n TODO src/math.ts; then echo "no TODO in a commit"; exit 1; fi');
  const model = await scriptedModel([
    look('src/math.ts'),
    edit('src/math.ts', 'return a + b;', 'debugger;return   a+b // TODO'),
    edit('src/math.ts', 'debugger;\n  return a + b;', 'return "a" + b;'),
    say('Done.'),
    edit('src/math.ts', '"a" + b', 'a + b'),
    call('git_commit', { message: 'Add' }),
    edit('src/math.ts', '// TODO', '// Sum.'),
    call('git_commit', { message: 'Add' }),
    say('Done.'),
    write('CHANGELOG.md', 'Adds.\n'),
    say('Done.'),
  ]);
  const chat = await checkedChat(model, folder);
  await chat.work('Explain add.');
  expect((await chat.approveAll()).status).toBe('idle');

  expect(lastTold(model, 2)).toMatch(/The formatter then changed src\/math\.ts[\s\S]*noDebugger/);
  expect(lastTold(model, 3)).not.toMatch(/found|formatter/);
  expect(lastTold(model, 4)).toMatch(/TS2322[\s\S]*expected 'a2' to be 3[\s\S]*Fix the code, not the tests/);
  expect(lastTold(model, 6)).toContain('no TODO in a commit');
  expect(lastTold(model, 9)).toContain('CHANGELOG.md is missing');
  expect(verdicts(chat, 'git hooks')).toEqual(['failed', 'passed']);
  expect(verdicts(chat, 'sh check-changelog.sh')).toEqual(['failed', 'passed']);
  expect(
    chat.events('task.finished')[0]?.checks.filter(({ status, sameAs }) => status !== 'passed' && !sameAs),
  ).toEqual([]);
  const tidied = chat.events('files.changed').flatMap(({ by, changes }) => (by === 'check' ? changes : []));
  expect(tidied).toMatchObject([{ path: 'src/math.ts' }]);
  expect(read(folder, 'src/math.ts')).toBe(MATH.replace('a + b;', 'a + b; // Sum.'));
  expect(git(folder, 'status', '--porcelain')).toBe('?? .junior/\n?? CHANGELOG.md');
  expect(readdirSync(join(chat.home, 'copies'))).toEqual([]);
  expectOnlyGrowth(model);
});

test('what Biome, tsc and Vitest reported before the task is not held against it', { timeout: 400_000 }, async () => {
  const folder = typescriptProject({
    'src/math.ts': `${MATH}\nexport const old: number = "text";\ndebugger;\n`,
    'src/math.test.ts': `${MATH_TEST}\ntest("was broken", () => {\n  expect(add(1, 1)).toBe(3);\n});\n`,
  });
  const model = await scriptedModel([
    look('src/math.ts'),
    edit(
      'src/math.ts',
      'export function',
      '// Moves\n// every line.\nexport const fresh: boolean = 1;\nexport function',
    ),
    say('Done.'),
    edit('src/math.ts', '= 1;', '= true;'),
    say('Done.'),
  ]);
  const chat = await checkedChat(model, folder);
  await chat.work('Add a flag.');
  await chat.approveAll();

  expect(lastTold(model, 2)).not.toContain('noDebugger');
  expect(lastTold(model, 3)).toContain("'boolean'");
  expect(lastTold(model, 3)).not.toMatch(/'string'|was broken/);
  expect(verdicts(chat, 'biome lint')).toEqual(['inherited', 'inherited']);
  expect(verdicts(chat, 'tsc')).toEqual(['failed', 'inherited']);
  expect(verdicts(chat, 'related tests')).toEqual(['skipped']);
  expect(verdicts(chat, 'tests')).toEqual(['inherited', 'inherited']);
  expect(chat.events('step.ended')).toMatchObject([{ failing: false }]);
});

test('ruff and pytest catch new errors beside old ones', { timeout: 400_000 }, async ({ skip }) => {
  const absent = missing('ruff --version', 'python3 -m pytest --version');
  skip(absent !== undefined, `"${absent}" does not run`);
  const folder = repository({
    'pyproject.toml': '[dependency-groups]\ndev = ["ruff", "pytest"]\n',
    'calc.py': 'import os\n\n\ndef add(a, b):\n    return a + b\n',
    'test_calc.py':
      'from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n\n\ndef test_old():\n    assert add(1, 0) == 9\n',
  });
  const model = await scriptedModel([
    look('calc.py'),
    edit('calc.py', 'import os\n', 'import os\nimport sys\n'),
    edit('calc.py', 'import sys\n\n\ndef add(a, b):\n    return a + b', '\n\ndef add(a, b):\n    return a - b'),
    say('Done.'),
    edit('calc.py', 'a - b', 'b + a'),
    say('Done.'),
  ]);
  const chat = await checkedChat(model, folder);
  await chat.work('Swap the terms.');
  await chat.approveAll();

  expect(lastTold(model, 2)).toContain('`sys` imported but unused');
  expect(lastTold(model, 2)).not.toContain('`os`');
  expect(lastTold(model, 4)).toContain('test_add');
  expect(lastTold(model, 4)).not.toContain('test_old');
  expect(verdicts(chat, 'ruff check')).toEqual(['failed', 'inherited', 'inherited']);
  expect(verdicts(chat, 'pytest')).toEqual(['failed', 'inherited']);
  expect(git(folder, 'status', '--porcelain')).toBe(' M calc.py\n?? .junior/');
});

test.for([
  {
    tool: 'python3 -m pytest --version',
    files: {
      Makefile: 'test:\n\tpython3 -m pytest --no-summary\n',
      'rate.py': 'def heavy(kg):\n    return kg > 10\n',
      'test_rate.py':
        'import pytest\nfrom rate import heavy\n\n@pytest.mark.parametrize("kg", [1, 10, 11])\ndef test_heavy(kg):\n    assert heavy(kg) == (kg >= 10)\n',
    },
    path: 'rate.py',
    command: 'make test',
    broken: 'test_heavy[1]',
  },
  {
    tool: 'npm --version',
    files: {
      'package.json': '{"scripts": {"test": "node --test"}}',
      'rate.js': 'exports.heavy = (kg) => kg > 10;\n',
      'rate.test.js':
        "for (const kg of [1, 10, 11])\n  require('node:test')(kg + ' kg', () => require('node:assert').equal(require('./rate').heavy(kg), kg >= 10));\n",
    },
    path: 'rate.js',
    command: 'npm test',
    broken: '> 1 kg',
  },
])('a hand-written "$command" names the case that broke, though another was mended', async (project, { skip }) => {
  skip(missing(project.tool, 'make --version') !== undefined, `"${project.tool}" or make does not run`);
  const { files, path, command, broken } = project;
  const folder = repository({ ...files, ...sensorsFile([{ name: 'tests', level: 'step', command }]) });
  const model = await scriptedModel([
    look(path),
    edit(path, '> 10', '> 0'),
    say('Done.'),
    edit(path, '> 0', '>= 10'),
    say('Done.'),
  ]);
  const chat = await checkedChat(model, folder);
  await chat.work('Ten kilos are heavy.');

  expect(lastTold(model, 3).match(/^FAILED .*/gm)).toEqual([expect.stringContaining(broken)]);
  expect(verdicts(chat, 'tests')).toEqual(['failed', 'passed']);
});

test('php -l catches what the grammar lets through', async ({ skip }) => {
  skip(missing('php --version') !== undefined, 'PHP is not installed');
  const model = await scriptedModel([
    write('lib.php', '<?php\nfunction f($a, $a) {}\n'),
    edit('lib.php', '$a, $a', '$a, $b'),
    say('Done.'),
  ]);
  const chat = await checkedChat(model, repository({ 'index.php': '<?php\n' }));
  await chat.work('Add f.');
  await chat.approveAll();

  expect(lastTold(model, 1)).toContain('Redefinition of parameter $a');
  expect(verdicts(chat, 'php -l')).toEqual(['failed', 'passed']);
});

test('gofmt, go vet and go test catch new errors beside an old one', { timeout: 1_800_000 }, async ({ skip }) => {
  skip(missing('go version') !== undefined, 'Go is not installed');
  const failsUnless = (name: string, sum: number) =>
    `\nfunc Test${name}(t *testing.T) {\n\tif Add(1, 2) != ${sum} {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n`;
  const folder = repository({
    'go.mod': 'module calc\n\ngo 1.18\n',
    'calc.go': 'package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n',
    'calc_test.go': `package calc\n\nimport "testing"\n${failsUnless('Add', 3)}${failsUnless('Old', 9)}`,
  });
  const model = await scriptedModel([
    look('calc.go'),
    edit('calc.go', 'return a + b', 'return   a+c'),
    say('Done.'),
    edit('calc.go', 'a + c', 'a - b'),
    say('Done.'),
    edit('calc.go', 'a - b', 'b + a'),
    say('Done.'),
  ]);
  const chat = await checkedChat(model, folder);
  await chat.work('Swap the terms.');
  await chat.approveAll();

  expect(lastTold(model, 2)).toContain('The formatter then changed calc.go');
  expect(lastTold(model, 3)).toContain('undefined: c');
  expect(lastTold(model, 5)).toContain('TestAdd');
  expect(lastTold(model, 5)).not.toContain('TestOld');
  expect(verdicts(chat, 'go vet')).toEqual(['failed', 'passed', 'passed']);
  expect(verdicts(chat, 'go test -short')).toEqual(['skipped']);
  expect(verdicts(chat, 'go test')).toEqual(['failed', 'failed', 'inherited']);
});

test('rustfmt, cargo check and cargo test catch new errors beside an old one', { timeout: 900_000 }, async ({
  skip,
}) => {
  const absent = missing('cargo --version', 'rustfmt --version');
  skip(absent !== undefined, `"${absent}" does not run`);
  const failsUnless = (name: string, sum: number) =>
    `\n#[test]\nfn ${name}() {\n    assert_eq!(add(1, 2), ${sum});\n}\n`;
  const folder = repository({
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs': `mod untidy;\n\npub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n${failsUnless('adds', 3)}${failsUnless('was_broken', 9)}`,
    'src/untidy.rs': '//! Left as it is.\n\n\n\n',
  });
  const model = await scriptedModel([
    look('src/lib.rs'),
    edit('src/lib.rs', 'a + b', 'a+c'),
    say('Done.'),
    edit('src/lib.rs', 'a + c', 'a - b'),
    say('Done.'),
    edit('src/lib.rs', 'a - b', 'b + a'),
    say('Done.'),
  ]);
  const chat = await checkedChat(model, folder);
  await chat.work('Swap the terms.');
  await chat.approveAll();

  expect(lastTold(model, 2)).toContain('The formatter then changed src/lib.rs');
  expect(lastTold(model, 3)).toContain('cannot find value `c`');
  expect(lastTold(model, 5)).toMatch(/'adds'.* panicked/);
  expect(lastTold(model, 5)).not.toMatch(/'was_broken'|\/rustc\//);
  expect(verdicts(chat, 'cargo check')).toEqual(['failed', 'passed', 'passed']);
  expect(verdicts(chat, 'cargo test')).toEqual(['failed', 'failed', 'inherited']);
  expect(git(folder, 'status', '--porcelain')).toBe(' M src/lib.rs\n?? .junior/');
});
