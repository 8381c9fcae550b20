import type { Commit } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import { type Ran, runProcess } from '../../system/processes/run.ts';
import type { Shell } from '../../system/processes/shell.ts';
import {
  askGit,
  type GitFolders,
  type GitOptions,
  git,
  gitFoldersOf,
  joinNul,
  splitNul,
  tryGit,
  userGitEnv,
  withoutLastBreak,
} from '../../workspace/git.ts';
import type { FileSite } from '../files/site.ts';

/** `prefix` leads from the top of the repository to the grant, and is empty when they are the same. */
export type Repository = GitOptions & { prefix: string; folders: GitFolders };

/** With no `shell` there is no sandbox for hooks. */
export type GitSite = FileSite & { shell?: Shell };

export async function openRepository(root: string, signal?: AbortSignal): Promise<Repository> {
  const { ok, stdout, stderr } = await tryGit(['rev-parse', '--show-prefix'], { cwd: root, signal });
  const folders = ok && (await gitFoldersOf(root));
  if (folders) return { cwd: root, signal, prefix: withoutLastBreak(stdout), folders };
  if (!/not a git repository/i.test(stderr)) throw new Problem(`Git cannot open this repository: ${stderr}`);
  throw new Problem('This folder is not a git repository. `git init` makes it one, if the user wants that.');
}

/** Every file of the grant that differs from HEAD, with git's two-letter code. */
export async function dirtyFiles(repo: Repository, pathspec: string = '.'): Promise<Map<string, string>> {
  const output = await git(
    ['status', '--porcelain', '-z', '--untracked-files=all', '--no-renames', '--', pathspec],
    repo,
  );
  return new Map(splitNul(output).map((entry) => [entry.slice(3 + repo.prefix.length), entry.slice(0, 2)]));
}

/** Undefined when HEAD is detached. */
export function currentBranch(repo: Repository): Promise<string | undefined> {
  return askGit(['branch', '--show-current'], repo).then((name) => name || undefined);
}

export async function commitNamed(repo: Repository, name: string): Promise<string | undefined> {
  if (/^[-^]|\p{Cc}/u.test(name)) return undefined;
  return askGit(['rev-parse', '--verify', '--quiet', `${name}^{commit}`], repo);
}

export async function lastCommit(repo: Repository): Promise<Commit> {
  const lines = await git(['log', '-1', '--no-show-signature', '--format=%H%n%s'], repo);
  const [id = '', subject = ''] = lines.split('\n');
  return { id, subject, branch: (await currentBranch(repo)) ?? 'HEAD' };
}

/** Passes any number of paths, each taken literally. */
export function pathspecInput(paths: string[]): { flags: string[]; stdin: string } {
  return {
    flags: ['--pathspec-from-file=-', '--pathspec-file-nul'],
    stdin: joinNul(paths.map((path) => `:(literal)${path}`)),
  };
}

export async function requireIdentity(repo: Repository): Promise<void> {
  if ((await askGit(['var', 'GIT_AUTHOR_IDENT'], repo)) && (await askGit(['var', 'GIT_COMMITTER_IDENT'], repo))) return;
  throw new Problem(
    'Git has no identity to commit with. Ask the user to set one with `git config user.name` and `git config user.email`.',
  );
}

/** For a command that runs the repository's hooks, which may hang or start programs. Gives its output if it fails. */
export async function failureOf(
  repo: Repository,
  args: string[],
  options: { seconds: number; onOutput?(text: string): void },
): Promise<string | undefined> {
  const cleared = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  const { cwd, signal, stdin } = repo;
  const env = { ...cleared, ...(repo.env ?? userGitEnv()), GIT_EDITOR: 'false' };
  const ran = await runProcess({ command: ['git', ...args], cwd, env, signal, stdin: stdin?.toString(), ...options });
  return ran.exitCode === 0 ? undefined : failureText(ran, options.seconds);
}

export function failureText({ timedOut, output, exitCode }: Ran, seconds: number): string {
  if (timedOut) return `It was stopped after ${seconds} seconds.\n${output}`.trim();
  return output.trim() || `Git exited with status ${exitCode}.`;
}
