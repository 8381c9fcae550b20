/** Takes back a commit whose files a rewind has already restored, which `git revert` refuses to do. */
import { join } from 'node:path';
import type { Commit } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import { temporaryFolder } from '../../system/files.ts';
import { askGit, git, operationIn, splitNul, tryGit, userGitEnv } from '../../workspace/git.ts';
import {
  failureOf,
  lastCommit,
  openRepository,
  pathspecInput,
  type Repository,
  requireIdentity,
} from './repository.ts';

const mention = (id: string): string => `This reverts commit ${id}`;
const DIFF = ['diff-tree', '-r', '--root', '--no-commit-id', '--no-renames'];

/** The files that a commit changed, if it is on the current branch and was not reverted. */
export async function unrevertedFiles(cwd: string, id: string): Promise<string[]> {
  if (!(await tryGit(['merge-base', '--is-ancestor', id, 'HEAD'], { cwd })).ok) return [];
  if (await askGit(['rev-list', '-1', '--fixed-strings', `--grep=${mention(id)}`, `${id}..HEAD`], { cwd })) return [];
  return splitNul(await git([...DIFF, '--relative', '--name-only', '-z', id], { cwd }));
}

/** Adds the opposite commit, with the repository's hooks. No file in the folder changes. */
export async function revertCommit(root: string, { id, subject }: Commit, seconds: number): Promise<Commit> {
  const repo = await openRepository(root);
  const name = id.slice(0, 7);
  const paths = await unrevertedFiles(root, id);
  if (paths.length === 0) throw new Problem(`Commit ${name} is already reverted, or is not on the current branch.`);
  const staged = splitNul(await git(['diff-index', '--cached', '--relative', '--name-only', '-z', 'HEAD'], repo));
  const clash = paths.find((path) => staged.includes(path));
  if (clash) throw new Problem(`${clash} has staged changes. Commit or unstage them, then revert.`);
  await requireIdentity(repo);
  const operation = await operationIn(repo.folders);
  if (operation) throw new Problem(`A ${operation} is in progress. Finish it, then revert.`);

  const scratch = temporaryFolder('revert');
  try {
    const aside: Repository = { ...repo, env: { ...userGitEnv(), GIT_INDEX_FILE: join(scratch.path, 'index') } };
    await git(['read-tree', 'HEAD'], aside);
    const { stdout: patch } = await tryGit([...DIFF, '--patch', '--binary', id], repo);
    const applied = await tryGit(['apply', '--cached', '--reverse', '--whitespace=nowarn'], { ...aside, stdin: patch });
    if (!applied.ok)
      throw new Problem(`Later commits changed the same lines. Run \`git revert ${name}\` yourself.`, applied.stderr);
    const failure = await failureOf(aside, ['commit', '--quiet', `--message=Revert "${subject}"\n\n${mention(id)}.`], {
      seconds,
    });
    if (failure) throw new Problem('Git or one of its hooks refused the commit.', failure);
  } finally {
    await scratch.remove();
  }
  const { flags, stdin } = pathspecInput(paths);
  await git(['reset', '--quiet', ...flags], { ...repo, stdin });
  return lastCommit(repo);
}
