import { mkdirSync, readdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { openSymbols } from '../../src/code/symbols.ts';
import { put, repository, scratch } from '../support/folders.ts';
import { call } from '../support/model.ts';
import { chatOn } from './support.ts';

const SHOP = {
  'shop/prices.py':
    '# Rounds to cents.\ndef price_of(order):\n    return round(order.net, 2)\n\nclass Basket:\n    def total(self):\n        return sum(map(price_of, self.orders))\n',
  'shop/till.py':
    'from shop.prices import price_of, Basket\n\nclass Till:\n    def total(self):\n        # price_of is slow\n        return price_of(self.order)\n',
  'shop/report.py': 'from shop.prices import Basket\n\ndef monthly_report():\n    return Basket()\n',
  'README.md': 'Call price_of.\n',
};
const NO_SERVERS = { settings: { languageServers: { python: { on: false }, typescript: { on: false } } } };
const find = (name, rest = {}) => call('find_symbol', { name, ...rest });

test('a definition comes with its lines, and references say that they match by name', async () => {
  const { one, model } = await chatOn(SHOP, NO_SERVERS);
  expect(await one(find('price_of'))).toBe(
    'shop/prices.py:1-3 price_of\n# Rounds to cents.\ndef price_of(order):\n    return round(order.net, 2)',
  );
  expect(await one(find('total'))).toBe(
    'shop/prices.py:6-7 Basket.total: def total(self)\nshop/till.py:4-6 Till.total: def total(self)',
  );
  expect(await one(find('Till.total'))).toMatch(/^shop\/till.py:4-6 Till.total\n/);
  expect(await one(find('shop.prices.total'))).toMatch(/^shop\/prices.py:6-7/);
  expect(await one(find('total', { path: 'shop/till.py' }))).toMatch(/^shop\/till.py:4-6/);
  expect(await one(find('basket'))).toMatch(/^No definition of basket.*a name like it:\nshop\/prices.py:5-7 Basket/);
  expect(await one(find('price_of', { what: 'references' }))).toMatch(
    /^4 lines of code, matched by name alone.*\nshop\/prices.py\n2: def price_of.*\n7: return sum.*\nshop\/till.py\n1: from .*\n6: return price_of\(self.order\)$/,
  );
  expect(await one(find('nowhere'))).toContain('No file holds that word');
  expect(await one(find('...'))).toContain('is no name of a symbol');
  expect(model.requests[0].body.tools.map((tool) => tool.function.name)).not.toContain('rename_symbol');
});

test('it follows the model’s edits and the user’s, even one that keeps the size and the time', async () => {
  const { one, folder } = await chatOn(SHOP, NO_SERVERS);
  await one(find('price_of'));
  await one(call('edit_file', { path: 'shop/report.py', old_string: 'monthly', new_string: 'weekly' }));
  expect(await one(find('weekly_report'))).toMatch(/^shop\/report.py:3-4/);
  expect(await one(find('monthly_report'))).toMatch(/^No definition/);
  put(folder, {
    'shop/till.py': SHOP['shop/till.py'].replace('Till', 'Desk'),
    'new/deep/a.go': 'package a\nfunc Fresh() {}\n',
  });
  utimesSync(join(folder, 'shop/till.py'), 1, 1);
  renameSync(join(folder, 'shop/prices.py'), join(folder, 'shop/cost.py'));
  expect(await one(find('Desk'))).toMatch(/^shop\/till.py:3-6/);
  expect(await one(find('Fresh'))).toMatch(/^new\/deep\/a.go:2 /);
  expect(await one(find('price_of'))).toMatch(/^shop\/cost.py:1-3/);
});

test('a private copy has symbols of its own', async () => {
  const { one, folder, junior } = await chatOn(SHOP, { ...NO_SERVERS, access: 'sandbox' });
  await one(call('write_file', { path: 'extra.py', content: 'def only_here(): pass\n' }));
  expect(await one(find('only_here'))).toMatch(/^extra.py:1 /);
  expect((await junior.code.symbols.find(folder, 'only_here')).definitions).toEqual([]);
});

test('what is not parsed is named, another language is searched as text, and a secret file stays closed', async () => {
  const { one } = await chatOn(
    {
      'app.min.js': `${'var a=1;'.repeat(2_000)}function packed(){}`,
      'Main.kt': 'fun greet() {}\n',
      '.env.js': 'export const HIDDEN_KEY = 1;\n',
      'use.js': 'packed();\n',
    },
    NO_SERVERS,
  );
  expect(await one(find('packed'))).toMatch(/^No definition of packed.*\nNot parsed: app.min.js \(minified\)\.$/s);
  expect(await one(find('packed', { what: 'references' }))).toContain('app.min.js (minified)');
  expect(await one(find('greet'))).toContain('As plain text, it is in:\nMain.kt\n1: fun greet() {}');
  expect(await one(find('HIDDEN_KEY'))).not.toContain('= 1');
});

function opened(home = scratch()) {
  const symbols = openSymbols(home);
  onTestFinished(symbols.close);
  return { home, symbols };
}
const many = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`m${n}.py`, `def f${n}(): pass\n`]));

test('a look-up in a new project parses only the files that hold the name, and a copy parses none', async () => {
  const [{ symbols }, folder, copy] = [opened(), scratch(many), scratch(many)];
  const contents = (root) => symbols.peek((index) => index.files(root).map(({ content }) => content));
  expect((await symbols.find(folder, 'f7')).definitions).toMatchObject([{ path: 'm7.py' }]);
  expect(contents(folder)).toHaveLength(1);
  await symbols.build(folder);
  await symbols.build(copy);
  expect(contents(folder)).toHaveLength(60);
  expect(contents(copy)).toEqual(contents(folder));
  rmSync(copy, { recursive: true });
  put(folder, { 'more.py': '' });
  await symbols.build(folder);
  expect(contents(copy)).toEqual([]);
});

test('a file is found in a folder that was empty, and is dropped once it is ignored', async () => {
  const [{ symbols }, folder] = [opened(), scratch({ '.gitignore': '' })];
  const paths = async () => (await symbols.find(folder, 'late')).definitions.map(({ path }) => path);
  mkdirSync(join(folder, 'empty/inner'), { recursive: true });
  // Until then, nothing that is known of a folder is trusted.
  await sleep(2_100);
  expect(await paths()).toEqual([]);
  put(folder, { 'empty/inner/a.py': 'def late(): pass\n' });
  expect(await paths()).toEqual(['empty/inner/a.py']);
  put(folder, { '.gitignore': 'empty\n' });
  expect(await paths()).toEqual([]);
});

test('a damaged index is made again', async () => {
  const [{ symbols, home }, folder] = [opened(), scratch(SHOP)];
  await symbols.build(folder);
  symbols.close();
  for (const name of readdirSync(join(home, 'index')))
    writeFileSync(join(home, 'index', name), 'not a database'.repeat(500));
  const again = opened(home).symbols;
  expect(again.peek((index) => index.ranking(folder))).toBeUndefined();
  expect((await again.find(folder, 'Till')).definitions).toHaveLength(1);
});

test('the first request does not wait for the index, and a later chat gets a map that its request has ranked', async () => {
  const folder = repository({ ...SHOP, ...many });
  const { junior, model, chat } = await chatOn(folder, NO_SERVERS);
  const briefFor = async (text, fresh = junior.chat(folder)) => {
    await fresh.work(text);
    return model.requests.at(-1).body.messages;
  };
  const [system, cold] = await briefFor('Fix the reports.', chat);
  expect(cold.content).toMatch(/^Main files.*\nshop\/report.py\nIts folder also holds: README.md, /);

  await junior.code.symbols.build(folder);
  const [same, plain] = await briefFor('Hello.');
  expect(same).toEqual(system);
  expect(plain.content).toMatch(/^Main files.*\nshop\/prices.py: Basket, price_of\n/);
  expect((await briefFor('Why is monthly_report slow?'))[1].content).toMatch(
    /^Main files.*\nshop\/report.py: monthly_report\nshop\/prices.py/,
  );
  put(folder, { 'shop/prices.py': 'def renamed(): pass\n' });
  expect((await briefFor('Hello.'))[1].content).not.toContain('Basket');
});

test('the map keeps to its budget', async () => {
  const long = Object.fromEntries(
    Array.from({ length: 80 }, (_, n) => [`pkg/module_${n}.py`, `def a_rather_long_name_${n}(): pass\n`]),
  );
  const { junior, model, folder, make } = await chatOn(long, { ...NO_SERVERS, context: 8_192 });
  await junior.code.symbols.build(folder);
  await make();
  const lines = model.requests[0].body.messages[1].content.match(/^pkg\/.*: .*/gm);
  expect(lines.length).toBeGreaterThan(3);
  expect(lines.join('\n').length).toBeLessThan(8_192 * 0.015 * 3.4);
});
