import { expect, test } from 'vitest';
import { localServer, needSandbox } from '../commands/processes.ts';
import { read, scratch } from '../support/folders.ts';
import { call, drop, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

const settings = { planning: false, approvals: 'plan' } as const;

test('repairs, retries, bad calls, failing checks and limits each show in the timeline', async () => {
  const folder = scratch({ 'a.txt': 'a\n' });
  const model = await scriptedModel([
    drop(say('Let me')),
    call('read_file', "{'path': 'a.txt',}"),
    call('read_file', { path: 'missing.txt' }),
    call('launch_rocket'),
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
  await expect.poll(() => question.getByRole('log').innerText()).toBe(command);
  await question.getByText(/^(not )?sandboxed$/).waitFor();
  await audit('command-approval');
  await button('Allow').click();
  await see('One test fails.');
  await see('exit 1');
  await expect
    .poll(() => timeline.getByRole('log', { name: 'Result of run_command' }).innerText())
    .toContain('4 of 5 passed');
  await timeline.getByRole('figure', { name: 'Changes to made.txt' }).waitFor();
  expect(read(folder, 'made.txt')).toBe('made');
  await audit('command');
});

test('a blocked port can be allowed and retried, or the command let out of the sandbox', async (context) => {
  await needSandbox(context);
  const [first, second] = [await localServer('first answer'), await localServer('second answer')];
  const fetching = ({ port }) => call('run_command', { command: `curl -sS localhost:${port}` });
  const model = await scriptedModel([
    fetching(first),
    say('It is blocked.'),
    fetching(first),
    fetching(second),
    say('So is the other.'),
    fetching(second),
    say('Both answered.'),
  ]);
  const { button, send, see, audit } = await openWindow({
    model,
    folder: scratch(),
    settings,
  });
  const lastResult = () => model.requests.at(-1).body.messages.at(-1).content;
  await send('Fetch both');
  await button('Refuse').click();
  await see('It is blocked.');
  await see(`The sandbox blocked localhost:${first.port}`);
  await audit('blocked');
  await button('Always allow, and retry').click();
  await button('Refuse').click();
  await see('So is the other.');
  expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain('first answer');
  await button('Run outside the sandbox').last().click();
  await button('Run it').click();
  await see('Both answered.');
  await see('not sandboxed');
  expect(lastResult()).toContain('second answer');
});
