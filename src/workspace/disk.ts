/** Where the disks of Windows and macOS differ from those of Linux. */
import { lstatSync, realpathSync, renameSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { codeOf } from '../protocol/problem.ts';

const DEVICE = /^(con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³]) *(\.|$)/i;
const HELD = ['EPERM', 'EACCES', 'EBUSY'];
const RETRY_MS = [10, 30, 100, 300, 600];

/** A path below `root` as the journal and the model know it: with forward slashes. */
export function slashedPath(root: string, absolute: string): string {
  return relative(root, absolute).split(sep).join('/');
}

/** Node can create such a name on Windows, but git and most other programs then cannot open or delete it. */
export function unfitForWindows(path: string): string | undefined {
  return path.split('/').find((name) => DEVICE.test(name) || /[<>:"|?*]|[. ]$/.test(name));
}

/** Where the disk ignores case, a path can find a file that is spelled otherwise. This is that other spelling. */
export function otherSpelling(root: string, path: string): string | undefined {
  try {
    const real = slashedPath(root, realpathSync.native(join(root, path)));
    const [found, asked] = [real.normalize(), path.normalize()];
    if (found === asked || found.toLowerCase() !== asked.toLowerCase()) return undefined;
    return lstatSync(join(root, path)).isSymbolicLink() ? undefined : real;
  } catch {
    return undefined;
  }
}

/** On Windows a rename fails while any program has either file open, as a virus scanner does just after a write. */
export function renameOver(from: string, to: string): void {
  for (const ms of process.platform === 'win32' ? RETRY_MS : []) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      if (!HELD.includes(codeOf(error) ?? '')) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    }
  }
  renameSync(from, to);
}
