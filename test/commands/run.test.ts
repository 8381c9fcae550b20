import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CUT_MARK } from '../../src/protocol/tools.ts';
import { readLogin } from '../../src/system/processes/login-path.ts';
import { quote } from '../../src/system/processes/program.ts';
import { capture, runProcess } from '../../src/system/processes/run.ts';
import { repository, scratch } from '../support/folders.ts';
import { marked, standIn, uniqueSeconds } from './processes.ts';

const run = (command: string | string[], more = {}) => runProcess({ command, cwd: scratch(), seconds: 60, ...more });

describe('a process', () => {
  test('gives its streams, input, environment and exit code', async () => {
    const env = { WORD: 'привет', HOME: undefined };
    expect(await run('cat; echo "$WORD$HOME" >&2; exit 3', { stdin: '你好\n', env })).toMatchObject({
      exitCode: 3,
      stdout: '你好\n',
      stderr: 'привет\n',
      timedOut: false,
    });
  });

  test('is told apart from a missing program, a missing folder and a line that is too long', async () => {
    expect(await run(['no-such-program'])).toMatchObject({
      exitCode: 127,
      stderr: 'no-such-program: command not found\n',
    });
    await expect(run('true', { cwd: join(scratch(), 'gone') })).rejects.toThrow('no longer exists');
    await expect(run(`echo ${'x'.repeat(3_000_000)}`)).rejects.toThrow('too long');
  });

  test('that runs out of time loses every child, even deaf or detached ones, and keeps its output', async () => {
    const seconds = uniqueSeconds();
    const ran = await run(`trap '' TERM; sleep ${seconds} & setsid sleep ${seconds} & echo partial; wait`, {
      seconds: 2,
    });
    expect(ran).toMatchObject({ exitCode: null, timedOut: true, output: 'partial\n' });
    await expect.poll(() => marked(seconds)).toEqual([]);
  });

  test('that is stopped throws the reason', async () => {
    const seconds = uniqueSeconds();
    const stop = new AbortController();
    const onOutput = () => stop.abort(new Error('enough'));
    await expect(run(`sleep ${seconds} & echo up; wait`, { signal: stop.signal, onOutput })).rejects.toThrow('enough');
    await expect.poll(() => marked(seconds)).toEqual([]);
  });

  test('is not held up by a background child', async () => {
    const seconds = uniqueSeconds();
    expect(await run(`sleep ${seconds} & echo done`)).toMatchObject({ exitCode: 0, output: 'done\n' });
    await expect.poll(() => marked(seconds)).toEqual([]);
  });

  test.each(['git tag -a v0', 'git commit --allow-empty', 'read name', 'read name </dev/tty'])(
    'fails instead of waiting for a person: %s',
    async (command) => {
      const ran = await run(command, { cwd: repository() });
      expect(ran.timedOut).toBe(false);
      expect(ran.exitCode).toBeGreaterThan(0);
    },
  );

  test('does not read the shell profile', async () => {
    const env = { HOME: scratch({ '.bashrc': 'echo banner' }) };
    expect((await run('echo plain; true', { env })).output).toBe('plain\n');
  });

  test('with endless output keeps its start and end', async () => {
    const { output } = await run('seq 2000000', { keep: 1_000 });
    expect(output.length).toBeLessThan(1_100);
    expect(output).toMatch(/^1\n2\n[\s\S]*\[junior: cut \d+ characters][\s\S]*\n2000000\n$/);
  });

  test('does not outlive a killed Junior', async () => {
    const seconds = uniqueSeconds();
    const junior = standIn(`import { runProcess } from 'src/system/processes/run.ts';
      await runProcess({ command: 'sleep ${seconds} & sleep ${seconds}; true', cwd: '/', seconds: 300 });`);
    await expect.poll(() => marked(seconds).length).toBe(3);
    junior.kill('SIGKILL');
    await expect.poll(() => marked(seconds)).toEqual([]);
  });
});

test('quoted words reach a program unchanged', async () => {
  const words = await fc.sample(fc.string({ unit: fc.constantFrom(...'a \'"$`\\\n;*!é') }), { seed: 1, numRuns: 200 });
  expect((await run(`printf '%s\\0' ${quote(...words)}`)).stdout.split('\0')).toEqual([...words, '']);
});

test('a capture is the same however its stream was chunked, and whole when it fits', async () => {
  const property = fc.property(fc.array(fc.string()), (chunks) => {
    const [pieces, whole] = [capture(20), capture(20)];
    for (const chunk of chunks) pieces.add(chunk);
    whole.add(chunks.join(''));
    expect(pieces.text()).toBe(whole.text());
    expect(pieces.text()).toContain(chunks.join('').length > 20 ? CUT_MARK : chunks.join(''));
  });
  await fc.assert(property, { seed: 1 });
});

describe('the login PATH', () => {
  const bare = (home: string) => ({ HOME: home, SHELL: '/bin/bash', PATH: '/usr/bin:/bin' });

  test('finds a tool that the profile adds, behind a banner', async () => {
    const home = scratch({
      '.bash_profile': 'printf "Welcome"; export PATH="$HOME/my tools:$PATH" POND="deep\n=wide"',
      'my tools/plumb': '#!/bin/sh\necho level',
    });
    chmodSync(join(home, 'my tools/plumb'), 0o755);
    const { PATH, variables } = await readLogin(bare(home), 60);
    expect(variables.POND).toBe('deep\n=wide');
    expect((await run(['plumb'], { env: { PATH } })).stdout).toBe('level\n');
  });

  test('stays as it was when the profile hangs or the shell is missing', async () => {
    const home = scratch({ '.bash_profile': 'sleep 300' });
    expect((await readLogin(bare(home), 0.5)).PATH).toBe('/usr/bin:/bin');
    expect((await readLogin({ ...bare(home), SHELL: join(home, 'none') })).PATH).toBe('/usr/bin:/bin');
  });
});
