import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { needSandbox } from '../commands/processes.ts';
import { repository, scratch } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

const SERVER = readFileSync(join(import.meta.dirname, '../code/odd-server.mjs'));

test('@ completes a symbol, and an explorer is one row that opens', async () => {
  const folder = repository({
    'shop/prices.py': 'class Basket:\n    def total_due(self):\n        return 0\n',
    'total.txt': '',
  });
  const model = await scriptedModel([
    call('explore', { question: 'What does a basket cost?' }),
    call('find_symbol', { name: 'total_due' }),
    say('Always nothing: shop/prices.py:3.'),
    say('It is free.'),
  ]);
  const { page, composer, timeline, see, audit } = await openWindow({ model, folder });
  await composer.pressSequentially('Explain @tota');
  await page.getByRole('option', { name: /Basket.total_due/ }).waitFor();
  expect(await page.getByRole('listbox').getByRole('option').allTextContents()).toEqual([
    'total.txt',
    'Basket.total_dueshop/prices.py:2',
  ]);
  await audit('mention-symbol');
  await composer.press('ArrowDown');
  await composer.press('Enter');
  expect(await composer.inputValue()).toBe('Explain @Basket.total_due (shop/prices.py:2) ');
  await composer.press('Enter');

  await see('It is free.');
  expect(await timeline.textContent()).not.toMatch(/Always nothing|Looked up/);
  await timeline.getByRole('button', { name: /^Explored What does a basket cost/ }).click();
  await see('Always nothing: shop/prices.py:3.');
  await timeline.getByRole('button', { name: /^Looked up total_due/ }).click();
  await see(/def total_due/);
  await audit('explorer');
});

test('a language server is added, shows its state and log, and is installed only on a yes', async (context) => {
  await needSandbox(context);
  const folder = repository({ 'server.mjs': SERVER, 'a.odd': 'one\n', 'a.py': '' });
  const programs = scratch({
    npm: '#!/bin/sh\nmkdir -p "$3/bin" && echo "#!/bin/sh" >"$3/bin/pyright-langserver" && chmod +x "$3/bin/"*\n',
  });
  chmodSync(join(programs, 'npm'), 0o755);
  const model = await scriptedModel([
    call('edit_file', { path: 'a.odd', old_string: 'one', new_string: 'BAD' }),
    say('Spoiled.'),
  ]);
  const { page, button, see, send, audit, request } = await openWindow({
    model,
    folder,
    settings: { planning: false, approvals: 'plan' },
    env: { PATH: [programs, join(process.execPath, '..'), '/usr/bin', '/bin'].join(delimiter) },
  });
  const card = (name) => page.getByRole('group', { name, exact: true });
  await page.evaluate(() => location.assign('#harness'));
  await card('python').getByRole('button', { name: 'Install' }).click();
  await see(/npm install --prefix .* pyright@/);
  await button('Cancel').click();
  expect((await request('language/list', { folder })).find(({ language }) => language === 'python').state).toBe(
    'missing',
  );
  await card('python').getByRole('button', { name: 'Install' }).click();
  await page.getByRole('dialog').or(page.getByRole('alertdialog')).getByRole('button', { name: 'Install' }).click();
  await card('python').getByText('Starts when needed').waitFor();

  await button('Add a server').click();
  await page.getByLabel('Language', { exact: true }).fill('Odd');
  await page.getByLabel('Command', { exact: true }).fill('node server.mjs plain');
  await page.getByLabel('File extensions').fill('*.odd');
  await audit('language-server-add');
  await button('Save').click();
  await card('odd').getByText('Starts when needed').waitFor();

  await page.goBack();
  await send('Spoil it.');
  await button('The language server found 1 new error').click();
  await see('a.odd:1: Bad word');
  await audit('new-errors');

  await page.evaluate(() => location.assign('#harness'));
  await card('odd').getByText('Running').waitFor();
  await card('odd').getByRole('button', { name: 'Log' }).click();
  await see(/Cannot write/);
  await card('go').scrollIntoViewIfNeeded();
  await audit('language-servers');
  await card('odd').getByRole('button', { name: 'Stop' }).click();
  await card('odd').getByText('Starts when needed').waitFor();
});
