/** Starts a program as a tree of processes that can be ended as one, and that does not outlive Junior. */
import { type ChildProcessWithoutNullStreams, execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawn } from 'cross-spawn';
import { Problem } from '../../protocol/problem.ts';
import { programOnPath } from './program.ts';
import { straysOf } from './table.ts';
import { onDeath } from './watchdog.ts';

/** How long a tree gets to tidy up (git removes its lock files) before it is killed. */
export const GRACE_MS = 300;

export type Tree = { child: ChildProcessWithoutNullStreams; end(): Promise<void> };

/** A string is a shell line. A list is a program and its arguments; on Windows it is found through PATHEXT. */
export function startTree(command: string | string[], options: { cwd: string; env: NodeJS.ProcessEnv }): Tree {
  const windows = process.platform === 'win32';
  // `detached` makes a new session: one process group to signal, and no terminal to prompt on.
  const common = { ...options, detached: !windows, windowsHide: true };
  const [first = '', ...args] = typeof command === 'string' ? [windows ? command.trim() : command] : command;
  const shell = typeof command === 'string' && (windows || posixShell());
  if (shell && windows && /[\r\n]/.test(first)) {
    throw new Problem('cmd.exe would run only its first line. Join the lines with &&, or write a script and run that.');
  }
  const program = shell ? first : (programOnPath(first, options.env) ?? first);
  const child = spawn(program, args, { ...common, shell }) as ChildProcessWithoutNullStreams;
  // A program may exit without reading its input.
  child.stdin.on('error', () => {});

  const { pid } = child;
  if (pid === undefined) return { child, end: async () => {} };
  const forget = onDeath('kill', '-s', 'KILL', '--', `-${pid}`);
  const end = async (): Promise<void> => {
    const running = child.exitCode === null && child.signalCode === null;
    if (!windows) await endAll([-pid, ...(running ? straysOf(pid) : [])]);
    else if (running) await taskkill(pid).then(() => child.kill());
    forget();
  };
  let ending: Promise<void> | undefined;
  return { child, end: () => (ending ??= end()) };
}

/** Models write bash, whatever the user's login shell is. */
export function posixShell(): string {
  return ['/bin/bash', '/usr/bin/bash'].find((path) => existsSync(path)) ?? '/bin/sh';
}

async function endAll(targets: number[]): Promise<void> {
  let alive = signalAll(targets, 'SIGTERM');
  for (const deadline = Date.now() + GRACE_MS; alive.length > 0 && Date.now() < deadline; ) {
    await sleep(10);
    alive = signalAll(alive, 0);
  }
  signalAll(alive, 'SIGKILL');
}

/** Gives the targets that still exist. */
function signalAll(targets: number[], signal: NodeJS.Signals | 0): number[] {
  return targets.filter((target) => {
    try {
      return process.kill(target, signal);
    } catch {
      return false;
    }
  });
}

function taskkill(pid: number): Promise<void> {
  return new Promise((resolve) => {
    const program = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
    execFile(program, ['/pid', String(pid), '/t', '/f'], { windowsHide: true }, () => resolve());
  });
}
