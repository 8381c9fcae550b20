import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listHooks, setTrust } from '../../src/hooks/trust.ts';
import { CLAUDE, hookFile } from '../hooks/hook-files.ts';
import { git, put, read, repository } from '../support/folders.ts';
import { call, together } from '../support/model.ts';
import { chatOn, needServer } from './support.ts';

const TYPESCRIPT = {
  files: {
    'tsconfig.json': '{"compilerOptions":{"strict":true,"module":"nodenext","noEmit":true}}',
    '.gitignore': 'node_modules\n',
    'node_modules/tax/package.json': '{"name":"tax","types":"index.d.ts"}',
    'node_modules/tax/index.d.ts':
      '/** Adds the tax. */\nexport declare function withTax(net: number, rate?: number): number;\nexport declare function unused(code: string): void;\n',
    'src/price.ts':
      "import { withTax } from 'tax';\nexport function total(net: number): number {\n  return withTax(net);\n}\n",
    'src/till.ts':
      "import { total } from './price.js';\r\nexport const old: string = 1;\r\nexport const sum = ['😀合计', total(2)];\r\n",
    'src/other.ts': 'export const basket = { total: () => 1 };\nbasket.total();\n',
  },
  home: 'src/price.ts',
  user: 'src/till.ts',
  breaking: ['total(net: number)', 'total(net: number, more: number)'],
  used: ['withTax', 'function withTax(net: number, rate?: number)'],
  unused: ['tax.unused', 'function unused(code: string)'],
};

const PROJECTS = {
  'TypeScript 7': TYPESCRIPT,
  'TypeScript 6': TYPESCRIPT,
  pyright: {
    files: {
      'price.py': 'import textwrap\ndef total(net: int):\n    return textwrap.dedent(str(net))\n',
      'till.py': 'from price import total\r\nold: str = 1\r\nboth = ["😀合计", total(2)]\r\n',
      'other.py': 'class Basket:\n    def total(self): pass\n',
    },
    home: 'price.py',
    user: 'till.py',
    breaking: ['total(net: int)', 'total(net: int, more: int)'],
    used: ['dedent', 'def dedent(text'],
    unused: ['os.path.commonpath', 'def commonpath('],
  },
  gopls: {
    files: {
      'go.mod': 'module shop\n\ngo 1.22\n',
      'price/price.go': 'package price; import "strconv"\nfunc Total(net int) string { return strconv.Itoa(net) }\n',
      'till/till.go':
        'package till; import "shop/price"\r\nvar Old = 1\r\nvar Both = []string{"😀合计", price.Total(2)}\r\n',
      'other/other.go': 'package other\ntype Basket struct{}\nfunc (Basket) Total() {}\n',
    },
    name: 'Total',
    home: 'price/price.go',
    user: 'till/till.go',
    old: ['var Old = 1', 'var Old string = 1'],
    breaking: ['Total(net int)', 'Total(net, more int)'],
    used: ['Itoa', 'func Itoa(i int) string'],
    unused: ['path/filepath.Clean', 'func Clean(path string) string'],
  },
  'rust-analyzer': {
    files: {
      'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': 'pub mod other;\npub mod price;\npub mod till;\n',
      'src/price.rs': '\npub fn total(net: i32) -> i32 { net }\n',
      'src/till.rs':
        'use crate::price::total;\r\npub fn old() { self::old(1); }\r\npub fn both() { let _ = ("😀合计", total(2)); }\r\n',
      'src/other.rs': 'pub fn total() {}\n',
    },
    home: 'src/price.rs',
    user: 'src/till.rs',
    breaking: ['total(net: i32)', 'total(net: i32, _more: i32)'],
  },
  clangd: {
    files: {
      'compile_flags.txt': '-xc\n',
      'price.h': '#include <stdlib.h>\nstatic inline int total(int net) { return abs(net); }\n',
      'till.c': '#include "price.h"\r\nint old = missing;\r\nint both(void) { return "😀合计"[0] + total(2); }\r\n',
      'other.c': 'struct basket { int total; };\n',
    },
    home: 'price.h',
    user: 'till.c',
    breaking: ['total(int net)', 'total(int net, int more)'],
    used: ['abs', 'int abs'],
  },
};

const edit = (path, old_string, new_string) => call('edit_file', { path, old_string, new_string });
const find = (name, rest = {}) => call('find_symbol', { name, ...rest });

/** A server's first start can outlast the wait after an edit, on a machine that is busy with other tests. */
async function started({ junior, folder }, path) {
  const { server } = junior.code.servers.serverFor({ root: folder, origins: [] }, path);
  await server.ask(100, (client) =>
    client.withTexts(new Map([[path, read(folder, path)]]), () => client.errorsIn(path)),
  );
}

describe.each(Object.entries(PROJECTS))(
  '%s',
  (server, { files, home, user, name = 'total', old, breaking, used, unused }) => {
    test('finds references, renames, reads a library, and reports only new errors', async (context) => {
      await needServer(context, server);
      const project = await chatOn({ ...files, 'README.md': `Call ${name}.\n` });
      const { one, make, folder, chat, notices, junior } = project;
      await started(project, user);

      const [exact, others] = (await one(find(name, { what: 'references', path: home }))).split('\n\n');
      expect(exact).toMatch(
        new RegExp(`^${name} \\(${home}:2\\) is on \\d lines, says .*\n${user}\n(1: .*\n)?3: .*😀合计`, 's'),
      );
      expect(exact).not.toContain('other');
      expect(others).toMatch(/^The name alone matches .*other\./s);
      for (const [symbol, signature] of [used, unused].filter(Boolean))
        expect(await one(find(symbol))).toContain(signature);

      const to = `${name}Due`;
      const renamed = await one(call('rename_symbol', { path: home, name, to }));
      expect(renamed).toMatch(
        new RegExp(`^Renamed ${name} to ${to} in 2 files: ${home}, ${user}.\nIt is left on .*README.md\n1: Call`, 's'),
      );
      expect(renamed).not.toContain('errors');
      for (const path of [home, user]) expect(read(folder, path)).toBe(files[path].replaceAll(name, to));
      expect(git(folder, 'diff', '--name-only').split('\n')).toEqual([home, user]);
      expect(chat.events('files.changed').map(({ changes }) => changes.length)).toEqual([2]);

      // The user takes the rename back, unknown to the server.
      git(folder, 'checkout', '.');
      if (old) put(folder, { [user]: files[user].replace(...old) });
      const [, broken] = await make(call('read_file', { path: home }), edit(home, ...breaking));
      expect(broken.split('\n').filter((line) => line.startsWith(user))).toEqual([
        expect.stringContaining(`${user}:3: `),
      ]);
      expect(broken).toMatch(/finds new errors after this change:\n/);
      expect(await make(edit(home, ...breaking.toReversed()))).toEqual(['Edited.']);

      expect(notices()).toEqual([]);
      expect(junior.code.servers.list(folder)[0].state).toBe('running');
      expect(git(folder, 'status', '--porcelain')).toBe(old ? ` M ${user}` : '');
    });
  },
);

test('the edits of one reply are judged together, and an error that stays is counted and not repeated', async (context) => {
  await needServer(context, 'TypeScript 7');
  const project = await chatOn(TYPESCRIPT.files);
  await started(project, 'src/till.ts');
  const { breaking, home, user } = TYPESCRIPT;
  expect(await project.make(together(edit(home, ...breaking), edit(user, 'total(2)', 'total(2, 3)')))).toEqual([
    'Edited.',
    'Edited.',
  ]);
  const [first, second, third, gone] = await project.make(
    edit(home, 'more: number', 'more: string'),
    edit(user, 'export const old', '\n\nexport const old'),
    edit(user, '2, 3', "2, '3'"),
    call('move_file', { path: home, to: 'src/cost.ts' }),
  );
  expect(first).toContain("src/till.ts:3: Argument of type 'number'");
  expect(second).toBe('Edited.\n\ntsc still finds 1 of the errors that it reported, in src/till.ts.');
  expect(third).toBe('Edited.');
  expect(gone).toContain("src/till.ts:1: Cannot find module './price.js'");
  expect(gone).not.toContain('not assignable');
});

test('an old error that an edit hid is not new when it shows again, and neither is the user’s', async (context) => {
  await needServer(context, 'TypeScript 7');
  const { home, user } = TYPESCRIPT;
  const project = await chatOn({
    ...TYPESCRIPT.files,
    [user]: "import { total } from './price.js';\nexport const old: string = total(1);\n",
  });
  await started(project, user);
  const [hiding, back] = await project.make(
    edit(home, 'function total', 'function due'),
    edit(home, 'function due', 'function total'),
  );
  expect([hiding, back]).toEqual([expect.stringContaining('has no exported member'), 'Edited.']);

  const { chat, replies, folder } = project;
  replies.push(
    edit(home, 'export function', '/** Sums. */\nexport function'),
    call('ask_user', { question: 'More?' }),
    edit(home, 'Sums', 'Adds'),
  );
  await chat.work('Go.');
  put(folder, { [home]: `${read(folder, home)}export const mine: number = '';\n` });
  await chat.send('Yes.');
  expect(chat.events('tool.finished').at(-1).result.text).toBe('Edited. The file has other changes since you read it.');
});

test('in a private copy the server sees the copy, with the original’s packages', async (context) => {
  await needServer(context, 'TypeScript 7');
  const { one, folder } = await chatOn(TYPESCRIPT.files, { access: 'sandbox' });
  expect(await one(find('withTax'))).toContain('node_modules/tax/index.d.ts:1-2\n/** Adds the tax. */');
  expect(await one(call('rename_symbol', { path: 'src/price.ts', name: 'total', to: 'due' }))).toContain('in 2 files');
  expect(await one(edit('src/price.ts', 'due(net: number)', 'due(net: number, more: number)'))).toContain(
    'src/till.ts:3: Expected 2 arguments',
  );
  expect(git(folder, 'status', '--porcelain')).toBe('');
});

test('a rename is previewed, and is asked about again once the user has edited', async (context) => {
  await needServer(context, 'TypeScript 7');
  const { chat, folder, replies } = await chatOn(TYPESCRIPT.files);
  const rename = call('rename_symbol', { path: 'src/price.ts', name: 'total', to: 'due' });
  replies.push(rename, rename);
  const { waiting } = await chat.send('Rename it.', { planning: false, approvals: 'writes' });
  expect(waiting.approval.intent.changes.map(({ path }) => path)).toEqual(['src/price.ts', 'src/till.ts']);
  expect(git(folder, 'status', '--porcelain')).toBe('');
  put(folder, { 'src/late.ts': "import { total } from './price.js';\ntotal(1);\n" });
  const again = await chat.approve();
  expect(chat.events('tool.finished')[0].result.text).toContain('the files changed while the user was deciding');
  expect(again.waiting.approval.intent.changes).toHaveLength(3);
  await chat.approve();
  expect(read(folder, 'src/late.ts')).toBe("import { due } from './price.js';\ndue(1);\n");
});

test('rules from before these tools hold for them too', async (context) => {
  await needServer(context, 'TypeScript 7');
  const rules = ['edit_file', 'search'].map((match) => ({ on: 'tool', match, verdict: 'deny' }));
  const { make } = await chatOn(TYPESCRIPT.files, { settings: { rules } });
  expect(await make(call('rename_symbol', { path: 'src/price.ts', name: 'total', to: 'due' }), find('total'))).toEqual([
    expect.stringContaining('forbid `edit_file`'),
    expect.stringContaining('forbid `search`'),
  ]);
});

test('a rename does not let a later write undo what the user saved unseen', async (context) => {
  await needServer(context, 'TypeScript 7');
  const { one, folder } = await chatOn(TYPESCRIPT.files);
  await one(call('read_file', { path: 'src/till.ts' }));
  put(folder, { 'src/till.ts': `${TYPESCRIPT.files['src/till.ts']}// Mine\r\n` });
  await one(call('rename_symbol', { path: 'src/price.ts', name: 'total', to: 'due' }));
  expect(await one(call('write_file', { path: 'src/till.ts', content: 'export {};\n' }))).toContain(
    'has changed since you read it',
  );
  expect(read(folder, 'src/till.ts')).toMatch(/due\(2\).*Mine/s);
});

test('a rename refuses what is ambiguous, a library’s name, and what a hook guards in any of its files', async (context) => {
  await needServer(context, 'TypeScript 7');
  const guard = {
    matcher: 'Edit',
    command: `if grep -q '"file_path":"[^"]*till.ts'; then echo 'Hands off the till' >&2; exit 2; fi`,
  };
  const { one, folder, junior } = await chatOn({
    ...TYPESCRIPT.files,
    'src/two.ts': 'class A { run() {} }\nclass B { run() {} }\n',
    [CLAUDE]: hookFile({ PreToolUse: guard }),
  });
  const site = { folder, records: junior.store.records };
  await setTrust(
    site,
    (await listHooks(site)).hooks.map((hook) => hook.fingerprint),
    true,
  );
  const rename = (path, name, to = 'next') => one(call('rename_symbol', { path, name, to }));
  expect(await rename('src/two.ts', 'run')).toContain('defines A.run at line 1, B.run at line 2');
  expect(await rename('src/two.ts', 'A.run', 'go on')).toContain('is not a name');
  expect(await rename('src/two.ts', 'walk')).toContain('has no symbol walk');
  expect(await rename('node_modules/tax/index.d.ts', 'withTax')).toMatch(/refuses|installed package|library/);
  expect(await rename('src/price.ts', 'total')).toContain('Hands off the till');
  expect(git(folder, 'status', '--porcelain')).toBe('');
  await rename('src/two.ts', 'B.run', 'B.next');
  expect(read(folder, 'src/two.ts')).toBe('class A { run() {} }\nclass B { next() {} }\n');
});

test('pyright’s first answer covers a project that it has not read yet, in a legacy encoding too', async (context) => {
  await needServer(context, 'pyright');
  const users = Object.fromEntries(
    Array.from({ length: 40 }, (_, n) => [`pkg/m${n}.py`, 'from price import total\ntotal()\n']),
  );
  const legacy = Buffer.from(
    '# coding: latin-1\n# déjà payé à la caisse, très tôt\nfrom price import total\nx = ["é", total()]\n',
    'latin1',
  );
  const { one, folder } = await chatOn({ 'price.py': 'def total(): pass\n', 'old.py': legacy, ...users });
  expect(await one(call('rename_symbol', { path: 'price.py', name: 'total', to: 'due' }))).toMatch(
    /in 42 files.*left nowhere/,
  );
  expect(readFileSync(join(folder, 'old.py'), 'latin1')).toBe(legacy.toString('latin1').replaceAll('total', 'due'));
});

test('pyright checks a dependent again that it has checked before', async (context) => {
  await needServer(context, 'pyright');
  const user = 'from shop.price import total\n\ndef sell():\n    return total(1)\n\nold: str = 1\n';
  const project = await chatOn({
    'shop/__init__.py': '',
    'shop/price.py': 'def total(net):\n    return net\n',
    'shop/a.py': user,
    'shop/b.py': user,
  });
  await started(project, 'shop/a.py');
  await project.one(find('total', { what: 'references' }));
  for (let round = 0; round < 2; round++) {
    const broken = await project.one(edit('shop/price.py', '(net)', '(net, more)'));
    expect(broken.match(/^shop\S+/gm)).toEqual(['shop/a.py:4:', 'shop/b.py:4:']);
    expect(await project.one(edit('shop/price.py', '(net, more)', '(net)'))).toBe('Edited.');
  }
});

test('pyright reads the project’s environment, and notices a package that is installed later', async (context) => {
  await needServer(context, 'pyright');
  const folder = repository({ '.gitignore': '.venv\n', 'app.py': 'import os\n' });
  execFileSync('python3', ['-m', 'venv', '--without-pip', join(folder, '.venv')]);
  const packages = execFileSync(
    join(folder, '.venv/bin/python'),
    ['-c', 'import site; print(site.getsitepackages()[0])'],
    { encoding: 'utf8' },
  ).trim();
  const { one } = await chatOn(folder);
  expect(await one(find('ledger.post'))).toMatch(/^No definition of ledger.post was found\./);
  put(packages, { 'ledger/__init__.py': 'def post(amount, *, memo=""):\n    """Books it."""\n' });
  expect(await one(find('ledger.post'))).toContain('def post(amount, *, memo=""):\n    """Books it."""');
});
