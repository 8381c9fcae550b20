import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

/** Fifty reads are 200 events, which is more than a page. */
const FILES = Array.from({ length: 50 }, (_, n) => `f${n}.txt`);
const reads = FILES.map((path) => call('read_file', { path }));

test('the tabs and the timeline know what happened more than a page ago', async () => {
  const folder = scratch(Object.fromEntries(FILES.map((path) => [path, `${path}\n`])));
  const model = await scriptedModel([
    call('plan', { steps: ['Write the first note'] }),
    call('write_file', { path: 'first.txt', content: 'first\n' }),
    say('Wrote the first note.'),
    say('The first task is done.'),
    call('plan', { steps: ['Write the script', 'Look around'] }),
    call('write_file', { path: 'tool.py', content: 'def f(:\n' }),
    call('write_file', { path: 'tool.py', content: 'x = 1\n' }),
    say('Wrote the script.'),
    ...reads,
    say('Looked around.'),
    say('The second task is done.'),
  ]);
  const { page, button, send, timeline, panel, audit } = await openWindow({
    model,
    folder,
    settings: { approvals: 'plan' },
  });
  for (const [task, request] of ['Write a note', 'Write a script'].entries()) {
    await send(request);
    await button(/^Approve/).click();
    await timeline.locator('[data-kind=finish]').nth(task).waitFor();
  }
  await page.reload();

  const changesOf = panel.getByRole('combobox', { name: 'Changes of' });
  await expect
    .poll(() => changesOf.locator('option').allInnerTexts())
    .toEqual([
      'Whole chat',
      'Task: Write a note',
      'Step 1. Write the first note',
      'Task: Write a script',
      'Step 1. Write the script',
      'Step 2. Look around',
    ]);
  await changesOf.selectOption({ label: 'Step 1. Write the script' });
  await expect.poll(() => panel.getByRole('figure').count()).toBe(1);
  await panel.getByRole('figure', { name: 'Changes to tool.py' }).waitFor();

  await panel.getByRole('tab', { name: 'Checks' }).click();
  await panel.getByText('1 earlier failure').waitFor();
  await timeline.getByRole('button', { name: /Write the script/, expanded: false }).waitFor();
  await timeline.getByRole('button', { name: 'Read 50 files' }).waitFor();
  await audit('long-chat');
});
