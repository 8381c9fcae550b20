/** Lists and searches a folder with ripgrep. Ignore files count with or without a repository; links are not followed. */
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Problem } from '../protocol/problem.ts';
import { STAGED } from './apply.ts';
import { entryAt, resolveInside } from './paths.ts';

/** `input` is text to search in place of the files. */
export type Scope = { path?: string; glob?: string; input?: string; signal?: AbortSignal };

/** Installed packages and caches, which crowd out a project that has no ignore file yet. */
export const DEPENDENCY_FOLDERS = ['node_modules', '.venv', '__pycache__'];
const SCAN_LIMIT = 500_000;

/** In order of path. Where there are more than `limit`, those nearest the top are kept. */
export async function listFiles(root: string, options: Scope & { limit: number }): Promise<string[]> {
  return nearestTop(await allFiles(root, options), options.limit);
}

export async function allFiles(root: string, scope: Scope): Promise<string[]> {
  const wanted = await globFilter(root, scope);
  const files: string[] = [];
  for await (const record of ripgrep(root, scope, ['--files', '--null'], '\0')) {
    const path = withoutDot(record);
    if (wanted(path) && files.push(path) >= SCAN_LIMIT) break;
  }
  return files;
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
  const matches = picomatch(withoutDot(glob), { dot: true, basename: !glob.includes('/') });
  const { relative } = resolveInside(root, path);
  const base = relative === '.' ? 0 : relative.length + 1;
  return glob.startsWith('!') || base === 0 ? matches : (file) => matches(file) || matches(file.slice(base));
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
  for (const name of ['.git', STAGED, ...DEPENDENCY_FOLDERS]) common.push(`--glob=!${name}`);

  const target = scope.input === undefined ? `./${relative === '.' ? '' : relative}` : '-';
  const child = spawn(rgPath, [...common, ...args, '--', target], {
    cwd: root,
    signal: scope.signal,
    windowsHide: true,
  });
  // A reader that has seen enough ends ripgrep before it has taken all of its input.
  child.stdin.on('error', () => undefined).end(scope.input);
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
