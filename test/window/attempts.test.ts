import { expect, test } from 'vitest';
import { corrected, GOAL, RIGHT, rate, setFee, shop } from '../attempts/support.ts';
import { read } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

test('a goal is edited on the plan, and attempts stand side by side to be traced, taken and added to', async () => {
  const folder = shop();
  const model = await scriptedModel([
    call('plan', { steps: ['Fix the rate.'], check: 'true' }),
    ...[setFee('7'), say('Fixed.'), say('Fixed, truly.')],
    ...[corrected('8'), corrected('8'), corrected('8'), corrected('8'), setFee('9'), say('Done.'), say('Done.')],
    ...[corrected(RIGHT), say('It is fixed.')],
  ]);
  const { page, button, send, see, audit } = await openWindow({ model, folder, settings: { limits: { attempts: 3 } } });
  await send('Ten kilos cost too little.');
  const goal = page.getByLabel('Done when');
  expect(await goal.inputValue()).toBe('true');
  await goal.fill(GOAL);
  await audit('plan-goal');
  await button(/^Approve plan/).click();

  await see('Step 1 is ready');
  const rounds = page.getByRole('region', { name: 'Attempts' });
  const card = (round, number) => rounds.nth(round).getByRole('listitem', { name: `Attempt ${number}` });
  expect(await card(0, 3).textContent()).toMatch(/Failed.*With tools.*node --test failed.*rate.mjs/);
  await card(0, 1).getByText('in use').waitFor();
  await audit('attempts');

  await button('Trace of attempt 3').click();
  await page
    .getByRole('dialog')
    .getByRole('button', { name: /model: write_file/ })
    .waitFor();
  await audit('attempt-trace');
  await page.keyboard.press('Escape');

  await button('Take attempt 3').click();
  await card(0, 3).getByText('in use').waitFor();
  expect(read(folder, 'rate.mjs')).toBe(rate('9'));

  await button('Try more').click();
  await rounds.last().getByText('Passed', { exact: true }).waitFor();
  await see(/^The goal passes/);
  await button(/^Continue/).click();
  await page.getByRole('region', { name: 'Result' }).getByText('Verified').waitFor();
  expect(read(folder, 'rate.mjs')).toBe(rate(RIGHT));
  await audit('result-verified');
});

test('a result that overrules the model stands first, and a finished task can be tried again', async () => {
  const folder = shop();
  const model = await scriptedModel([
    ...[call('plan', { steps: ['Fix the rate.'] }), say('Fixed.'), say('All tests pass.')],
    ...[setFee('7'), say('Seven.'), setFee('8'), say('Eight.'), setFee('9'), say('Nine.')],
  ]);
  const { page, button, send, see, audit, timeline } = await openWindow({
    model,
    folder,
    settings: { approvals: 'plan' },
  });
  await send('Fix the rate.');
  await button(/^Approve plan/).click();
  await see('Nothing done');
  expect(await timeline.textContent()).toMatch(/Nothing done.*whatever the model says below.All tests pass/);
  await audit('result-nothing-done');

  await page.getByRole('switch', { name: 'Plan first' }).click();
  await send('Set a flat fee.');
  await button('Try again').click();
  await page.getByRole('menuitem', { name: 'Try again 2 ways' }).click();
  await button('Take attempt 3').waitFor();
  expect(read(folder, 'rate.mjs')).toBe(rate('7'));
  await button('Take attempt 2').click();
  await expect.poll(() => read(folder, 'rate.mjs')).toBe(rate('8'));
});
