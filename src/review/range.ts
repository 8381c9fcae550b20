/** Reads what the user wrote, a branch, a commit or `A..B`, as two commits to compare. */
import { Problem } from '../protocol/problem.ts';
import { visibleLine } from '../protocol/visible.ts';
import { askGit, type GitOptions, git, splitLines } from '../workspace/git.ts';

/** `base` is absent for a first commit. `branch` is the full name of the branch whose tip is `tip`. */
export type Range = { subject: string; base?: string; tip: string; branch?: string };

const SHALLOW = 'This clone is shallow, and lacks that part of the history. "git fetch --unshallow" brings it.';

export const shortName = (ref: string): string => ref.replace(/^refs\/(heads|remotes)\//, '');

export async function resolveRange(written: string, options: GitOptions): Promise<Range> {
  const text = written.trim();
  if (text === '') throw new Problem('The range is empty. Name a branch, a commit, or a range such as main..feature.');
  const [, from, to] = /^(.*?)\.{2,3}(.*)$/s.exec(text) ?? [];
  if (from !== undefined) return between(from || 'HEAD', to || 'HEAD', options);
  const name = text.replace(/\^!$/, '');
  const commit = await commitOf(name, options);
  const branch = name === text && !['HEAD', '@'].includes(name) ? await branchOf(name, options) : undefined;
  return branch ? ofBranch(branch, options) : ofCommit(commit, options);
}

/** Local and remote, those with the latest commits first. */
export async function branchNames(options: GitOptions): Promise<string[]> {
  const args = ['for-each-ref', '--sort=-committerdate', '--format=%(refname)', 'refs/heads', 'refs/remotes'];
  return splitLines(await git(args, options)).flatMap((ref) => (ref.endsWith('/HEAD') ? [] : shortName(ref)));
}

export async function findCommit(name: string, options: GitOptions): Promise<string | undefined> {
  const id = await askGit(['rev-parse', '--quiet', '--verify', `${name}^{commit}`], options);
  // Git answers `^main` with `^ID`.
  return id && /^[\da-f]+$/.test(id) ? id : undefined;
}

async function commitOf(name: string, options: GitOptions): Promise<string> {
  if (name.startsWith('-') || /\p{Cc}/u.test(name))
    throw new Problem(`"${visibleLine(name)}" cannot be the name of a branch or a commit.`);
  const id = await findCommit(name, options);
  if (id) return id;
  if (!(await askGit(['rev-list', '--max-count=1', '--all'], options)))
    throw new Problem('This repository has no commits yet. Review its uncommitted or staged changes.');
  throw new Problem(`There is no branch or commit "${name}" in this repository.`);
}

/** The full name of the branch that `name` stands for, if it is one. */
export async function branchOf(name: string, options: GitOptions): Promise<string | undefined> {
  const ref = await askGit(['rev-parse', '--quiet', '--verify', '--symbolic-full-name', name], options);
  return ref && /^refs\/(heads|remotes)\//.test(ref) ? ref : undefined;
}

/** What `to` adds since its merge base with `from`. */
async function between(from: string, to: string, options: GitOptions): Promise<Range> {
  const [start, tip] = [await commitOf(from, options), await commitOf(to, options)];
  const branch = await branchOf(to, options);
  const names = [shortName(branch ?? to), shortName(from)];
  const base = await askGit(['merge-base', start, tip], options);
  if (base) return { subject: names.join(' since '), base, tip, branch };
  const isShallow = (await askGit(['rev-parse', '--is-shallow-repository'], options)) === 'true';
  throw new Problem(`${names.join(' and ')} have no commit in common.${isShallow ? ` ${SHALLOW}` : ''}`);
}

/** A merge is compared with its first parent. */
async function ofCommit(tip: string, options: GitOptions): Promise<Range> {
  // At the edge of a shallow clone, every other command shows a commit as having no parent.
  const [header = ''] = (await git(['cat-file', 'commit', tip], options)).split('\n\n');
  const base = /^parent (\w+)$/m.exec(header)?.[1];
  if (base && !(await findCommit(base, options))) throw new Problem(SHALLOW);
  const branch = tip === (await findCommit('HEAD', options)) ? await branchOf('HEAD', options) : undefined;
  return { subject: `commit ${tip.slice(0, 7)}`, base, tip, branch };
}

async function ofBranch(branch: string, options: GitOptions): Promise<Range> {
  const ahead = async (of: string, tip: string): Promise<number> =>
    Number(await git(['rev-list', '--count', `${of}..${tip}`, '--'], options));
  const name = shortName(branch);
  const mains = await mainBranches(options);
  const hasHead = (await findCommit('HEAD', options)) !== undefined;

  if (mains.includes(branch)) {
    // Whoever names the main branch from another means their own work, as with `git diff main`.
    if (hasHead && (await ahead(branch, 'HEAD')) > 0) return between(branch, 'HEAD', options);
    const upstream = await branchOf(`${name}@{upstream}`, options);
    if (upstream && (await ahead(upstream, branch)) > 0) return between(upstream, branch, options);
    throw new Problem(
      `${name} is the main branch, and there is nothing to compare it with. Give a range such as ${name}~3..${name}, or ${name}^! for its last commit.`,
    );
  }
  // The local main branch may be behind the remote one, or ahead of it.
  const distances = await Promise.all(mains.map((main) => ahead(main, branch)));
  const nearest = mains[distances.indexOf(Math.min(...distances))];
  if (nearest) return between(nearest, branch, options);
  const current = hasHead ? ((await branchOf('HEAD', options)) ?? 'HEAD') : branch;
  if (current !== branch) return between(current, branch, options);
  throw new Problem(`There is no main branch to compare ${name} with. Give a range such as BASE..${name}.`);
}

/** The default branch of `origin`, or else `main` and `master`, both here and there. */
async function mainBranches(options: GitOptions): Promise<string[]> {
  const chosen = (await branchOf('refs/remotes/origin/HEAD', options))?.replace('refs/remotes/origin/', '');
  const refs = (chosen ? [chosen] : ['main', 'master']).flatMap((name) => [
    `refs/heads/${name}`,
    `refs/remotes/origin/${name}`,
  ]);
  const found = splitLines(await git(['for-each-ref', '--format=%(refname)', ...refs], options));
  return refs.filter((ref) => found.includes(ref));
}
