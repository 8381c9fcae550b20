import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, commandLine } from '../support/cli.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { call, hang, say, scriptedModel } from '../support/model.ts';
import { expectOnlyGrowth, lastTold } from '../support/requests.ts';

const plan = call('plan', { steps: ['Write a.txt'] });
const write = (path = 'a.txt') => call('write_file', { path, content: 'a\n' });

test('with no terminal a task waits with exit 3, and resume takes it on with the same server', async () => {
  const folder = scratch();
  const model = await scriptedModel([plan, plan, write(), say('Written.'), say('All done.'), say('Yes.')], {
    apiKey: 'sesame',
  });
  const junior = commandLine({ env: { JUNIOR_API_KEY: 'sesame' } });
  await junior.run(['config', 'review', 'false']);

  const waiting = await junior.run(['run', 'Write a.txt', '--dir', folder, '--base-url', model.baseUrl, '--json']);
  const { chat } = waiting.json()[0];
  expect([waiting.code, waiting.json().every((line) => line.chat === chat), existsSync(join(folder, 'a.txt'))]).toEqual(
    [3, true, false],
  );
  expect((await junior.run(['list', '--json'])).json()).toMatchObject([
    { chat, status: 'waiting', folder, title: 'Write a.txt' },
  ]);

  expect((await junior.run(['resume', chat, '--say', 'Keep it short'])).code).toBe(3);
  expect(lastTold(model)).toContain('Keep it short');
  expect(await junior.run(['resume', chat.slice(0, 6), '--yes'])).toMatchObject({
    code: 0,
    stdout: 'All done.\n\ncreated a.txt (+1 −0)\nUnchecked. No check covers this work.\n',
  });
  expect(await junior.run(['run', 'Sure?', '--chat', chat])).toMatchObject({ code: 0, stdout: 'Yes.\n' });
  expectOnlyGrowth(model);

  await junior.run(['chat', 'rename', chat, 'Letters']);
  expect((await junior.run(['list', '--search', 'letters'])).stdout).toContain(chat);
  await junior.run(['chat', 'delete', chat]);
  expect((await junior.run(['list', '--json'])).stdout).toBe('');
});

test('with no plan and no --yes nothing is written, and --yes never touches a file that always asks', async () => {
  const folder = scratch();
  const model = await scriptedModel([write(), write('.env')]);
  const run = (...flags: string[]) =>
    commandLine().run(['run', 'Go', '--no-plan', '--base-url', model.baseUrl, ...flags], folder);
  expect([(await run()).code, (await run('--yes')).code]).toEqual([3, 3]);
  expect([existsSync(join(folder, 'a.txt')), existsSync(join(folder, '.env'))]).toEqual([false, false]);
});

test('a pipe gets only the answer, and the person is told that nothing changed', async () => {
  const model = await scriptedModel([say('Added the milk.')]);
  const { stdout, stderr } = await commandLine().run(['run', 'Add milk', '--base-url', model.baseUrl], scratch());
  expect(stdout).toBe('Added the milk.\n');
  expect(stderr).toContain('Answered. No plan was made, and no file was changed.');
});

test('--context, --calls, --limit and --prompts reach the request', async () => {
  const model = await scriptedModel([call('list_files')]);
  const junior = commandLine();
  put(junior.userHome, { 'prompts.json': '\ufeff{"system": "Be terse."}\r\n' });
  const flags = [
    '--context',
    '3000',
    '--calls',
    'constrained',
    '--limit',
    'callsPerTask=1',
    '--prompts',
    'prompts.json',
  ];
  const { code, stderr } = await junior.run(['run', 'Go', '--base-url', model.baseUrl, ...flags]);
  const body = model.requests[0]?.body;
  expect([code, body?.tools, body?.messages[0]?.content.split('\n')[0]]).toEqual([3, undefined, 'Be terse.']);
  expect(body?.max_tokens).toBeLessThan(3_000);
  expect(stderr).toContain('limit of 1 model calls');
});

test('an answer that the output limit cut is printed whole, and once', async () => {
  const cut = (text: string) => ({ text, finish: 'length' });
  const model = await scriptedModel([cut('One,'), cut('two,'), say('three.'), cut('Four,'), say('Four, five.')]);
  const junior = commandLine();
  const first = await junior.run(['run', 'Count', '--base-url', model.baseUrl], scratch());
  const [{ chat }] = (await junior.run(['list', '--json'])).json();
  const second = await junior.run(['run', 'Go on', '--chat', chat]);
  expect([first.stdout, second.stdout]).toEqual(['One,\ntwo,\nthree.\n', 'Four, five.\n']);
});

test('Ctrl+C stores the stop', async () => {
  const model = await scriptedModel([hang()]);
  const junior = commandLine();
  const child = junior.start(['run', 'Go', '--base-url', model.baseUrl]);
  await expect.poll(() => model.requests.length).toBe(1);
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([3, null]);
  expect((await junior.run(['list', '--json'])).json()).toMatchObject([{ status: 'paused' }]);
});

test('a terminal is asked, and its answers decide', async ({ skip }) => {
  skip(process.platform !== 'linux', 'needs the `script` of util-linux to make a terminal');
  const folder = scratch();
  const model = await scriptedModel([write(), write('b.txt'), say('\u001b]0;owned\u0007Done.')]);
  const { child, screen } = commandLine().startInTerminal(
    ['run', 'Go', '--no-plan', '--base-url', model.baseUrl],
    folder,
  );
  for (const [at, answer] of ['not that name', 'y'].entries()) {
    await expect.poll(() => screen().split('Allow?').length).toBe(at + 2);
    child.stdin.write(`${answer}\r`);
  }
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(lastTold(model, 1)).toContain('not that name');
  expect([existsSync(join(folder, 'a.txt')), read(folder, 'b.txt'), screen().includes('\u001b]0;')]).toEqual([
    false,
    'a\n',
    false,
  ]);
});

test('an unreachable server is named by its URL, with exit 1', async () => {
  const model = await scriptedModel();
  await model.close();
  expect(await commandLine().run(['run', 'Go', '--base-url', model.baseUrl])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(model.baseUrl),
  });
});

test.each([
  [['run'], 2, 'task'],
  [['run', ' '], 2, 'empty'],
  [['run', 'Go', '--access', 'root'], 2, 'read, sandbox, write'],
  [['run', 'Go', '--context', '8k'], 2, 'whole number'],
  [['config', 'limits.toolSeconds', '0'], 2, 'toolSeconds'],
  [['rnu'], 2, 'neither a command nor a folder'],
  [['rnu', 'Go', '--yes'], 2, 'neither a command nor a folder'],
  [['config', 'prompts.sytsem', 'Hi'], 2, 'no prompt named sytsem'],
  [['run', 'Go', '--dir', 'nowhere'], 1, 'nowhere does not exist'],
  [['resume', 'ffff'], 1, 'no chat ffff'],
])('%j exits with %i and names the cause', async (args, code, cause) => {
  expect(await commandLine().run(args)).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(cause) });
});

test('help describes a command', async () => {
  expect(await commandLine().run(['help', 'run'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('--no-plan'),
  });
});

test('only the model’s endpoint is contacted', async () => {
  const model = await scriptedModel([write(), say('Done.')]);
  const spy = `import { Socket } from 'node:net';
    const { connect } = Socket.prototype;
    Socket.prototype.connect = function (...args) {
      const [{ host, port }] = args.flat();
      console.error('connect ' + host + ':' + port);
      return connect.apply(this, args);
    };`;
  const env = { NODE_OPTIONS: `--import=${pathToFileURL(join(scratch({ 'spy.mjs': spy }), 'spy.mjs'))}` };
  const { stderr } = await commandLine({ env }).run(
    ['run', 'Go', '--no-plan', '--yes', '--base-url', model.baseUrl],
    scratch(),
  );
  expect([...new Set(stderr.match(/connect .*/g))]).toEqual([`connect ${new URL(model.baseUrl).host}`]);
});

test('junior mcp serves the file and git tools to any client, inside its folder', async () => {
  const folder = scratch({ 'inside/a.txt': 'one\r\n', 'outside.txt': 'secret' });
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', join(folder, 'inside')] }),
  );
  onTestFinished(() => client.close());

  expect((await client.listTools()).tools).toHaveLength(10);
  await client.callTool({ name: 'edit_file', arguments: { path: 'a.txt', old_string: 'one', new_string: 'one\ntwo' } });
  expect(read(folder, 'inside/a.txt')).toBe('one\r\ntwo\r\n');
  expect(await client.callTool({ name: 'read_file', arguments: { path: '../outside.txt' } })).toMatchObject({
    isError: true,
  });
  expect(await client.callTool({ name: 'write_file', arguments: { path: 'b.txt' } })).toMatchObject({ isError: true });
});

test('junior mcp takes calls in order, commits its own changes, and keeps out of .git and of unseen edits', async () => {
  const folder = repository({ a: 'one', mine: '' });
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', folder] }));
  onTestFinished(() => client.close());
  const fails = async (name: string, args: Record<string, unknown>) =>
    (await client.callTool({ name, arguments: args })).isError;

  await fails('read_file', { path: 'mine' });
  put(folder, { mine: 'typed meanwhile' });
  const failures = await Promise.all([
    fails('edit_file', { path: 'a', old_string: 'one', new_string: 'two' }),
    fails('edit_file', { path: 'a', old_string: 'two', new_string: 'three' }),
    fails('write_file', { path: '.git/hooks/pre-commit', content: '' }),
    fails('write_file', { path: 'mine', content: '' }),
    fails('git_commit', { message: 'Count' }),
  ]);
  expect(failures).toEqual([false, false, true, true, false]);
  expect([git(folder, 'show', 'HEAD:a'), git(folder, 'diff', '--name-only')]).toEqual(['three', 'mine']);
});

test('junior mcp holds a comment in place of code until the same call comes again', async () => {
  const folder = scratch({ 'a.js': 'run();\n' });
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', folder] }));
  onTestFinished(() => client.close());
  const write = async (args: Record<string, unknown>) => {
    await client.callTool({ name: 'write_file', arguments: args });
    return read(folder, 'a.js');
  };
  expect(await write({ path: 'a.js', content: '// One\n' })).toBe('run();\n');
  expect(await write({ path: 'a.js', content: '// Two\n' })).toBe('run();\n');
  expect(await write({ content: '// Two\n', path: 'a.js' })).toBe('// Two\n');
});

test('where Electron cannot run, one line says why and the window is served', async ({ skip }) => {
  skip(process.platform !== 'linux', 'only on Linux can a display be withheld');
  const child = commandLine({ env: { DISPLAY: '', WAYLAND_DISPLAY: '', BROWSER: 'true' } }).start([]);
  const [[why], [url]] = await Promise.all([once(child.stderr, 'data'), once(child.stdout, 'data')]);
  expect(String(why)).toMatch(/^[^\n]*no display[^\n]*browser\.\n$/);
  expect((await fetch(String(url).trim())).status).toBe(200);
});
