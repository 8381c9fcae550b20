import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { quote } from 'shell-quote';
import { expect, onTestFinished, test } from 'vitest';
import { edit, look } from '../checks/projects.ts';
import { BIN, commandLine, jsonLines } from '../support/cli.ts';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { hang, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { lines, report } from './support.ts';

const FIRST = { path: 'half.py', line: 2, text: 'It divides by three.' };
const SECOND = { path: 'half.py', line: 1, text: 'It has no docstring.' };

function withWork() {
  const folder = repository();
  put(folder, { 'half.py': 'def half(n):\n    return n / 3\n', 'uv.lock': 'version = 1\n' });
  return folder;
}

test('findings are printed with their lines and exit 4, and are then dismissed and fixed one by one', async () => {
  const folder = withWork();
  const model = await scriptedModel([report(FIRST, SECOND), look('half.py'), edit('half.py', '3', '2'), say('Fixed.')]);
  const cli = commandLine();
  const { code, stdout, stderr } = await cli.run(['review', '--base-url', model.baseUrl], folder);
  expect([code, stdout]).toEqual([
    4,
    '1. half.py:2\n   > return n / 3\n   It divides by three.\n\n2. half.py:1\n   > def half(n):\n   It has no docstring.\n\n',
  ]);
  expect(stderr).toMatch(
    /uncommitted changes: 1 file, \+2 −0\n[\s\S]*1 file left out:\n {2}uv.lock \(generated\)\nThe reviewer found 2 problems/,
  );

  const [, chat] = /junior findings (\w+)/.exec(stderr) ?? [];
  expect((await cli.run(['findings', chat, '--dismiss', '2'])).stdout).toContain('2. half.py:1 (dismissed)');
  expect(await cli.run(['findings', chat, '--fix', '3'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no finding 3'),
  });
  expect((await cli.run(['findings', chat, '--fix', '1', '--yes'])).code).toBe(0);
  expect([read(folder, 'half.py').includes('n / 2'), lastTold(model, 1).includes('docstring')]).toEqual([true, false]);
  expect((await cli.run(['findings', chat, '--reopen', '2', '--json'])).json()).toMatchObject([
    { number: 1, state: 'sent' },
    { number: 2, state: 'open' },
  ]);
});

test('--json gives each finding, and then how the review ended', async () => {
  const model = await scriptedModel([report(FIRST, { ...SECOND, line: 7 })]);
  const { json } = await commandLine().run(['review', '--json', '--dir', withWork(), '--base-url', model.baseUrl]);
  const chat = expect.any(String);
  expect(json()).toEqual([
    { chat, type: 'finding', number: 1, ...FIRST, code: 'return n / 3', state: 'open' },
    {
      chat,
      type: 'command.ended',
      subject: 'the uncommitted changes',
      files: 1,
      findings: 1,
      failure: null,
      leftOut: [{ path: 'uv.lock', why: 'generated' }],
      unreviewed: [],
      unplaced: [{ ...SECOND, line: 7 }],
      exitCode: 4,
    },
  ]);
});

test('only a sound or an empty change exits 0', async () => {
  const folder = withWork();
  const model = await scriptedModel([report(), say('Hmm.'), say('Well.')]);
  const cli = commandLine();
  const review = async (...args: string[]) => {
    const { code, stderr } = await cli.run(['review', '--base-url', model.baseUrl, ...args], folder);
    return `${code} ${stderr}`;
  };
  expect(await review()).toMatch(/^0 [\s\S]*found nothing wrong/);
  expect(await review()).toMatch(
    /^1 [\s\S]*not fully reviewed:\n {2}half.py[\s\S]*did not finish. The reviewer gave no report/,
  );
  expect(await review('--staged')).toBe('0 There is nothing to review in the staged changes.\n');
  expect(await review('nowhere')).toMatch(/^1 There is no branch or commit/);
  expect(await review('HEAD', '--staged')).toMatch(/^2 Give a range or --staged/);
  expect(await review('-p')).toMatch(/^2 Unknown option/);
  expect(await review('--', '-p')).toMatch(/^1 "-p" cannot be/);
  expect(await review('--dir', scratch())).toMatch(/^1 .* is not in a git repository/);
  const modelless = await cli.run(['review', '--json'], folder);
  expect((await cli.run(['findings', modelless.json()[0].chat])).stderr).toContain('The review did not finish');
  expect(modelless.json()).toMatchObject([
    { type: 'command.ended', failure: expect.stringContaining('model'), exitCode: 1 },
  ]);
});

test('Ctrl+C prints what was found so far, names the rest, exits 3 and leaves no checkout', async () => {
  const folder = repository();
  put(folder, { 'a.py': lines(400, 'first'), 'b.py': lines(400, 'second'), 'c.py': lines(400, 'third') });
  git(folder, 'add', '.');
  const model = await scriptedModel([report({ ...FIRST, path: 'a.py' }), hang()], { context: 8_192 });
  const temporary = scratch();
  const child = commandLine({ env: { TMPDIR: temporary } }).start(
    ['review', '--staged', '--json', '--base-url', model.baseUrl],
    folder,
  );
  const ended = Promise.all([text(child.stdout), once(child, 'exit')]);
  await expect.poll(() => model.requests.length, { timeout: 30_000 }).toBe(2);
  const checkouts = () => readdirSync(temporary).filter((name) => name.startsWith('junior-review-'));
  expect(checkouts()).toHaveLength(1);
  child.kill('SIGINT');
  const [stdout, [code]] = await ended;
  expect(jsonLines(stdout)).toMatchObject([
    { path: 'a.py' },
    { unreviewed: ['b.py', 'c.py'], failure: expect.stringContaining('You stopped the review.') },
  ]);
  expect([code, model.requests.length, checkouts()]).toEqual([3, 2, []]);
});

test('a review is sent to the collector as one trace', async () => {
  const bodies: string[] = [];
  const server = createServer(async (request, response) => {
    bodies.push(await text(request));
    response.end('{}');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const [cli, model] = [commandLine(), await scriptedModel([report(FIRST)])];
  await cli.run(['trace', 'send', `http://127.0.0.1:${(server.address() as AddressInfo).port}`]);
  await cli.run(['review', '--base-url', model.baseUrl], withWork());
  expect(bodies.map((body) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)).toMatchObject([
    [{ name: 'chat scripted' }, { name: 'execute_tool report' }, { name: 'invoke_agent Junior' }],
  ]);
});

test('as a pre-commit hook it reviews what "git commit --all" is about to commit, and findings stop that', async () => {
  const folder = repository({ 'half.py': '' });
  const model = await scriptedModel([report(FIRST)]);
  const command = quote([process.execPath, BIN, 'review', '--staged', '--base-url', model.baseUrl]);
  put(folder, { 'half.py': 'def half(n):\n    return n / 3\n', '.git/hooks/pre-commit': `#!/bin/sh\n${command}\n` });
  chmodSync(join(folder, '.git/hooks/pre-commit'), 0o755);
  const env = { ...process.env, JUNIOR_HOME: scratch(), HOME: scratch() };
  const child = spawn('git', ['commit', '--all', '-m', 'Halve'], { cwd: folder, env });
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('It divides by three.')]);
});
