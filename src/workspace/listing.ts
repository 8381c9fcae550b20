/**
 * Lists and searches a folder with ripgrep. Ignore files count with or without a repository, but never against a file
 * that git tracks. Links are not followed.
 */
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Problem } from '../protocol/problem.ts';
import { STAGED } from './apply.ts';
import { allowNoGit, askGit, splitNul } from './git.ts';
import { entryAt, resolveInside } from './paths.ts';

export type Scope = {
  path?: string;
  glob?: string;
  /** Takes ignored files too, though still no installed packages. */
  ignored?: boolean;
  /** Files or a text to search in place of `path`. */
  only?: string[] | { text: string };
  signal?: AbortSignal;
};

/** Installed packages and caches, which crowd out a project that has no ignore file yet. */
export const DEPENDENCY_FOLDERS = ['node_modules', '.venv', '__pycache__'];
const SCAN_LIMIT = 500_000;

/** In order of path. Where there are more than `limit`, those nearest the top are kept. */
export async function listFiles(root: string, options: Scope & { limit: number }): Promise<string[]> {
  return nearestTop(await allFiles(root, options), options.limit);
}

export async function allFiles(root: string, scope: Scope): Promise<string[]> {
  const [wanted, { walked, missed }] = await Promise.all([globFilter(root, scope), filesAt(root, scope)]);
  return [...walked, ...missed].filter((path) => wanted(path));
}

/** `missed` are the tracked files that ripgrep's walk takes for ignored. The glob is not applied. */
export async function filesAt(root: string, scope: Scope): Promise<{ walked: string[]; missed: string[] }> {
  const [walked, tracked] = await Promise.all([walk(root, scope), trackedFiles(root, scope)]);
  const missed = [...new Set(tracked)].filter((path) => !walked.has(path) && isPlainFile(root, path));
  return { walked: [...walked], missed };
}

async function walk(root: string, scope: Scope): Promise<Set<string>> {
  const files = new Set<string>();
  for await (const record of ripgrep(root, scope, ['--files', '--null'], '\0')) {
    if (files.add(withoutDot(record)).size >= SCAN_LIMIT) break;
  }
  return files;
}

async function trackedFiles(root: string, { path = '.', signal }: Scope): Promise<string[]> {
  if (!inRepository(root)) return [];
  const args = [
    '--literal-pathspecs',
    'ls-files',
    '-z',
    '--recurse-submodules',
    '--',
    resolveInside(root, path).relative,
  ];
  return splitNul((await askGit(args, { cwd: root, signal }).catch(allowNoGit)) ?? '');
}

/** An index may name a file that is gone, or that now lies behind a link. */
function isPlainFile(root: string, path: string): boolean {
  try {
    // A sparse checkout lacks most of its files, so the cheap test comes first.
    return entryAt(join(root, path))?.isFile() === true && resolveInside(root, path).relative === path;
  } catch {
    return false;
  }
}

export function nearestTop(files: string[], limit: number): string[] {
  const levels = Map.groupBy(files, (path) => path.split('/').length);
  const byDepth = [...levels].sort(([a], [b]) => a - b).flatMap(([, level]) => level.sort());
  return byDepth.slice(0, limit).sort();
}

export function withoutDot(path: string): string {
  return path.startsWith('./') ? path.slice(2) : path;
}

/** Applied here because a glob given to ripgrep overrides the ignore files. With no slash, it matches at any depth. */
export async function globFilter(root: string, { path = '.', glob }: Scope): Promise<(file: string) => boolean> {
  if (!glob) return () => true;
  if (glob.length > 500) throw new Problem('A glob can have at most 500 characters.');
  const { default: picomatch } = await import('picomatch');
  const negated = /^!(?!\()/.test(glob);
  const written = negated ? glob.slice(1) : glob;
  const inside = withoutDot(written.startsWith(`${root}/`) ? written.slice(root.length + 1) : written);
  const pattern = inside.replace(/\/$/, '/**');
  if (!pattern) return () => true;
  const matches = picomatch(readingsOf(pattern), { dot: true, basename: !pattern.includes('/') });
  const { relative } = resolveInside(root, path);
  const base = relative === '.' ? 0 : relative.length + 1;
  const fits = (file: string): boolean =>
    matches(file) || (base > 0 && file.length > base && matches(file.slice(base)));
  return (file) => fits(file) !== negated;
}

/** Web frameworks and templates name folders `[id]`, `(shop)` and `{{name}}`, so those marks also stand for themselves. */
function readingsOf(glob: string): string[] {
  const last = glob.lastIndexOf('/') + 1;
  const readings = [/(?<!\\)[[\]()+@]/g, /(?<!\\)[[\]()+@{}]/g].flatMap((marks) => [
    glob.replace(marks, '\\$&'),
    glob.slice(0, last).replace(marks, '\\$&') + glob.slice(last),
  ]);
  // Some tools take several globs with commas between them.
  const list = /^[^{]*,[^{]*$/.test(glob) ? glob.split(/\s*,\s*/).filter(Boolean) : [];
  return [...new Set([glob, ...readings, ...list])];
}

export class BadPattern extends Problem {}

/** The records that ripgrep prints. Leaving the loop early ends it. */
export async function* ripgrep(root: string, scope: Scope, args: string[], separator: string): AsyncGenerator<string> {
  const { absolute, relative } = resolveInside(root, scope.path ?? '.');
  const entry = entryAt(absolute);
  if (!entry?.isDirectory() && !entry?.isFile()) throw new Problem(`There is no file or folder ${relative}.`);
  const { rgPath } = await import('@vscode/ripgrep');
  const common = ['--no-config', '--hidden', '--no-messages', '--path-separator=/'];
  // In a repository this flag would also bring in the ignore files above its top.
  if (!inRepository(root)) common.push('--no-require-git');
  if (scope.ignored) common.push('--no-ignore');
  for (const name of ['.git', STAGED, ...DEPENDENCY_FOLDERS]) common.push(`--glob=!${name}`);

  const { only = [relative === '.' ? '' : relative] } = scope;
  const targets = 'text' in only ? ['-'] : only.map((path) => `./${path}`);
  const child = spawn(rgPath, [...common, ...args, '--', ...targets], {
    cwd: root,
    signal: scope.signal,
    windowsHide: true,
  });
  // A reader that has seen enough ends ripgrep before it has taken all of its input.
  child.stdin.on('error', () => undefined).end('text' in only ? only.text : undefined);
  let errors = '';
  child.stderr.on('data', (chunk) => (errors += chunk));
  const ended = new Promise<Error | undefined>((done) => child.on('error', done).on('close', () => done(undefined)));
  try {
    let rest = '';
    for await (const chunk of child.stdout.setEncoding('utf8')) {
      const records = (chunk as string).split(separator);
      records[0] = rest + records[0];
      rest = records.pop() ?? '';
      yield* records;
    }
    const failure = await ended;
    if (failure) throw failure;
    if (/regex/.test(errors)) throw new BadPattern(errors.trim());
  } finally {
    child.kill();
  }
}

export function inRepository(folder: string): boolean {
  return existsSync(join(folder, '.git')) || (dirname(folder) !== folder && inRepository(dirname(folder)));
}
