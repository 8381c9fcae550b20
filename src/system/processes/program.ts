import { isAbsolute, join } from 'node:path';
import which from 'which';

/**
 * Windows looks for a bare name in the working folder first, where a project could put its own `git.exe`. This looks
 * only on the PATH. `endings` is a list like PATHEXT. Other systems need no help, and get the name back.
 */
export function programOnPath(name: string, env: NodeJS.ProcessEnv, endings?: string): string | undefined {
  if (process.platform !== 'win32' || /[\\/]/.test(name)) return name;
  const path = env.PATH ?? env.Path ?? process.env.PATH ?? '';
  for (const folder of path.replaceAll('"', '').split(';').filter(isAbsolute)) {
    const found = which.sync(join(folder, name), { nothrow: true, pathExt: endings ?? env.PATHEXT });
    if (found) return found;
  }
  return undefined;
}
