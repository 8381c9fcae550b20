import { expect, test } from 'vitest';
import { writeHello } from '../evals/support.ts';
import { read, scratch } from '../support/folders.ts';
import { call, hang, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

test('a task is saved as a case, run, stopped, resumed, compared and traced', async () => {
  let mood: 'able' | 'hanging' | 'idle' = 'able';
  const model = await scriptedModel(({ messages, seed }) => {
    if (mood === 'hanging' && seed === 3) return hang();
    if (mood === 'idle')
      return seed === 2 && messages.length === 2 ? call('write_file', { path: 'b.txt', content: 'b' }) : say('Done.');
    return messages.length > 2 ? say('All written.') : writeHello;
  });
  const settings = { planning: false, approvals: 'plan' } as const;
  const { page, button, send, see, audit, home } = await openWindow({
    model,
    folder: scratch({ 'a.txt': 'a' }),
    settings,
  });
  const dialog = page.getByRole('dialog');

  await send('Create hello.txt');
  await see('All written.');
  await button('Chat actions').click();
  await page.getByRole('menuitem', { name: 'Save as eval case…' }).click();
  await dialog.getByLabel('Name').fill('Says hello');
  await audit('eval-save');
  await button('Save').click();
  await see('The case is saved');
  expect(read(home, 'evals/says-hello.yaml')).toContain('request: Create hello.txt');
  await button('Done').click();

  await button('Evals').click();
  await see('No runs yet');
  async function start(label: string) {
    await button('New run').click();
    await dialog.getByLabel('Name of the run').fill(label);
    await see('add-route');
    if (mood === 'hanging') await audit('eval-start');
    await dialog.getByLabel('Tag', { exact: true }).selectOption('saved');
    if (mood === 'idle') {
      await dialog.getByLabel('Attempts').fill('1');
      await dialog.getByLabel('Effort').selectOption('low');
    }
    await button('Run 1 case').click();
  }
  mood = 'hanging';
  await start('Before');
  await see('4 of 5');
  await page.getByRole('progressbar', { name: 'Rounds played' }).waitFor();
  await audit('eval-running');
  await button('Stop').click();
  mood = 'able';
  await button('Resume').click();
  await see('5 of 5');

  mood = 'idle';
  await start('After');
  await button('says-hello, round 5: failed').waitFor();
  await see('5 of 5');
  await see('effort low · attempts off');
  const results = (name: string) => page.getByRole('table', { name: 'Results' }).getByRole('row', { name });
  await results('Answered 80% (4 of 5)').waitFor();
  await audit('eval-results');
  await button('All runs').click();
  await page.getByRole('img', { name: 'Pass rates. Before: 100% (21–100%); After: 0% (0–79%)' }).waitFor();
  for (const name of ['After', 'Before']) await page.getByLabel(`Compare ${name}`).check();
  await audit('eval-runs');
  await button('Compare').click();
  await see('The second run is 100 points lower, which is more than noise (p = 0.008).');
  await results('False successes 0% (0 of 5) 100% (5 of 5)').waitFor();
  await page.getByRole('row', { name: 'attempts 4 1' }).waitFor();
  await audit('eval-compare');

  await button('All runs').click();
  await button('After').click();
  await button('says-hello, round 2: failed').click();
  await see('It changed b.txt.');
  await see('Junior’s result: Unchecked, a false success');
  await audit('eval-round');
  await button('Open trace').click();
  await see('Eval: says-hello, round 2');
  await expect.poll(() => page.getByRole('tab', { name: 'Trace' }).getAttribute('aria-selected')).toBe('true');
  await see('the record of an eval round');
  await audit('eval-trace');

  await page.goBack();
  await button('Delete run').click();
  await button('Delete').click();
  await button('Before').waitFor();
  await expect.poll(() => button('After').count()).toBe(0);
  await button('Undo').click();
  await button('After').waitFor();
}, 400_000);
