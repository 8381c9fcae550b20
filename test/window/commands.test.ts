import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { oauthServer } from '../commands/oauth-server.ts';
import { needSandbox } from '../commands/processes.ts';
import { EVERYTHING, entry, listOf } from '../commands/servers.ts';
import { commandLine } from '../support/cli.ts';
import { read, repository, scratch } from '../support/folders.ts';
import { imagesSent, png } from '../support/images.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { openWindow } from '../support/window.ts';

test('an image is pasted, shown, sent and opened, and a damaged one is refused', async () => {
  const model = await scriptedModel([call('read_file', { path: 'a.png' }), say('Both are grey.')]);
  const { page, composer, send, see, audit, timeline } = await openWindow({
    model,
    folder: scratch({ 'a.png': png(90, 60, 120) }),
  });
  await page
    .locator('input[type=file]')
    .setInputFiles(join(scratch({ 'bad.png': png(400, 400).subarray(0, 60) }), 'bad.png'));
  await see('bad.png is damaged');
  await composer.evaluate(
    (box, bytes) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array(bytes)], 'image.png', { type: 'image/png' }));
      box.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
    },
    [...png(640, 320)],
  );
  await see('about 200 tokens');
  await audit('image-attached');
  await send('Compare.');
  await see('Both are grey.');
  expect(imagesSent(model.requests[1].body)).toEqual([
    expect.stringContaining('640x320'),
    expect.stringContaining('90x60'),
  ]);
  await audit('image-sent');
  await timeline.getByRole('button', { name: 'image.png' }).press('Enter');
  await expect
    .poll(() =>
      page
        .getByRole('dialog')
        .getByRole('img', { name: 'image.png' })
        .evaluate((image) => image.naturalWidth),
    )
    .toBe(640);
  await audit('image-opened');
});

test('commands are completed, trusted, corrected and carried out', async (context) => {
  await needSandbox(context);
  const model = await scriptedModel([say('Greeted.'), say('Notes.')]);
  const folder = repository({
    '.claude/commands/greet.md':
      '---\ndescription: Say hello\nargument-hint: NAME\n---\nGreet $0 on !`git branch --show-current`.',
  });
  const { page, composer, send, see, audit, button } = await openWindow({ model, folder });
  await composer.pressSequentially('/');
  await see('Say hello');
  await audit('commands-offered');
  await composer.pressSequentially('gr');
  await composer.press('Enter');
  await composer.pressSequentially('Ада');
  await composer.press('Enter');
  await see('Let /greet run its shell lines?');
  await audit('commands-trust');
  await button('Trust and run').click();
  await see('Greeted.');
  expect(lastTold(model)).toContain('Greet Ада on main');
  await see('/greet Ада');

  await send('/compcat');
  await see('The nearest is /compact');
  expect(await composer.inputValue()).toBe('/compcat');
  await send('/compact');
  await see('folded into notes');
  await audit('commands-done');
  await send('/help');
  await page.getByRole('dialog', { name: 'Commands' }).waitFor();
  await audit('commands-help');
  await page.keyboard.press('Escape');
  await send('/rewind');
  await button('Rewind').click();
  await page.getByText('folded into notes').waitFor({ state: 'hidden' });
  await send('/model nothing-like-it');
  await see('There are: scripted.');
});

test('the arrow keys reach every command of a long list', async () => {
  const files = [...'abcdefghij'].map((name) => [`.junior/commands/${name}.md`, 'Text.']);
  const folder = repository(Object.fromEntries(files));
  const { page, composer } = await openWindow({ model: await scriptedModel([]), folder });
  await composer.pressSequentially('/');
  const selected = page.getByRole('listbox').getByRole('option', { selected: true });
  const reached = new Set();
  for (let presses = 0; presses < 16; presses++) {
    reached.add(await selected.textContent());
    await composer.press('ArrowDown');
  }
  expect(reached.size).toBe(16);
});

test('a resource is named with @, and a server’s form is filled in', async () => {
  const model = await scriptedModel([call('mcp__all__trigger-elicitation-request'), say('Thank you.')]);
  const { page, composer, see, audit, button, request } = await openWindow({ model });
  await request('server/import', { text: listOf({ all: entry([EVERYTHING]) }) });
  await request('settings/set', { rules: [{ on: 'tool', match: 'mcp__all__*', verdict: 'allow' }] });
  await composer.pressSequentially('See @architec');
  await page.getByRole('option').first().waitFor();
  await composer.press('Tab');
  await composer.press('Enter');
  await see('The MCP server all asks');
  expect(model.requests[0].body.messages[1].content).toContain('Architecture');
  await button('Send').first().click();
  await see('is needed.');
  await audit('server-form');
  await page.getByLabel('(needed)').fill('Ада');
  await page.getByText('is needed.').waitFor({ state: 'detached' });
  await page.getByLabel('(needed)').press('Enter');
  await see('Thank you.');
  expect(lastTold(model)).toContain('Name: Ада');
});

test('a server is signed in to, and out of', async () => {
  const { url } = await oauthServer();
  const { page, audit, request } = await openWindow({ model: await scriptedModel() });
  await request('server/import', { text: listOf({ private: { url } }) });
  await page.evaluate(() => location.assign('#settings/servers'));
  const card = page.getByRole('group', { name: 'private' });
  await card.getByText('It refused the credentials').waitFor();
  await card.getByRole('button', { name: 'Sign in' }).click();
  const address = await page.getByRole('link', { name: /^Open the page at/ }).getAttribute('href');
  await audit('server-sign-in');
  await fetch(address);
  await card.getByText('Running').waitFor();
  await card.getByRole('button', { name: 'Sign out' }).click();
  await card.getByRole('button', { name: 'Sign in' }).waitFor();
});

test('a task that runs in a terminal is watched here, and finished here', async () => {
  const go = Promise.withResolvers();
  const edit = call('edit_file', { path: 'a.txt', old_string: 'hello', new_string: 'hi' });
  const model = await scriptedModel([
    { ...call('plan', { steps: ['Shorten it.'] }), wait: go.promise },
    edit,
    say('Shortened.'),
  ]);
  const folder = repository({ 'a.txt': 'hello\n' });
  const { page, see, button, home, userHome, request } = await openWindow({ model });
  const running = commandLine({ home, userHome }).run(['run', 'Be brief.'], folder);
  await vi.waitUntil(() => model.requests.length === 1, 30_000);
  const [{ id }] = await request('chat/list', {});
  await page.evaluate((chat) => location.assign(`#chat/${chat}`), id);
  await see('Be brief.');
  go.resolve();
  expect((await running).code).toBe(3);
  await button('Approve plan').click();
  await see('Step 1 is ready');
  expect(read(folder, 'a.txt')).toBe('hi\n');
});
