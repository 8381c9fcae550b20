import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';

/**
 * The program in one of the folders of a search path. Never one in the working folder, where Windows looks first and a
 * project could put its own `git.exe`. `endings` is a list like PATHEXT.
 */
export function findProgram(name: string, path: string | undefined, endings: string = '.EXE'): string | undefined {
  const folders = (path ?? '').replaceAll('"', '').split(delimiter).filter(isAbsolute);
  for (const file of isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))) {
    const program = which.sync(file, { nothrow: true, pathExt: endings });
    if (program) return program;
  }
  return undefined;
}

/** Models write bash, whatever the user's login shell is. */
export function posixShell(): string {
  return ['/bin/bash', '/usr/bin/bash'].find((path) => existsSync(path)) ?? '/bin/sh';
}

/** Words as a POSIX shell line that gives back exactly those words. */
export function quote(...words: string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}

type Options = { env?: NodeJS.ProcessEnv; signal?: AbortSignal; timeout?: number };

/** Where to start a program by its bare name. Windows looks there before the PATH, so it must not be a project. */
export const NEUTRAL_FOLDER = process.platform === 'win32' ? dirname(process.execPath) : undefined;

/** Runs a short program with no shell, and gives what it printed. Rejects when it fails. */
export async function outputOf(program: string, args: string[], options: Options = {}): Promise<string> {
  const settings = { timeout: 60_000, maxBuffer: 64e6, windowsHide: true, cwd: NEUTRAL_FOLDER, ...options };
  return (await promisify(execFile)(program, args, settings)).stdout;
}
