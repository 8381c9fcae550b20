import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { askGit, NoGit } from './git.ts';

/** The names of the git hooks that a commit runs. */
export async function commitHooks(root: string): Promise<string[]> {
  const folder = await hooksFolder(root);
  return ['pre-commit', 'prepare-commit-msg', 'commit-msg'].filter((hook) => folder && existsSync(join(folder, hook)));
}

/** Only git knows: a worktree shares its repository's hooks, and any of its settings files may name another folder. */
async function hooksFolder(root: string): Promise<string | undefined> {
  try {
    const folder = await askGit(['rev-parse', '--git-path', 'hooks'], { cwd: root });
    // Husky's own folder has a stub for every hook, which runs the one above it if there is one.
    return folder && resolve(root, folder.replace(/\.husky\/_$/, '.husky'));
  } catch (error) {
    if (error instanceof NoGit) return undefined;
    throw error;
  }
}
