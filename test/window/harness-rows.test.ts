import { expect, test } from 'vitest';
import { read, scratch } from '../support/folders.ts';
import { call, drop, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

const settings = { planning: false };

test('repairs, retries, bad calls, failing checks and limits each show in the timeline', async () => {
  const folder = scratch({ 'a.txt': 'a\n' });
  const model = await scriptedModel([
    drop(say('Let me')),
    call('read_file', "{'path': 'a.txt',}"),
    call('read_file', { path: 'missing.txt' }),
    call('open_file', { path: 'a.txt' }),
    call('write_file', { path: 'broken.py', content: 'def f(:\n    return 1\n' }),
  ]);
  const { page, button, send, see, audit } = await openWindow({
    model,
    folder,
    settings: { ...settings, limits: { callsPerTask: 4 } },
  });
  await send('Look around');
  await button('Raise the limit').waitFor();
  for (const text of [
    'The model call failed',
    'Repaired the model’s call',
    'missing.txt',
    'invalid call',
    'syntax failed',
  ])
    await see(text);
  await audit('trouble');
  await button('Raise the limit').click();
  await page.getByLabel('Model calls per task').waitFor();
  await page.goBack();
  await button('End task').click();
  await see('1 file changed');
});

test('a command asks when a rule says so, and shows its output and what it changed', async () => {
  const folder = scratch();
  const command = `node -e "require('fs').writeFileSync('made.txt', 'made'); console.log('4 of 5 passed'); process.exit(1)"`;
  const model = await scriptedModel([call('run_command', { command }), say('One test fails.')]);
  const rules = [{ on: 'command', match: 'node', verdict: 'ask' } as const];
  const { page, button, send, see, timeline, audit } = await openWindow({
    model,
    folder,
    settings: { ...settings, rules },
  });
  await send('Run the tests');
  const question = page.getByRole('region', { name: 'Run this command?' });
  expect(await question.getByRole('log').innerText()).toBe(command);
  await question.getByText(/^(not )?sandboxed$/).waitFor();
  await audit('command-approval');
  await button('Allow').click();
  await see('One test fails.');
  await see('exit 1');
  expect(await timeline.getByRole('log', { name: 'Result of run_command' }).innerText()).toContain('4 of 5 passed');
  await timeline.getByRole('figure', { name: 'Changes to made.txt' }).waitFor();
  expect(read(folder, 'made.txt')).toBe('made');
  await audit('command');
});
