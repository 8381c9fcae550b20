/** What a sandboxed command may read and write. */
import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { guardOf } from '../../protocol/files.ts';
import { isInside } from '../files.ts';
import { RESERVED } from './placeholders.ts';
import type { Filesystem } from './runtime.ts';

/** Real paths. `home` is Junior's data folder, which holds `caches`, and `root` too when that is a private copy. */
export type SandboxFolders = { root: string; home: string; scratch: string; caches: string; alsoReadable: string[] };

/** Under the user's home folder. */
const CREDENTIALS = [
  ...['.ssh', '.gnupg', '.aws', '.azure', '.kube', '.docker', '.oci', '.password-store', '.pki', '.vault-token'],
  ...['.netrc', '.git-credentials', '.npmrc', '.yarnrc.yml', '.pypirc', '.pgpass', '.my.cnf', '.env', '.terraform.d'],
  ...['.cargo/credentials', '.cargo/credentials.toml', '.gem/credentials', '.m2/settings.xml'],
  ...['.gradle/gradle.properties', '.cache/huggingface/token', '.cache/huggingface/stored_tokens', '.huggingface'],
  ...['.claude', '.claude.json', '.codex', '.gemini', '.cursor', '.bash_history', '.zsh_history', '.mozilla'],
  ...['gh', 'glab-cli', 'gcloud', 'git/credentials', 'op', 'rclone', 'containers/auth.json', 'github-copilot']
    .concat('google-chrome', 'chromium', 'BraveSoftware', 'microsoft-edge')
    .map((name) => `.config/${name}`),
  // People export their keys in these.
  ...['.bashrc', '.bash_profile', '.profile', '.zshrc', '.zshenv', '.zprofile'],
  ...['.local/share/keyrings', '.local/share/kwalletd', 'Library/Keychains', 'Library/Cookies'],
  ...['Google/Chrome', 'Firefox', 'BraveSoftware'].map((name) => `Library/Application Support/${name}`),
];
const SEARCH_DEPTH = 3;
const SEARCH_FOLDERS = 500;
const NOT_SEARCHED = new Set(['node_modules', '.venv', 'venv', 'target', 'vendor']);

type Opening = { folders?: string[]; access?: { writable: string[]; frozen: string[] }; discard?: boolean };

export function accessFor(
  { root, home, scratch, caches, alsoReadable }: SandboxFolders,
  { folders = [], access, discard }: Opening,
): Filesystem {
  const writable = discard ? [scratch] : [root, scratch, caches, ...folders, ...(access?.writable ?? [])];
  const credentials = CREDENTIALS.map((name) => join(homedir(), name)).filter((path) => existsSync(path));
  const hidden = [home, ...credentials];
  // The library leaves these writable unasked.
  const freebies = ['/tmp/claude', '/private/tmp/claude', join(homedir(), '.npm/_logs')];
  const ownData = entriesOf(home).map((entry) => join(home, entry.name));
  const others = [...freebies, ...[...credentials, ...ownData].filter((path) => isInside(root, path))];
  const frozen = [...RESERVED.map((name) => join(root, name)), ...guardedIn(root, hidden), ...others]
    .filter((path) => !writable.some((open) => isInside(path, open)))
    .concat(access?.frozen ?? [])
    .filter((path) => process.platform !== 'linux' || existsSync(path));
  const literal = (paths: string[]): Filesystem['denyRead'] =>
    [...new Set(paths)].map((path) => ({ path, literal: true }));
  return {
    denyRead: literal(hidden),
    allowRead: literal(
      [root, caches, ...writable, ...alsoReadable].filter((path) => hidden.some((dark) => isInside(dark, path))),
    ),
    allowWrite: literal(writable),
    denyWrite: literal(frozen),
  };
}

/** The files that always ask, near the top of the folder: the search runs before each command, so it is bounded. */
function guardedIn(root: string, hidden: string[]): string[] {
  const guarded: string[] = [];
  const queue = [{ folder: root, depth: 1 }];
  for (const { folder, depth } of queue) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      const guard = guardOf(entry.name);
      // A folder named `.env` is a Python environment, which has to be writable.
      if (guard && !(entry.isDirectory() && entry.name.endsWith('.env'))) guarded.push(path);
      else if (entry.isDirectory() && depth < SEARCH_DEPTH && queue.length < SEARCH_FOLDERS) {
        if (!NOT_SEARCHED.has(entry.name) && !hidden.includes(path)) queue.push({ folder: path, depth: depth + 1 });
      }
    }
  }
  return guarded;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
