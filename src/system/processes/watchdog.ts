/**
 * A killed Junior runs no exit handler. So one small shell is told what would need tidying, and does it when its input
 * closes, which the kernel sees to however Junior ends. It must be told before the thing exists: a kill can come between
 * any two statements.
 */
import { type ChildProcess, type IOType, spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import { posixShell, quote } from './program.ts';

const SCRIPT = `newline='\n'; while IFS= read -r line; do chores=$line; done; eval "$chores"`;
/** Becomes the program once a line has come, and ends if the pipe closes first. */
const ON_SIGNAL = 'read -r _ <&3 && exec "$@" 3<&-';

const chores = new Set<{ line: string }>();
let input: Writable | undefined;

/** Has a command run if Junior dies; the latest goes first. Gives the function that calls it off. */
export function onDeath(command: string[]): () => void {
  if (process.platform === 'win32') return () => {};
  const chore = { line: command.map((word) => quote(word).replaceAll('\n', `'"$newline"'`)).join(' ') };
  chores.add(chore);
  report();
  return () => {
    if (chores.delete(chore)) report();
  };
}

/**
 * Starts a process group that ends when Junior does, until `untie` is called. Its id is known only once it exists, so
 * the program waits until the watchdog has that id. Not for Windows.
 */
export function spawnTied(
  command: string[],
  options: { cwd?: string; env: NodeJS.ProcessEnv; stdio: (IOType | number)[] },
): { child: ChildProcess; untie(): void } {
  // Named `sh`, bash reads no start-up file. Dash would drop variables with names such as `a.b`.
  const child = spawn(posixShell(), ['-c', ON_SIGNAL, 'sh', ...command], {
    ...options,
    argv0: 'sh',
    detached: true,
    stdio: [...options.stdio, 'pipe'],
  });
  if (child.pid === undefined) return { child, untie() {} };
  const untie = onDeath(['kill', '-s', 'KILL', '--', `-${child.pid}`]);
  (child.stdio[3] as Writable).on('error', () => {}).end('\n');
  return { child, untie };
}

function report(): void {
  input ??= start();
  const lines = [...chores].map((chore) => chore.line);
  input.write(`${lines.reverse().join('; ')}\n`);
}

function start(): Writable {
  const child = spawn('/bin/sh', ['-c', SCRIPT], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const forget = (): void => {
    if (input === child.stdin) input = undefined;
  };
  child.on('error', forget).on('exit', forget).unref();
  // What a full pipe does not take, Node keeps in this process, where a kill loses it. It has no public switch for that.
  (child.stdin as { _handle?: { setBlocking(on: boolean): void } })._handle?.setBlocking(true);
  return child.stdin.on('error', forget);
}
