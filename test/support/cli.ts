import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { quote } from 'shell-quote';
import { onTestFinished } from 'vitest';
import { scratch } from './folders.ts';

export const BIN = join(import.meta.dirname, '../../bin/junior.js');

/** The built `junior` command, with a scratch data folder and a scratch home, and no terminal. */
export function commandLine({ home = scratch(), userHome = scratch(), env = {} } = {}) {
  function launch(program: string, args: string[], cwd: string) {
    const child = spawn(program, args, {
      cwd,
      env: { ...process.env, JUNIOR_HOME: home, HOME: userHome, USERPROFILE: userHome, ...env },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  }

  function start(args: string[], cwd: string = userHome) {
    const child = launch(process.execPath, [BIN, ...args], cwd);
    child.stdin.end();
    return child;
  }

  function startInTerminal(args: string[], cwd: string) {
    const child = launch('script', ['-qec', quote([process.execPath, BIN, ...args]), '/dev/null'], cwd);
    let shown = '';
    child.stdout.on('data', (piece) => {
      shown += piece;
    });
    return { child, screen: () => shown };
  }

  async function run(args: string[], cwd?: string) {
    const child = start(args, cwd);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    return { code, stdout, stderr, json: () => jsonLines(stdout) };
  }

  return { home, userHome, start, startInTerminal, run };
}

/** A last line with no end was cut short by a kill. */
export function jsonLines(output: string) {
  return output
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
