import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { columnsOf, fullName, readName } from '../../src/code/names.ts';
import { tagsOf } from '../../src/code/parser.ts';
import { scratch } from '../support/folders.ts';
import { toolsIn } from '../workspace/support.ts';

const SAMPLES = {
  'a.py': [
    'LIMIT = 3\n\n@cached\nclass Shop:\n    rate = 2\n    def total(self):\n        local = 1\n        def inner(): pass\n',
    '1-1 LIMIT, 3-8 Shop, 5-5 Shop.rate, 6-8 Shop.total, 8-8 Shop.total.inner',
  ],
  'a.ts': [
    'export type Id = string;\nexport const open = () => {\n  const local = 1;\n};\ninterface Shop {\n  total(): number;\n}\nabstract class Till {\n  #sum = 0;\n  add = () => 1;\n  get sum() { return 1; }\n}\nenum Size { Big = 1 }\n',
    '1-1 Id, 2-4 open, 5-7 Shop, 6-6 Shop.total, 8-12 Till, 9-9 Till.#sum, 10-10 Till.add, 11-11 Till.sum, 13-13 Size, 13-13 Size.Big',
  ],
  'a.tsx': ['export default function Page() {\n  return <p>hi</p>;\n}\n', '1-3 Page'],
  'a.js': [
    "const fs = require('fs');\nexports.load = function () {};\nShop.prototype.total = function () {};\nconst api = { get() {}, put: () => {} };\ntest('it adds', () => {\n  function helper() {}\n});\n",
    '2-2 load, 3-3 Shop.total, 4-4 api, 4-4 api.get, 4-4 api.put, 5-7 it adds, 6-6 helper',
  ],
  'a.go': [
    'package a\nconst Limit = 3\ntype Shop struct {\n\tRate int\n}\nfunc (s *Shop) Total() int {\n\tvar local int\n\treturn local\n}\nfunc Open() {}\n',
    '2-2 Limit, 3-5 Shop, 4-4 Shop.Rate, 6-9 Shop.Total, 10-10 Open',
  ],
  'a.rs': [
    'struct Shop<T> { rate: T }\nimpl<T> Shop<T> {\n    fn total(&self) {}\n}\nmod inner {\n    pub trait Pays { fn pay(); }\n}\n',
    '1-1 Shop, 1-1 Shop.rate, 2-4 Shop, 3-3 Shop.total, 5-7 inner, 6-6 inner.Pays, 6-6 inner.Pays.pay',
  ],
  'a.php': [
    '<?php\nclass Shop {\n  const LIMIT = 3;\n  public function total() {}\n}\nfunction open() {}\n',
    '2-5 Shop, 3-3 Shop.LIMIT, 4-4 Shop.total, 6-6 open',
  ],
  'A.java': [
    'class Shop {\n  int rate;\n  @Override\n  int total() { return 1; }\n  enum Size { BIG }\n}\n',
    '1-6 Shop, 2-2 Shop.rate, 3-4 Shop.total, 5-5 Shop.Size, 5-5 Shop.Size.BIG',
  ],
  'a.rb': [
    'module Mall\n  class Shop\n    LIMIT = 3\n    def open?\n    end\n    def self.build; end\n  end\nend\n',
    '1-8 Mall, 2-7 Mall.Shop, 3-3 Mall.Shop.LIMIT, 4-5 Mall.Shop.open?, 6-6 Mall.Shop.build',
  ],
  'a.cs': [
    'namespace Mall {\n  class Shop {\n    int rate;\n    int Size { get; }\n    int Total() => 1;\n  }\n}\n',
    '1-7 Mall, 2-6 Mall.Shop, 3-3 Mall.Shop.rate, 4-4 Mall.Shop.Size, 5-5 Mall.Shop.Total',
  ],
  'a.sh': ['build() {\n  make\n}\nfunction clean { :; }\n', '1-3 build, 4-4 clean'],
  'a.c': [
    '#define LIMIT 3\ntypedef struct shop { int rate; } shop_t;\nint total(void);\nstatic char *name_of(struct shop *s)\n{\n  int local;\n}\n',
    '1-1 LIMIT, 2-2 shop_t, 2-2 shop_t.shop, 2-2 shop_t.shop.rate, 3-3 total, 4-7 name_of',
  ],
  'a.cpp': [
    'namespace mall {\ntemplate <class T>\nclass Shop {\n  T& total();\n};\nint Till::add(int n) { return n; }\n}\n',
    '1-7 mall, 2-5 mall.Shop, 4-4 mall.Shop.total, 6-6 mall.Till.add',
  ],
};

const listed = async (path, text) =>
  (await tagsOf(path, text)).definitions.map((one) => `${one.first}-${one.last} ${fullName(one)}`).join(', ');

test.each(Object.entries(SAMPLES))('the definitions of %s', async (path, [text, expected]) => {
  expect(await listed(path, text)).toBe(expected);
});

test('whatever is done to a file, each definition lies in it and its name is where it is said to be', async () => {
  const damage = fc.array(
    fc.tuple(fc.nat(400), fc.nat(6), fc.constantFrom('', '(', '}', '"', '\n', '😀', '変数 ', '/* 😀 */')),
    { maxLength: 4 },
  );
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...Object.entries(SAMPLES)), damage, async ([path, [sample]], cuts) => {
      const text = cuts
        .reduce(
          (all, [at, drop, add]) => all.slice(0, at % all.length) + add + all.slice((at % all.length) + drop),
          sample,
        )
        .toWellFormed();
      const lines = text.split('\n');
      for (const { name, kind, first, line, last, column } of (await tagsOf(path, text)).definitions) {
        expect([first <= line, line <= last, last <= lines.length]).toEqual([true, true, true]);
        if (kind !== 'section')
          expect(
            lines
              .slice(line - 1)
              .join('\n')
              .slice(column)
              .replace(/^['"]/, ''),
          ).toContain(name.replace(/^['"]/, ''));
        if (/^\w+$/.test(name) && kind !== 'section')
          expect(lines[line - 1].slice(column).replace(/^['"]/, '').startsWith(name)).toBe(true);
      }
    }),
    { seed: 17, numRuns: 300 },
  );
});

test.each([
  ['Model.save', ['Model'], 'save'],
  ['Model::save()', ['Model'], 'save'],
  ['Model#save', ['Model'], 'save'],
  ['Till.#sum', ['Till'], '#sum'],
  ['(*Shop).Total', ['Shop'], 'Total'],
  [' def total(self) ', [], 'total'],
  ['App\\Shop->total', ['App', 'Shop'], 'total'],
  ['List<Item>', [], 'List'],
  ['net/http.Get', ['net/http'], 'Get'],
  ['合计', [], '合计'],
])('%s is read as a name', (written, owners, name) => expect(readName(written)).toEqual({ owners, name }));

test('columns count UTF-16 units, and only whole words', () => {
  expect(columnsOf('sum', '😀 sum 变sum sums (sum) 𝒳sum')).toEqual([3, 18]);
});

const method = (n) =>
  `    # Step ${n}.\n    def step_${n}(self, order):\n${'        order.add("something or other")\n'.repeat(8)}\n`;
const LARGE = `import os\n\nclass Shop:\n${Array.from({ length: 20 }, (_, n) => method(n)).join('')}class Till:\n${method(3)}`;

async function reader(files, outputBytes = 3_000) {
  const { call } = await toolsIn(scratch(files), { outputBytes });
  return async (args) => (await call('read_file', { path: Object.keys(files)[0], ...args })).text;
}

test.each([
  ['LF', LARGE],
  ['CRLF with a mark', `\ufeff${LARGE.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${LARGE}`, 'utf16le')],
])('a file in %s that is too large gives its outline, a symbol and a range their lines', async (_, content) => {
  const read = await reader({ 'shop.py': content });
  const outline = await read({});
  expect(outline).toContain('3-222 class Shop\n 5-13 def step_0(self, order)\n');
  expect(outline).toMatch(/\n\[junior: cut all 235 lines.*Read one with symbol/);
  expect(await read({ symbol: 'step_19' })).toBe(`[lines 213-222 of 235]\n${method(19).trimEnd()}`);
  expect(await read({ symbol: 'Till.step_3' })).toMatch(/^\[lines 225-234 of 235\]\n/);
  expect((await read({ symbol: 'step_3' })).match(/\[lines .*/g)).toEqual([
    '[lines 37-46 of 235]',
    '[lines 225-234 of 235]',
  ]);
  expect(await read({ symbol: 'Shop' })).toMatch(
    /^3-222 class Shop\n[^[]* 214-222 def step_19\(self, order\)\n\[junior: cut Shop, too long/,
  );
  expect(await read({ symbol: 'stpe_19' })).toContain(
    'does not define stpe_19. The nearest names there: Shop.step_19,',
  );
  expect(await read({ offset: 5, limit: 1 })).toMatch(/^\[lines 5-5 of 235\]\n {4}def step_0/);
  expect(await read({ offset: 1 })).toMatch(
    /^import os\n[^[]*\[junior: cut after line \d+ of 235; read on with offset=/,
  );
});

test('an outline that does not fit loses its signatures, then its inner definitions, and says so', async () => {
  expect(await (await reader({ 'shop.py': LARGE }, 800))({})).toMatch(
    /^3-222 Shop\n 5-13 step_0\n.*Above are its definitions/s,
  );
  expect(await (await reader({ 'shop.py': LARGE }, 400))({})).toMatch(
    /^3-222 Shop\n224-234 Till\n.*some of its definitions/,
  );
});

test('a file that does not parse gives what can be outlined, and one with no outline says why', async () => {
  const broken = await (await reader({ 'shop.py': LARGE.replace('step_4(self, order):', 'step_4(self, order))): =') }))(
    {},
  );
  expect(broken).toMatch(/def step_19.*Parts of it do not parse/s);
  const minified = await reader({ 'app.js': 'function a(){}function b(){}'.repeat(1_000) });
  expect(await minified({})).toMatch(/^function a.*It has no outline: minified\]$/s);
  expect(await minified({ symbol: 'a' })).toBe('app.js has no outline (minified). Use search, then offset and limit.');
  expect(await (await reader({ 'a.py': 'x = 1\n'.repeat(300_000) }))({})).toMatch(/It has no outline: too large\]$/);
  expect(await (await reader({ 'a.kt': 'fun a() {}\n' }))({ symbol: 'a' })).toContain('no grammar for its language');
});
