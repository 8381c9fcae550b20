import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { devNull } from 'node:os';
import { join, resolve } from 'node:path';
import { codeOf, Problem } from '../protocol/problem.ts';
import { entriesOf } from '../system/files.ts';
import { type Setting, settingsIn, withInertSettings } from './git-settings.ts';
import { programOutside } from './outside-programs.ts';
import { realFolder } from './workspace.ts';

export type GitOptions = { cwd: string; env?: NodeJS.ProcessEnv; stdin?: string | Buffer; signal?: AbortSignal };
type GitRun = { ok: boolean; stdout: Buffer; stderr: string };

export class NoGit extends Problem {}
const NO_GIT = 'Git is not installed, or is on the PATH only inside the project.';
const SETTINGS = [
  ...['core.quotePath=false', 'core.longpaths=true', 'core.fsmonitor=false', `core.hooksPath=${devNull}`],
  ...['log.showSignature=false', 'gc.auto=0', 'maintenance.auto=false'],
].flatMap((pair) => ['-c', pair]);
/** A partial clone would fetch what it lacks, through whatever its settings name as SSH or as a credential helper. */
const OFFLINE = { GIT_ALLOW_PROTOCOL: '', GIT_NO_LAZY_FETCH: '1' };

export const STAGED_CHANGES = [
  ...['diff-index', '--cached', '--raw', '-z', '--no-abbrev', '--no-renames', '--ita-invisible-in-index'],
  ...['HEAD', '--'],
];

/** Under `SETTINGS`, these start no program whatever else is set, so they may read the repository's own settings. */
const PLAIN = new Set([
  ...['rev-parse', 'rev-list', 'for-each-ref', 'merge-base', 'cat-file', 'ls-files', 'ls-tree', 'index-pack'],
  ...['check-ignore', 'check-attr', 'check-ref-format', 'config', 'var', 'init', 'count-objects'],
  ...['symbolic-ref --quiet HEAD', 'branch --show-current', 'worktree list --porcelain', STAGED_CHANGES.join(' ')],
  'hash-object -t tree --stdin',
]);
const CONVERTING = /^(-m|--(modified|filters|textconv|show-signature))$|%G|%\(\*?signature/;
/** To see whether a submodule has changes, git starts another git there, which obeys the submodule's settings. */
const ENTERS_SUBMODULES = new Set(['status', 'diff', 'diff-index', 'diff-files']);

/** These say who the user is and how they set git up. Any other inherited `GIT_` variable could redirect a command. */
const PERSONAL = /^GIT_(AUTHOR_|COMMITTER_|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_)|EXEC_PATH|CEILING_)/;

/** For git in the user's own repository. */
export function userGitEnv(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(GIT|JUNIOR)_/.test(name) || PERSONAL.test(name));
  return { ...Object.fromEntries(kept), GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', LANGUAGE: 'en' };
}

/**
 * Every git that Junior starts outside the sandbox starts here, and can run no other program: no hook, filter, driver
 * or helper. What needs those belongs in the sandbox. Output past 256 MB is cut, and counts as a failure.
 */
export async function tryGit(args: string[], options: GitOptions): Promise<GitRun> {
  const { cwd, env = userGitEnv() } = options;
  realFolder(cwd);
  const at = args.findIndex((arg, index) => !arg.startsWith('-') && args[index - 1] !== '-c');
  const [name = '', ...rest] = args.slice(at);
  const flags = rest.includes('--') ? rest.slice(0, rest.indexOf('--')) : rest;
  const plain = PLAIN.has(args.join(' ')) || (PLAIN.has(name) && !flags.some((flag) => CONVERTING.test(flag)));
  const shallow = ENTERS_SUBMODULES.has(name) ? args.toSpliced(at + 1, 0, '--ignore-submodules=dirty') : args;
  // `config` starts nothing, and would report these as the user's own.
  const words = name === 'config' ? args : [...SETTINGS, ...shallow];
  // A git folder of Junior's own, such as the snapshots', has no settings but Junior's.
  if (plain || (env.GIT_DIR && env.GIT_CONFIG_NOSYSTEM)) return start(words, { ...options, env });
  const [folders, settings] = await Promise.all([gitFoldersOf(cwd), settingsOf(cwd, env)]);
  return withInertSettings(folders, settings, env, (inert) => start(words, { ...options, env: inert }));
}

function start(args: string[], { cwd, env = {}, stdin, signal }: GitOptions): Promise<GitRun> {
  return new Promise((resolve, reject) => {
    const limits = { signal, encoding: 'buffer', maxBuffer: 2 ** 28, windowsHide: true } as const;
    const options = { cwd, env: { ...env, ...OFFLINE }, ...limits };
    const program = programOutside(cwd, 'git', env.PATH ?? env.Path ?? process.env.PATH);
    if (!program) return reject(new NoGit(NO_GIT));
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (signal?.aborted) reject(signal.reason);
      else if (codeOf(error) === 'ENOENT') reject(new NoGit(NO_GIT));
      else resolve({ ok: !error, stdout, stderr: stderr.toString().trim() || (error?.message ?? '') });
    });
    // Git may exit before it has read its input; its exit status tells why.
    child.stdin?.on('error', () => {}).end(stdin);
  });
}

/** Git's output. A failure is a `Problem`. */
export async function gitBytes(args: string[], options: GitOptions): Promise<Buffer> {
  const { ok, stdout, stderr } = await tryGit(args, options);
  if (!ok) throw new Problem(`Git failed: ${stderr.slice(0, 1_000)}`, stderr);
  return stdout;
}

/** The same as text, without its last line break. */
export async function git(args: string[], options: GitOptions): Promise<string> {
  return withoutLastBreak(await gitBytes(args, options));
}

/** Git's one-line answer, or undefined where it has none. */
export async function askGit(args: string[], options: GitOptions): Promise<string | undefined> {
  const { ok, stdout } = await tryGit(args, options);
  return ok ? withoutLastBreak(stdout) : undefined;
}

/** All that apply in a folder, in git's order: the last of a name wins. */
export async function settingsOf(cwd: string, env?: NodeJS.ProcessEnv): Promise<Setting[]> {
  return settingsIn((await askGit(['config', '--list', '-z'], { cwd, env })) ?? '');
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

const HOOK_NAME = /^(applypatch-msg|commit-msg|prepare-commit-msg|reference-transaction|(pre|post)-[a-z-]+)$/;

/** The hooks that are files. `file` is the project's script, and `started` what git starts for it. */
export async function hooksOf(cwd: string): Promise<{ name: string; file: string; started: string }[]> {
  const folders = await gitFoldersOf(cwd);
  if (!folders) return [];
  const named = await askGit(['config', '--type=path', 'core.hooksPath'], { cwd });
  const folder = named ? resolve(folders.top, named) : join(folders.common, 'hooks');
  // Husky's own folder has a stub for every hook, which runs the one above it if there is one.
  const scripts = folder.replace(/([\\/]\.husky)[\\/]_$/, '$1');
  return entriesOf(scripts).flatMap(({ name }) =>
    HOOK_NAME.test(name) ? { name, file: join(scripts, name), started: join(folder, name) } : [],
  );
}

/** The names of the git hooks that can refuse a commit. */
export async function commitHooks(root: string): Promise<string[]> {
  const names = (await hooksOf(root)).map(({ name }) => name);
  return ['pre-commit', 'prepare-commit-msg', 'commit-msg'].filter((hook) => names.includes(hook));
}

/** For a `catch`, where a machine with no git counts as a folder with no repository. */
export function allowNoGit(error: unknown): void {
  if (!(error instanceof NoGit)) throw error;
}
