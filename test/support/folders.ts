import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

type Files = Record<string, string | Uint8Array>;

/** A real folder that holds `files`, removed when the test ends. */
export function scratch(files: Files = {}) {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'junior-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  put(folder, files);
  return folder;
}

export function put(folder: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function read(folder: string, path: string) {
  return readFileSync(join(folder, path), 'utf8');
}

export function git(folder: string, ...args: string[]) {
  return execFileSync('git', args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
}

/** A scratch folder that is a git repository with an identity and one commit. */
export function repository(files: Files = {}) {
  const folder = scratch(files);
  git(folder, 'init', '-q', '-b', 'main');
  git(folder, 'config', 'user.name', 'Test');
  git(folder, 'config', 'user.email', 'test@example.invalid');
  git(folder, 'config', 'commit.gpgsign', 'false');
  git(folder, 'add', '-A');
  git(folder, 'commit', '-q', '--allow-empty', '-m', 'Start');
  return folder;
}
