/**
 * A killed Junior runs no exit handler. So one small shell is told what would need tidying, and does it when its input
 * closes, which the kernel sees to however Junior ends.
 */
import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import { quote } from './quote.ts';

const SCRIPT = `newline='\n'; while IFS= read -r line; do chores=$line; done; eval "$chores"`;

const chores = new Set<{ line: string }>();
let input: Writable | undefined;

/** Has a command run if Junior dies; the latest goes first. Gives the function that calls it off. */
export function onDeath(...command: string[]): () => void {
  if (process.platform === 'win32') return () => {};
  const chore = { line: quote(...command).replaceAll('\n', `'"$newline"'`) };
  chores.add(chore);
  report();
  return () => {
    if (chores.delete(chore)) report();
  };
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
  return child.stdin.on('error', forget);
}
