/**
 * Installs the last commit from `npm pack`, from a git URL and with `npm start`, with no Python, make or compiler on
 * the PATH. Each must do a task and serve the window.
 */
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { findProgram } from '../src/system/processes/program.ts';
import { call, say, startScriptedServer } from '../test/support/scripted-server.ts';
import { ROOT } from './programs.ts';

const run = promisify(execFile);
const scratch = mkdtempSync(join(tmpdir(), 'junior-install-'));

/** What the README asks for, the shell that npm runs scripts in, and what git's own scripts call. */
function barePath(): string {
  const bin = join(scratch, 'bin');
  mkdirSync(bin);
  for (const name of ['node', 'npm', 'git', 'sh', 'env', 'basename', 'sed', 'uname'])
    symlinkSync(findProgram(name, process.env.PATH) ?? name, join(bin, name));
  return bin;
}
const bare = { env: { ...process.env, PATH: barePath() }, maxBuffer: 2 ** 26 };

async function install(name: string, source: string): Promise<string> {
  await run('npm', ['install', '--prefix', join(scratch, name), '--no-audit', '--no-fund', source], bare);
  return join(scratch, name, 'node_modules', '.bin', 'junior');
}

/** Runs npm in a fresh clone, and gives the clone's folder. */
async function inClone(name: string, ...args: string[]): Promise<string> {
  const cwd = join(scratch, name);
  await run('git', ['clone', '-q', ROOT, cwd], bare);
  await run('npm', args, { ...bare, cwd });
  return cwd;
}

async function prove(name: string, junior: string): Promise<void> {
  const project = join(scratch, `${name}-project`);
  const identity = { GIT_AUTHOR_NAME: 'Test', GIT_COMMITTER_NAME: 'Test', EMAIL: 'test@example.invalid' };
  const options = { cwd: project, env: { ...process.env, ...identity, JUNIOR_HOME: join(scratch, `${name}-home`) } };
  mkdirSync(project);
  await run('git', ['init', '-q'], options);

  // Each call needs another of the packages that stay outside the bundle.
  const replies = [
    call('plan', { steps: ['Write and commit even.py'] }),
    call('write_file', { path: 'even.py', content: 'def is_even(n):\n    return n % 2 ==\n' }),
    call('edit_file', { path: 'even.py', old_string: '==', new_string: '== 0' }),
    call('search', { pattern: 'is_even' }),
    call('git_commit', { message: 'Add is_even' }),
    say('Committed.'),
    say('Done.'),
  ];
  const model = await startScriptedServer(({ tools }) =>
    tools?.some((tool) => tool.function.name === 'plan') ? replies.shift() : say('{"findings":[]}'),
  );
  const { stdout } = await run(
    junior,
    ['run', 'Write is_even and commit it', '--yes', '--json', '--base-url', model.baseUrl],
    options,
  ).finally(model.close);
  assert.match(stdout, /"type":"check.ran".*"status":"failed"/, 'the syntax check saw the mistake');
  assert.doesNotMatch(stdout, /"failed":true/, 'no tool failed');
  assert.match((await run('git', ['show', 'HEAD:even.py'], options)).stdout, /== 0/);

  const web = spawn(junior, ['web', '--no-open'], { ...options, stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    const url = new URL(String((await once(web.stdout, 'data'))[0]).trim());
    const script = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text())?.[1];
    assert.equal((await fetch(new URL(`${script}${url.search}`, url))).status, 200, 'the window’s script is served');
  } finally {
    web.kill();
  }
  console.log(`Installed from ${name}: the task was committed, and the window is served.`);
}

try {
  await inClone('packed', 'pack', '--pack-destination', scratch);
  const tarball = readdirSync(scratch).find((name) => name.endsWith('.tgz')) ?? '';
  await prove('tarball', await install('tarball', join(scratch, tarball)));
  await prove('git', await install('git', `git+${pathToFileURL(ROOT)}`));
  await prove('clone', join(await inClone('clone', 'start', '--', '--version'), 'bin', 'junior.js'));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
