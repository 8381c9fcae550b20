import type { WebSocketRoute } from 'playwright-core';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { inElectron, openWindow } from '../support/window.ts';

test('the window reconnects by itself, catches up, and keeps a message that it could not send', async () => {
  const held = Promise.withResolvers();
  const model = await scriptedModel([{ ...say('Said while you were away.'), wait: held.promise }, say('Heard you.')]);
  const { page, composer, send, see, request, timeline, audit } = await openWindow({ model });
  let line: WebSocketRoute | undefined;
  let down = false;
  await page.routeWebSocket(/\/ws/, (socket) => {
    if (down) return void socket.close();
    line = socket;
    socket.connectToServer();
  });
  await page.reload();
  await send('First');
  await expect.poll(() => model.requests.length).toBe(1);

  await see('Reading the prompt');
  down = true;
  await line?.close();
  await see('Reconnecting to Junior');
  held.resolve(null);
  await expect.poll(() => request('chat/list', {})).toMatchObject([{ status: 'idle' }]);
  await send('Second');
  await see('lost its connection');
  await expect.poll(() => composer.inputValue()).toBe('Second');
  await audit('disconnected');

  down = false;
  await see('Said while you were away.');
  await composer.press('Enter');
  await see('Heard you.');
  await expect.poll(() => timeline.locator('.message').allInnerTexts()).toEqual(['First', 'Second']);
});

test('a task that needs the user notifies them when the window is in the background', async ({ skip }) => {
  skip(inElectron, 'the desktop app shows notifications from its main process');
  const held = Promise.withResolvers();
  const model = await scriptedModel([{ ...call('plan', { steps: ['Write it'] }), wait: held.promise }]);
  const { page, button, send } = await openWindow({ model, folder: scratch() });
  // A headless browser always has the focus, and nowhere to show a notification.
  await page.evaluate(`
    document.hasFocus = () => false;
    window.shown = [];
    window.Notification = class {
      static permission = 'granted';
      constructor(title, { body }) { shown.push(Object.assign(this, { title, body })); }
    };`);
  await send('Write a README');
  await button('Write a README running').waitFor();
  await button('Settings').click();
  held.resolve(null);
  await expect
    .poll(() => page.evaluate('shown.map(({ title, body }) => [title, body])'))
    .toEqual([['Write a README', 'Junior is waiting for your answer.']]);
  await page.evaluate('shown[0].onclick()');
  await button('Approve plan').waitFor();
});
