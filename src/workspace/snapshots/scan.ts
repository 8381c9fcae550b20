/** One `git status` over the folder, which is nearly all that a snapshot costs. */
import { Problem } from '../../protocol/problem.ts';
import { STAGED } from '../apply.ts';
import { type GitOptions, git, joinNul, splitNul, tryGit } from '../git.ts';

/** Git looks into a nested repository only if its index has an entry there. This is that entry; no such file exists. */
const SEED = STAGED.replace('*', 'seed');
export const isSeed = (path: string): boolean => path.endsWith(`/${SEED}`);

export type Scan = {
  /** The commit that equals the index, if there is one. */
  commit?: string;
  /** Recorded files that differ or are gone. */
  changed: string[];
  added: string[];
  /** A folder ends in a slash, and stands for all that it holds. */
  ignored: string[];
  unreadable: string[];
};

export async function scan(options: GitOptions): Promise<Scan> {
  const seeded = new Set<string>();
  for (;;) {
    const found = await status(options);
    const nested = found.added.filter((path) => path.endsWith('/') && !seeded.has(path));
    if (nested.length === 0) return found;
    const empty = await git(['hash-object', '-w', '--stdin'], options);
    const stdin = joinNul(nested.map((folder) => `100644 ${empty}\t${folder}${SEED}`));
    await git(['update-index', '--replace', '-z', '--index-info'], { ...options, stdin });
    for (const folder of nested) seeded.add(folder);
  }
}

async function status(options: GitOptions): Promise<Scan> {
  const args = [
    'status',
    '--porcelain=v2',
    '-z',
    '--branch',
    '--no-renames',
    '--untracked-files=all',
    '--ignored=matching',
  ];
  const { ok, stdout, stderr } = await tryGit(args, options);
  if (!ok) throw new Problem(`The folder could not be scanned: ${stderr.slice(0, 1_000)}`);
  const unreadable = [...stderr.matchAll(/could not open directory '(.*)':/g)].map(([, folder = '']) => folder);
  const found: Scan = { changed: [], added: [], ignored: [], unreadable };
  for (const entry of splitNul(stdout.toString())) {
    if (entry.startsWith('? ')) found.added.push(entry.slice(2));
    else if (entry.startsWith('! ')) found.ignored.push(entry.slice(2));
    else if (entry.startsWith('1 ')) {
      const path = entry.split(' ').slice(8).join(' ');
      if (entry[2] !== '.') found.commit = undefined;
      if (entry[3] !== '.' && !isSeed(path)) found.changed.push(path);
    } else found.commit ??= /^# branch\.oid ([0-9a-f]+)$/.exec(entry)?.[1];
  }
  return found;
}
