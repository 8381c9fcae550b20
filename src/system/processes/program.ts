import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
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
