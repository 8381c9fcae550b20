import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { devNull } from 'node:os';
import { join, resolve } from 'node:path';
import { codeOf, Problem } from '../protocol/problem.ts';
import { findProgram } from '../system/processes/program.ts';
import { realFolder } from './workspace.ts';

export type GitOptions = { cwd: string; env?: NodeJS.ProcessEnv; stdin?: string | Buffer; signal?: AbortSignal };
type GitRun = { ok: boolean; stdout: Buffer; stderr: string };

export class NoGit extends Problem {}
const NO_GIT = 'Git is not installed, or not on the PATH.';
const SETTINGS = ['core.fsmonitor=false', 'core.quotePath=false', 'core.longpaths=true'].flatMap((pair) => [
  '-c',
  pair,
]);
/** For Junior's own changes to refs and the index, which run outside the sandbox. */
export const NO_HOOKS = ['-c', `core.hooksPath=${devNull}`];

/** These say who the user is and how they set git up. Any other inherited `GIT_` variable could redirect a command. */
const PERSONAL = /^GIT_(AUTHOR_|COMMITTER_|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_)|EXEC_PATH|CEILING_)/;

/** For git in the user's own repository. */
export function userGitEnv(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(GIT|JUNIOR)_/.test(name) || PERSONAL.test(name));
  return { ...Object.fromEntries(kept), GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', LANGUAGE: 'en' };
}

/** Output past 256 MB is cut, and counts as a failure. */
export function tryGit(args: string[], { cwd, env = userGitEnv(), stdin, signal }: GitOptions): Promise<GitRun> {
  realFolder(cwd);
  return new Promise((resolve, reject) => {
    const options = { cwd, env, signal, encoding: 'buffer', maxBuffer: 2 ** 28, windowsHide: true } as const;
    const program = findProgram('git', env.PATH ?? env.Path ?? process.env.PATH);
    if (!program) return reject(new NoGit(NO_GIT));
    const child = execFile(program, [...SETTINGS, ...args], options, (error, stdout, stderr) => {
      if (signal?.aborted) reject(signal.reason);
      else if (codeOf(error) === 'ENOENT') reject(new NoGit(NO_GIT));
      else resolve({ ok: !error, stdout, stderr: stderr.toString().trim() || (error?.message ?? '') });
    });
    // Git may exit before it has read its input; its exit status tells why.
    child.stdin?.on('error', () => {}).end(stdin);
  });
}

/** Git's output without its last line break. A failure is a `Problem`. */
export async function git(args: string[], options: GitOptions): Promise<string> {
  const { ok, stdout, stderr } = await tryGit(args, options);
  if (!ok) throw new Problem(`Git failed: ${stderr.slice(0, 1_000)}`, stderr);
  return withoutLastBreak(stdout);
}

/** Git's one-line answer, or undefined where it has none. */
export async function askGit(args: string[], options: GitOptions): Promise<string | undefined> {
  const { ok, stdout } = await tryGit(args, options);
  return ok ? withoutLastBreak(stdout) : undefined;
}

export const withoutLastBreak = (output: Buffer): string => output.toString().replace(/\r?\n$/, '');
export const splitNul = (output: string): string[] => output.split('\0').filter((record) => record !== '');
export const splitLines = (output: string = ''): string[] => output.split('\n').filter((line) => line !== '');
export const joinNul = (records: string[]): string => records.map((record) => `${record}\0`).join('');

/** Real paths. `own` holds HEAD and the index, and `common` the rest; they differ in a linked worktree. */
export type GitFolders = { top: string; own: string; common: string };

/** Undefined where the folder is in no repository's working tree. */
export async function gitFoldersOf(cwd: string): Promise<GitFolders | undefined> {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const found = await askGit(['rev-parse', '--show-toplevel', '--git-dir', '--git-common-dir'], { cwd }).catch(
    allowNoGit,
  );
  const [top, own, common] = splitLines(found ?? '').map((path) => realFolder(resolve(realFolder(cwd), path)));
  return top && own && common ? { top, own, common } : undefined;
}

/** By the file that marks each. A rebase comes first, since it picks and merges on its way. */
const OPERATIONS = {
  'rebase-apply/applying': 'am',
  'rebase-apply': 'rebase',
  'rebase-merge': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
} as const;
export type Operation = (typeof OPERATIONS)[keyof typeof OPERATIONS];

/** What git has begun and waits to go on with, by the name of its subcommand. */
export async function operationIn(folders: GitFolders): Promise<Operation | undefined> {
  const inTable = existsSync(join(folders.common, 'reftable'));
  for (const [mark, operation] of Object.entries(OPERATIONS)) {
    if (existsSync(join(folders.own, mark))) return operation;
    if (
      inTable &&
      mark.endsWith('_HEAD') &&
      (await askGit(['rev-parse', '-q', '--verify', mark], { cwd: folders.top }))
    )
      return operation;
  }
  return undefined;
}

/** The names of the git hooks that a commit runs. */
export async function commitHooks(root: string): Promise<string[]> {
  // Only git knows: a worktree shares its repository's hooks, and any of its settings files may name another folder.
  const named = await askGit(['rev-parse', '--git-path', 'hooks'], { cwd: root }).catch(allowNoGit);
  if (!named) return [];
  // Husky's own folder has a stub for every hook, which runs the one above it if there is one.
  const folder = resolve(root, named.replace(/\.husky\/_$/, '.husky'));
  return ['pre-commit', 'prepare-commit-msg', 'commit-msg'].filter((hook) => existsSync(join(folder, hook)));
}

/** For a `catch`, where a machine with no git counts as a folder with no repository. */
export function allowNoGit(error: unknown): void {
  if (!(error instanceof NoGit)) throw error;
}
