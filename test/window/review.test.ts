import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edit, look, write } from '../checks/projects.ts';
import { commit, lines, report } from '../review/support.ts';
import { git, put, read, repository } from '../support/folders.ts';
import { call, hang, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { openWindow } from '../support/window.ts';

test('a branch is reviewed from the palette, and its findings are settled one by one on the diff', async () => {
  const folder = repository({ 'half.py': lines(30, '# note'), 'main.py': 'import half\n', 'gone.py': 'x = 1\n' });
  git(folder, 'switch', '-qc', 'feature');
  rmSync(join(folder, 'gone.py'));
  commit(folder, {
    'half.py': `${lines(30, '# note')}def half(n):\n    return n / 3\n`,
    'long.py': lines(600, '# row'),
    'uv.lock': 'version = 1\n',
  });
  const model = await scriptedModel([
    report(
      { path: 'half.py', line: 32, text: 'It divides by three.' },
      { path: 'half.py', line: 5, text: 'This <b>note</b> is out of date.' },
      { path: 'long.py', line: 500, text: 'This row says nothing.' },
      { path: 'gone.py', line: 1, text: 'Something still reads x.' },
      { path: 'main.py', line: 1, text: 'Nothing calls it.' },
    ),
    look('half.py'),
    edit('half.py', 'n / 3', 'n / 2'),
    say('It halves now.'),
  ]);
  const { page, panel, button, see, audit } = await openWindow({ model, folder, settings: { approvals: 'plan' } });
  const diff = (path: string) => panel.getByRole('figure', { name: `Changes to ${path}` });
  const lineAbove = (text: string) =>
    panel
      .locator('.diff-line:has(+ .line-finding)')
      .and(page.locator(`:has(+ :has-text("${text}"))`))
      .innerText();

  await page.keyboard.press('ControlOrMeta+k');
  await page.keyboard.type('review');
  await page.keyboard.press('Enter');
  await button('Review').click();
  await see('There is nothing to review in the uncommitted changes.');
  await page.getByRole('radio', { name: /A branch or commits/ }).check();
  await page.getByLabel('Branch, commit or range').fill('featur');
  await button('Review').click();
  await see('There is no branch or commit "featur"');
  await audit('review-dialog');
  await page.getByLabel('Branch, commit or range').fill('feature');
  await button('Review').click();

  await panel.getByText('The reviewer found 5 problems.').waitFor();
  expect(await lineAbove('divides by three')).toMatch(/^32\s.*return n \/ 3$/s);
  expect(await lineAbove('<b>note</b>')).toMatch(/^5\s+# note 5$/);
  expect(await lineAbove('says nothing')).toMatch(/^500\s/);
  expect(await lineAbove('still reads x')).toMatch(/−\s+x = 1$/);
  await panel.getByRole('region', { name: 'Review' }).getByText('Nothing calls it.').waitFor();
  await button('1 file left out').click();
  await panel.getByText('uv.lock (generated)').waitFor();
  await audit('review-findings');

  await button('Dismiss the finding at half.py:5').click();
  await diff('half.py').getByText('dismissed').waitFor();
  await button('Fix the finding at half.py:32').click();
  await see('It halves now.');
  await diff('half.py').getByText('sent for a fix, file changed').waitFor();
  expect([read(folder, 'half.py').includes('n / 2'), lastTold(model, 1).includes('says nothing')]).toEqual([
    true,
    false,
  ]);
  await button('Side by side').click();
  await diff('half.py').getByText('It divides by three.').waitFor();
  await audit('review-settled');

  // The fix is another version of the file, in which the finding's line means nothing.
  await panel.getByLabel('Changes of').selectOption('Whole chat');
  await diff('long.py').waitFor({ state: 'detached' });
  await diff('half.py').getByText('def half').first().waitFor();
  expect(await panel.locator('.line-finding').count()).toBe(0);
  await page.reload();
  await button('Reopen the finding at half.py:5').click();
  await button('Dismiss the finding at half.py:5').waitFor();
});

test('a review that is stopped says so, and can be run again', async () => {
  const folder = repository();
  put(folder, { 'half.py': 'half = lambda n: n / 2\n' });
  const model = await scriptedModel([hang(), report()]);
  const { page, panel, composer, button, see, audit } = await openWindow({ model, folder, access: 'sandbox' });
  await button('Review changes…').click();
  await button('Review').click();
  await see('Review of the uncommitted changes: 1 file');
  await panel.getByText('lambda').waitFor();
  await page.getByRole('img', { name: 'running' }).waitFor();
  await expect.poll(() => model.requests.length).toBe(1);
  await audit('review-running');

  await button('Stop').click();
  await panel.getByText('The review did not finish. You stopped the review.').waitFor();
  await composer.waitFor();
  await audit('review-stopped');
  await button('Review again').click();
  await panel.getByText('The reviewer found nothing wrong.').waitFor();
});

test('a task’s findings sit on its diff while it waits on them', async () => {
  const model = await scriptedModel([
    call('plan', { steps: ['Write half'] }),
    write('half.py', 'half = lambda n: n / 3\n'),
    say('Written.'),
    report({ path: 'half.py', line: 1, text: 'It divides by three.' }),
    say('I will leave that.'),
    say('Done.'),
  ]);
  const settings = { review: true, approvals: 'plan' } as const;
  const { panel, button, send, see } = await openWindow({ model, folder: repository(), settings });
  await send('Add a function that halves.');
  await button('Approve plan').click();
  await panel.getByRole('figure').getByText('It divides by three.').waitFor();
  await button('Fix the finding at half.py:1').click();
  await see('Done.');
  expect(lastTold(model, 4)).toContain('It divides by three.');
});
