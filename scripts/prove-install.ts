/** Installs Junior outside the checkout, from `npm pack` and from a git URL. Each must do a task and serve the window. */
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { call, say, startScriptedServer } from '../test/support/scripted-server.ts';
import { must, ROOT } from './programs.ts';

const run = promisify(execFile);
const scratch = mkdtempSync(join(tmpdir(), 'junior-install-'));

async function prove(name: string, source: string): Promise<void> {
  const [prefix, project] = [join(scratch, name), join(scratch, `${name}-project`)];
  must('npm', 'install', '--prefix', prefix, '--no-audit', '--no-fund', source);
  const junior = join(prefix, 'node_modules', '.bin', 'junior');
  const identity = { GIT_AUTHOR_NAME: 'Test', GIT_COMMITTER_NAME: 'Test', EMAIL: 'test@example.invalid' };
  const options = { cwd: project, env: { ...process.env, ...identity, JUNIOR_HOME: join(prefix, 'home') } };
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
  must('npm', 'pack', '--silent', '--pack-destination', scratch);
  await prove('tarball', join(scratch, readdirSync(scratch)[0] ?? ''));
  await prove('git', `git+${pathToFileURL(ROOT)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
