import { copyFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { runProcess } from '../../src/system/processes/run.ts';
import { openConnection } from '../../src/tools/hub/connection.ts';
import { tryGit } from '../../src/workspace/git.ts';
import { scratch } from '../support/folders.ts';
import { NOTES } from './servers.ts';

beforeEach(({ skip }) => {
  skip(process.platform !== 'win32', 'only Windows has PATHEXT and cmd.exe');
  return () => void vi.unstubAllEnvs();
});

const run = (command: string | string[], more = {}) => runProcess({ command, cwd: scratch(), seconds: 60, ...more });

function putOnPath(files: Record<string, string>) {
  const named = Object.entries(files).map(([name, text]) => [`my tools/${name}`, text]);
  vi.stubEnv('PATH', join(scratch(Object.fromEntries(named)), 'my tools') + delimiter + process.env.PATH);
}

test('an MCP server that exists only as a .cmd file, under a path with spaces, starts by its bare name', async () => {
  // As npm installs it: beside a script of the same name for other shells.
  putOnPath({ 'relay.cmd': `@"${process.execPath}" "${NOTES}" %*\r\n`, relay: '#!/bin/sh\nexit 1\n' });
  const launch = async () => ({ transport: 'stdio' as const, command: 'relay', args: ['two words'], env: {} });
  const connection = openConnection({ name: 'relay', launch, startSeconds: 90, changed() {} });
  onTestFinished(connection.close);
  await connection.settled();
  expect(connection.state()).toMatchObject({ status: 'ready' });
  const { content } = await connection.call('read_note', {}, { seconds: 60 }, 1);
  expect(content).toEqual([{ type: 'text', text: 'did read_note' }]);
});

test('a program in the project does not take the place of one on the PATH', async () => {
  putOnPath({ 'plumb.cmd': '@echo installed\r\n' });
  const cwd = scratch({ 'plumb.cmd': '@echo planted\r\n' });
  expect((await run(['plumb'], { cwd })).stdout.trim()).toBe('installed');

  copyFileSync(process.execPath, join(cwd, 'git.exe'));
  await expect(tryGit(['--version'], { cwd, env: { PATH: scratch() } })).rejects.toThrow('Git is not installed');
});

test('a command of several lines is refused, and not cut short', async () => {
  expect((await run('echo one&& echo two\n')).stdout).toBe('one\r\ntwo\r\n');
  await expect(run('echo one\necho two')).rejects.toThrow('only its first line');
});
