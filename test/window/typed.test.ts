import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { write } from '../checks/projects.ts';
import { scratch } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { inElectron, openWindow } from '../support/window.ts';

const LOG = Array.from({ length: 5_000 }, (_, line) => `worker ${line}: the connection was reset by its peer`).join(
  '\n',
);
const attachment = (name: string, text: string) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });

test('nothing typed is lost to a reload, a switch of chats, or a restart on another port', async () => {
  const held = Promise.withResolvers();
  const model = await scriptedModel([
    { ...call('plan', { steps: ['Write it', 'Polish it', 'Ship it'] }), wait: held.promise },
    call('plan', { steps: ['Write the note'] }),
    write('note.txt', 'hello\n'),
    say('Written.'),
    say('Reworked.'),
  ]);
  const { page, button, composer, send, see, chat, request, killEngine, audit } = await openWindow({
    model,
    folder: scratch(),
  });
  const field = (name: string) => page.getByRole('textbox', { name, exact: true });
  const steps = () =>
    page
      .getByRole('textbox', { name: /^Step/ })
      .evaluateAll((all) => all.map((one) => (one as HTMLTextAreaElement).value));
  const stored = (text: string) =>
    expect.poll(async () => JSON.stringify(await request('draft/list', {})).includes(text)).toBe(true);
  async function restart() {
    const { port } = new URL(page.url());
    const squatter = createServer((socket) => socket.destroy());
    onTestFinished(() => void squatter.close());
    await killEngine(() => once(squatter.listen(Number(port), '127.0.0.1'), 'listening'));
    if (!inElectron) expect(new URL(page.url()).port).not.toBe(port);
    await button(/^Write a note/).click();
  }

  await send('Write a note');
  await chat();
  // A message that came before the request would go with it.
  await expect.poll(() => model.requests.length).toBe(1);
  await send('And keep it short');
  await see('queued');
  held.resolve(null);
  await field('Step 1').fill('Write it by hand');
  await button('Delete step 2').click();
  await expect.poll(() => page.locator(':focus').getAttribute('aria-label')).toBe('Step 2');
  await button('Ask for changes').click();
  await field('What should change').fill('Half a thought');
  await page.locator('input[type=file]').setInputFiles(attachment('run.log', LOG));
  await composer.fill('See the log');
  await stored('See the log');

  for (const leave of [
    () => page.reload(),
    () =>
      button('New chat')
        .click()
        .then(() => page.goBack()),
    restart,
  ]) {
    await leave();
    await expect.poll(steps).toEqual(['Write it by hand', 'Ship it']);
    expect(await field('What should change').inputValue()).toBe('Half a thought');
    expect(await composer.inputValue()).toBe('See the log');
    await see('5,000 lines');
  }
  await audit('typed-plan');
  await button('Put back the deleted step').click();
  await button('Cancel').click();
  await button('Reject').click();
  await see('not sent');
  await audit('typed-rejected');
  await button('Reopen the task').click();
  await expect.poll(steps).toEqual(['Write it by hand', 'Polish it', 'Ship it']);

  await button('Remove run.log').click();
  await button('Undo').click();
  await button('Ask for changes').click();
  await field('What should change').fill('Left behind');
  await composer.press('Enter');
  await see('Revised plan');
  expect(lastTold(model)).toMatch(/See the log[\s\S]*1\. Write it by hand[\s\S]*worker 4999/);
  expect(lastTold(model)).toContain('And keep it short');
  await expect.poll(() => composer.inputValue()).toBe('Left behind');
  await composer.fill('');

  await button('Approve plan').click();
  await see('Step 1 is ready');
  await page.getByRole('region', { name: 'Side panel' }).getByRole('button', { name: 'Comment on line 1' }).click();
  await field('Comment').fill('Say goodbye');
  await stored('Say goodbye');
  await restart();
  await button(/^Continue/).click();
  await see('You have 1 unsent line comment');
  await audit('typed-comment');
  await button('Send as changes').click();
  await see('Reworked.');
  expect(lastTold(model)).toMatch(/note\.txt:1\n> hello\nSay goodbye/);
  await expect.poll(() => request('draft/list', {})).toEqual([]);
});

test('the edits of a plan go with a message that is sent while its task is paused', async () => {
  const plan = call('plan', { steps: ['Write it'] });
  const model = await scriptedModel([plan, plan, say('Written.')]);
  const { page, button, send, see, chat, request } = await openWindow({ model, folder: scratch() });
  async function editAndPause(step: string) {
    await page.getByRole('textbox', { name: 'Step 1', exact: true }).fill(step);
    await request('task/stop', { chat: await chat() });
    await button('Resume').waitFor();
  }
  await send('Write a note');
  await editAndPause('Write it by hand');
  await send('And keep it short');
  await see('Revised plan');
  expect(lastTold(model)).toMatch(/And keep it short[\s\S]*1\. Write it by hand/);

  await editAndPause('Write it in ink');
  await send('yes');
  await see('Step 1 is ready');
  expect(lastTold(model)).toContain('Write it in ink');
});

test('what is typed while the engine is away, or was kept by version 0.1.0, is there afterwards', async ({ skip }) => {
  skip(inElectron, 'the desktop app starts its engine again at once');
  const model = await scriptedModel([say('That is a log.')]);
  const { page, composer, button, see, killEngine, request } = await openWindow({ model });
  const old = { state: { new: { text: 'From before', attachments: [{ name: 'old.log', text: 'boom' }] } }, version: 0 };
  await page.evaluate((json) => localStorage.setItem('junior.drafts', json), JSON.stringify(old));
  await page.reload();
  await expect.poll(() => composer.inputValue()).toBe('From before');

  await killEngine(async () => {
    await see('Your work is saved');
    await composer.fill('Typed in the dark');
    await see('Keep this window open');
  });
  await expect.poll(() => composer.inputValue()).toBe('Typed in the dark');
  await expect.poll(async () => JSON.stringify(await request('draft/list', {}))).toContain('Typed in the dark');

  // Another window's typing arrives, and an attachment needs no words.
  await request('draft/set', { key: 'new-chat/message', value: null, at: Date.now() });
  await expect.poll(() => composer.inputValue()).toBe('');
  await button('Send').click();
  await see('That is a log.');
  expect(lastTold(model)).toContain('boom');
});
