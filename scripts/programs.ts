import { delimiter, join, resolve } from 'node:path';
import { spawnSync } from 'cross-spawn';

export const ROOT = resolve(import.meta.dirname, '..');

export function addToPath(folder: string): void {
  process.env.PATH = `${folder}${delimiter}${process.env.PATH}`;
}

addToPath(join(ROOT, 'node_modules', '.bin'));

/** Runs a program in the project's root, with its output on show. */
export function succeeds(program: string, ...args: string[]): boolean {
  return spawnSync(program, args, { cwd: ROOT, stdio: 'inherit' }).status === 0;
}

/** The same, but a failure ends the script. */
export function must(program: string, ...args: string[]): void {
  if (succeeds(program, ...args)) return;
  console.error(`Failed: ${program} ${args.join(' ')}`);
  process.exit(1);
}
