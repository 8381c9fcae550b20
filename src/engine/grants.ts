import { realpathSync, statSync } from 'node:fs';
import { codeOf, messageOf, Problem } from '../protocol/problem.ts';

/** The one spelling of a folder's path under which it is granted. */
export function realFolder(path: string): string {
  let real: string;
  try {
    real = realpathSync.native(path);
  } catch (error) {
    const why = codeOf(error) === 'ENOENT' ? 'does not exist' : 'cannot be opened';
    throw new Problem(`The folder ${path} ${why}.`, messageOf(error));
  }
  if (!statSync(real).isDirectory()) throw new Problem(`${path} is a file, not a folder.`);
  return real;
}
