import { isAbsolute } from 'node:path';
import { openProject, type Project } from './project.ts';

/** The names of the git hooks that a commit runs. */
export function commitHooks(root: string): string[] {
  const project = openProject(root);
  const folder = hooksFolder(project).replace(/^\.husky\/_$/, '.husky');
  return ['pre-commit', 'prepare-commit-msg', 'commit-msg'].filter((hook) => project.exists(`${folder}/${hook}`));
}

export function hooksFolder(project: Project): string {
  const chosen = /^\s*hooksPath\s*=\s*"?([^"\n]+)/im.exec(project.text('.git/config'))?.[1]?.trim();
  return chosen && !isAbsolute(chosen) ? chosen : '.git/hooks';
}
