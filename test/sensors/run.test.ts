import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { runSensor } from '../../src/feedback/sensors/run.ts';
import { openShell } from '../../src/workspace/processes/shell.ts';
import { scratch } from '../support/folders.ts';

function site() {
  const root = scratch();
  const shell = openShell({ root, home: scratch() });
  onTestFinished(shell.close);
  return { root, shell, hosts: [], trusts: (command: string) => command === 'touch accepted' };
}

const sensor = (command: string, seconds?: number) => ({ name: 'probe', level: 'step', command, seconds }) as const;

test('with no sandbox, only a command that the user accepted runs', async () => {
  const real = site();
  const bare = { ...real, shell: { ...real.shell, sandbox: async () => ({ available: false, why: 'Install one.' }) } };
  expect(await runSensor(bare, sensor('touch cloned'), [])).toMatchObject({ verdict: 'unable' });
  expect(await runSensor(bare, sensor('touch accepted'), [])).toMatchObject({ verdict: 'passed' });
  expect(readdirSync(real.root)).toEqual(['accepted']);
});

test('a sensor that hangs, or fails in silence, still says why', async () => {
  const here = site();
  expect((await runSensor(here, sensor('sleep 600', 1), [])).lines).toEqual(['error: probe did not finish in 1 s']);
  expect((await runSensor(here, sensor('exit 3'), [])).lines).toEqual(['probe ended with exit code 3 and no message']);
});

test('thousands of files all reach a sensor', async () => {
  const paths = Array.from({ length: 1_200 }, (_, index) => `a folder/file ${index}.txt`);
  const { lines } = await runSensor(site(), sensor("printf '%s\\n' {files}"), paths);
  expect(lines).toEqual(paths.map((path) => `./${path}`));
});
