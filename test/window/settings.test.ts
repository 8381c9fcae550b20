import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';
import { say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

test('a folder is granted, changed and revoked', async () => {
  const userHome = scratch({ 'code/магазин/main.py': '', 'code/blog/index.md': '' });
  const folder = join(userHome, 'code', 'магазин');
  const { page, button, see, request, audit, answerFolderDialog } = await openWindow({
    model: await scriptedModel(),
    userHome,
  });
  await answerFolderDialog?.(folder);
  await button('Grant a folder').click();
  if (!answerFolderDialog) {
    await page.getByLabel('Folder path').fill(join(userHome, 'missing'));
    await button('Grant access').click();
    await see('does not exist');
    await button('code').click();
    await button('blog').waitFor();
    await audit('grant');
    await button('магазин').click();
  }
  await page.getByRole('radio', { name: /^Read/ }).check();
  await button('Grant access').click();
  await see('What should we do in магазин?');
  expect(await request('grant/list', {})).toEqual([{ folder, access: 'read' }]);

  await button('Settings').click();
  await page.getByRole('tab', { name: 'Folders' }).click();
  await page.getByLabel('Access to магазин').selectOption('sandbox');
  await expect.poll(() => request('grant/list', {})).toEqual([{ folder, access: 'sandbox' }]);
  await audit('settings-folders');
  await button('Revoke магазин').click();
  await see('No folders yet');

  // A folder in the address is asked about, never granted.
  await page.goto(`${page.url().split('#')[0]}&folder=${encodeURIComponent(folder)}`);
  await page.getByRole('dialog').getByText(folder).waitFor();
  await button('Cancel').click();
  expect(await request('grant/list', {})).toEqual([]);
});

test('settings are stored, bad values are refused, and memory and wording reach the model', async () => {
  const model = await scriptedModel([say('Noted.')]);
  const { page, button, send, see, request, audit } = await openWindow({ model });
  const open = (name: string) => page.getByRole('tab', { name }).click();
  const stored = () => request('settings/get', {});
  await page.keyboard.press('ControlOrMeta+,');
  await page.getByLabel('Editor').fill('zed');
  await audit('settings-general');

  await open('Limits');
  const calls = page.getByLabel('Model calls per step');
  await calls.fill('-3');
  await calls.press('Enter');
  await see('Enter a whole number above 0.');
  await audit('settings-limits');
  await calls.fill('1,200');
  await calls.press('Enter');

  await open('Rules');
  await page.getByLabel('Verdict').selectOption('deny');
  for (const command of ['git push', 'npm publish']) {
    await page.getByLabel('Matches').fill(command);
    await button('Add rule').click();
  }
  await audit('settings-rules');
  await button('Remove the rule for git push').click();

  await open('Memory');
  await page.getByLabel('New fact').fill('Use npm');
  await button('Add fact').click();
  await page.getByLabel('Fact', { exact: true }).fill('Use pnpm');
  await page.keyboard.press('Enter');
  await audit('settings-memory');

  await open('Prompts');
  await page.locator('.setting button').first().click();
  await page.getByLabel(/^Wording of/).fill('You are terse.');
  await button('Save').click();
  await see('reworded');
  await audit('settings-prompts');

  await open('General');
  await page.getByLabel('Theme').selectOption('dark');
  await expect.poll(stored).toMatchObject({
    theme: 'dark',
    editor: 'zed',
    limits: { callsPerStep: 1_200 },
    rules: [{ on: 'command', match: 'npm publish', verdict: 'deny' }],
  });
  await page.reload();
  await expect.poll(() => page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(23, 24, 28)');

  await button('New chat').click();
  await send('Hello');
  await see('Noted.');
  expect(JSON.stringify(model.requests[0].body.messages)).toContain('Use pnpm');
});
