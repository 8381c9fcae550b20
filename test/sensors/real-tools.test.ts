import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, read, repository } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { expectOnlyGrowth, lastTold } from '../support/requests.ts';
import { addHook, edit, look, MATH, MATH_TEST, missing, typescriptProject, write } from './projects.ts';

type Chat = ReturnType<ReturnType<typeof openJunior>['chat']>;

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
  const junior = openJunior(model);
  const chat = junior.chat(folder);

  expect((await chat.work('Explain add.')).waiting?.approval.kind).toBe('sensors');
  expect(readdirSync(folder)).not.toContain('.junior');
  expect((await chat.approveAll()).status).toBe('idle');

  expect(lastTold(model, 2)).toMatch(/The formatter then changed src\/math\.ts[\s\S]*noDebugger/);
  expect(lastTold(model, 3)).not.toMatch(/found|formatter/);
  expect(lastTold(model, 4)).toMatch(/TS2322[\s\S]*expected 'a2' to be 3[\s\S]*Fix the code, not the tests/);
  expect(lastTold(model, 6)).toContain('no TODO in a commit');
  expect(lastTold(model, 9)).toContain('CHANGELOG.md is missing');
  expect(verdicts(chat, 'git hooks')).toEqual(['failed', 'passed']);
  expect(verdicts(chat, 'sh check-changelog.sh')).toEqual(['failed', 'passed']);
  expect(chat.events('task.finished')[0]?.checks.filter(({ status }) => status !== 'passed')).toEqual([]);
  const tidied = chat.events('files.changed').flatMap(({ by, changes }) => (by === 'check' ? changes : []));
  expect(tidied).toMatchObject([{ path: 'src/math.ts' }]);
  expect(read(folder, 'src/math.ts')).toBe(MATH.replace('a + b;', 'a + b; // Sum.'));
  expect(git(folder, 'status', '--porcelain')).toBe('?? .junior/\n?? CHANGELOG.md');
  expect(readdirSync(join(junior.home, 'copies'))).toEqual([]);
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
  const chat = openJunior(model).chat(folder);
  await chat.work('Add a flag.');
  await chat.approveAll();

  expect(lastTold(model, 2)).not.toContain('noDebugger');
  expect(lastTold(model, 3)).toContain("'boolean'");
  expect(lastTold(model, 3)).not.toMatch(/'string'|was broken/);
  expect(verdicts(chat, 'biome lint')).toEqual(['inherited', 'inherited']);
  expect(verdicts(chat, 'tsc')).toEqual(['failed', 'inherited']);
  expect(verdicts(chat, 'related tests')).toEqual(['inherited', 'inherited']);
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
  const chat = openJunior(model).chat(folder);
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

test('php -l catches what the grammar lets through', async ({ skip }) => {
  skip(missing('php --version') !== undefined, 'PHP is not installed');
  const model = await scriptedModel([
    write('lib.php', '<?php\nfunction f($a, $a) {}\n'),
    edit('lib.php', '$a, $a', '$a, $b'),
    say('Done.'),
  ]);
  const chat = openJunior(model).chat(repository({ 'index.php': '<?php\n' }));
  await chat.work('Add f.');
  await chat.approveAll();

  expect(lastTold(model, 1)).toContain('Redefinition of parameter $a');
  expect(verdicts(chat, 'php -l')).toEqual(['failed', 'passed']);
});
