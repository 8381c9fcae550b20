/**
 * A killed Junior runs no exit handler. So one small shell holds the list of live process groups and kills them when
 * its input closes, which the kernel sees to however Junior ends.
 */
import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';

const SCRIPT = 'while read -r line; do live=$line; done; for group in $live; do kill -s KILL -- "-$group"; done';

const groups = new Set<number>();
let input: Writable | undefined;

/** Gives the function to call once the group has ended. */
export function watchGroup(group: number): () => void {
  groups.add(group);
  report();
  return () => {
    groups.delete(group);
    report();
  };
}

function report(): void {
  input ??= start();
  input.write(`${[...groups].join(' ')}\n`);
}

function start(): Writable {
  const child = spawn('/bin/sh', ['-c', SCRIPT], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const forget = (): void => {
    if (input === child.stdin) input = undefined;
  };
  child.on('error', forget).on('exit', forget).unref();
  return child.stdin.on('error', forget);
}
