/** Starts a program as a tree of processes that can be ended as one, and that does not outlive Junior. */
import { type ChildProcess, type ChildProcessWithoutNullStreams, execFile } from 'node:child_process';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawn } from 'cross-spawn';
import { Problem, unlessFailed } from '../../protocol/problem.ts';
import { findProgram, posixShell } from './program.ts';
import { straysOf } from './table.ts';
import { spawnTied } from './watchdog.ts';

/** How long a tree gets to tidy up (git removes its lock files) before it is killed. */
export const GRACE_MS = 300;
const WINDOWS = process.platform === 'win32';

export type Tree = { child: ChildProcessWithoutNullStreams; end(): Promise<void> };

type Options = { cwd: string; env: NodeJS.ProcessEnv };

/** A string is a shell line. A list is a program and its arguments; on Windows it is found through PATHEXT. */
export function startTree(command: string | string[], options: Options): Tree {
  const started = WINDOWS ? startOnWindows(command, options) : startGroup(command, options);
  const child = started.child as ChildProcessWithoutNullStreams;
  // A program may exit without reading its input.
  child.stdin.on('error', () => {});

  const { pid } = child;
  if (pid === undefined) return { child, end: async () => {} };
  const end = async (): Promise<void> => {
    const running = child.exitCode === null && child.signalCode === null;
    if (!WINDOWS) await endAll([-pid, ...(running ? straysOf(pid) : [])]);
    else if (running) await taskkill(pid).then(() => child.kill());
    started.untie?.();
  };
  let ending: Promise<void> | undefined;
  return { child, end: () => (ending ??= end()) };
}

type Started = { child: ChildProcess; untie?(): void };

/** A new session: one process group to signal, and no terminal to prompt on. */
function startGroup(command: string | string[], options: Options): Started {
  const [name = '', ...args] = typeof command === 'string' ? [posixShell(), '-c', command] : command;
  const folders = (options.env.PATH ?? '/usr/bin:/bin').split(':').map((folder) => resolve(options.cwd, folder));
  const program = findProgram(name.includes('/') ? resolve(options.cwd, name) : name, folders.join(':'));
  // Where there is none, the system says why, and nothing starts.
  if (!program) return { child: spawn(name, args, { ...options, detached: true }) };
  return spawnTied([name, ...args], { ...options, stdio: ['pipe', 'pipe', 'pipe'] });
}

function startOnWindows(command: string | string[], { cwd, env }: Options): Started {
  const shell = typeof command === 'string';
  const [name = '', ...args] = shell ? [command.trim()] : command;
  if (shell && /[\r\n]/.test(name)) {
    throw new Problem('cmd.exe would run only its first line. Join the lines with &&, or write a script and run that.');
  }
  const bare = !shell && !/[\\/]/.test(name);
  const endings = env.PATHEXT ?? process.env.PATHEXT;
  const program = (bare && findProgram(name, env.PATH ?? env.Path ?? process.env.PATH, endings)) || name;
  return { child: spawn(program, args, { cwd, env, shell, windowsHide: true }) };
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
  return targets.filter((target) => unlessFailed(() => process.kill(target, signal)));
}

function taskkill(pid: number): Promise<void> {
  return new Promise((resolve) => {
    const program = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
    execFile(program, ['/pid', String(pid), '/t', '/f'], { windowsHide: true }, () => resolve());
  });
}
