/** A case's files on disk. */
import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { Problem } from '../protocol/problem.ts';
import { git, userGitEnv } from '../workspace/git.ts';
import type { Files } from './case.ts';

export const CASE_BYTES = 16 * 2 ** 20;
export const CASE_FILES = 5_000;
export const TOO_LARGE = `A case holds at most ${CASE_FILES} files and ${CASE_BYTES / 2 ** 20} MB.`;

/** Relative paths with forward slashes. Links are listed, and not followed. */
export function* walk(root: string, skip: (name: string) => boolean, below: string = ''): Generator<string> {
  const entries = readdirSync(join(root, below), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const entry of entries.filter(({ name }) => !skip(name))) {
    if (entry.isDirectory()) yield* walk(root, skip, `${below}${entry.name}/`);
    else if (entry.isFile() || entry.isSymbolicLink()) yield below + entry.name;
  }
}

const isGit = (name: string): boolean => name === '.git';

export function asCaseFile(bytes: Buffer, mode: number): Files[string] {
  const executable = (mode & 0o100) !== 0;
  if (!executable && isUtf8(bytes) && !bytes.includes(0)) return bytes.toString();
  return { base64: bytes.toString('base64'), ...(executable && { executable }) };
}

export function readFolder(folder: string): Files {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Problem(`There is no folder ${folder}.`);
  const files: [string, Files[string]][] = [];
  let bytes = 0;
  for (const path of walk(folder, isGit)) {
    const stats = lstatSync(join(folder, path));
    if (stats.isSymbolicLink()) throw new Problem(`${path} is a link, and a case holds only files.`);
    bytes += stats.size;
    if (bytes > CASE_BYTES || files.length >= CASE_FILES) throw new Problem(TOO_LARGE);
    files.push([path, asCaseFile(readFileSync(join(folder, path)), stats.mode)]);
  }
  return Object.fromEntries(files);
}

/** Whatever is in a file's way is removed first: it may be a link that the agent left, to anywhere. */
export function layFiles(root: string, files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    let at = root;
    for (const part of path.split('/').slice(0, -1)) {
      at = join(at, part);
      if (!lstatSync(at, { throwIfNoEntry: false })?.isDirectory()) rmSync(at, { force: true });
      mkdirSync(at, { recursive: true });
    }
    rmSync(join(root, path), { force: true, recursive: true });
    const plain = typeof content === 'string';
    const mode = !plain && content.executable ? 0o755 : 0o644;
    writeFileSync(join(root, path), plain ? content : Buffer.from(content.base64, 'base64'), { flag: 'wx', mode });
  }
}

/** The date and the identity are fixed, so that the first commit has the same id in every round. */
export async function startRepository(cwd: string): Promise<void> {
  const date = '2020-01-01T00:00:00Z';
  const inherited = Object.entries(userGitEnv()).filter(([name]) => !/^GIT_(AUTHOR|COMMITTER)_/.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  await git(['init', '-q', '-b', 'main', '--template='], { cwd, env });
  const settings = { 'user.name': 'Eval', 'user.email': 'eval@example.invalid', 'commit.gpgsign': 'false' };
  const local = { ...settings, 'core.autocrlf': 'false', 'core.hooksPath': '.git/hooks' };
  for (const setting of Object.entries(local)) await git(['config', ...setting], { cwd, env });
  await git(['add', '-A'], { cwd, env });
  await git(['commit', '-q', '--allow-empty', '-m', 'Start'], { cwd, env });
}

export type Fingerprint = Map<string, string>;

/** Read from the disk and not from the journal, so that a fault in the harness cannot hide a change. */
export function fingerprint(root: string): Fingerprint {
  const mark = (file: string): string => {
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) return `link ${readlinkSync(file)}`;
    return stats.size > CASE_BYTES ? `${stats.size} ${stats.mtimeMs}` : hash('sha1', readFileSync(file));
  };
  return new Map([...walk(root, isGit)].map((path) => [path, mark(join(root, path))]));
}

export function changedBetween(before: Fingerprint, after: Fingerprint): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path));
}
