import { expect, test } from 'vitest';
import { commandLine } from '../support/cli.ts';
import { scratch } from '../support/folders.ts';
import { entry, listOf, NOTES } from './servers.ts';

test('imports a file as Notepad saves it, shows tools, switches one off and removes the server', async () => {
  const list = listOf({ notes: entry([NOTES]), bad: {} });
  const folder = scratch({ 'list.json': Buffer.from(`\ufeff${list.replaceAll('\n', '\r\n')}`, 'utf16le') });
  const { run } = commandLine();
  const servers = (...args: string[]) => run(['servers', ...args], folder);
  expect(await servers('import', 'list.json')).toMatchObject({
    code: 1,
    stdout: 'Added notes.\n',
    stderr: expect.stringContaining('Left out bad'),
  });
  await servers('off', 'notes', '--tool', 'crash');
  expect((await servers('--start')).stdout).toMatch(
    /^notes \(ready, about \d+ tokens\)[\s\S]* {2}crash \(off\)\n[\s\S]*context7 \(off\)/,
  );
  await servers('remove', 'notes');
  expect(await servers('on', 'notes')).toMatchObject({ code: 1, stderr: 'There is no MCP server named notes.\n' });
});

test('trusts a project’s servers only when told to', async () => {
  const folder = scratch({ '.mcp.json': listOf({ notes: entry([NOTES], { MODE: 'a\rb' }) }) });
  const { run } = commandLine();
  const status = async () => (await run(['servers', '--start', '--json'], folder)).json().at(-1).status;
  expect(await run(['servers', 'trust'], folder)).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('MODE=a%0Db'),
  });
  expect(await status()).toBe('untrusted');
  await run(['servers', 'trust', '--yes'], folder);
  expect(await status()).toBe('ready');
});
