/** How a handler's command is started on each system. */
import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Definition } from './config.ts';

type Launch = { command: string | string[]; env: Record<string, string> };
type System = { platform: NodeJS.Platform; env: NodeJS.ProcessEnv };

/** On Windows, Claude Code runs its hooks in Git's bash and Codex runs its own in `cmd`. Hooks are written to match. */
export function launchOf(
  { command, dialect }: Pick<Definition, 'command' | 'dialect'>,
  root: string,
  system: System = process,
): Launch {
  const envOf = (folder: string): Launch['env'] => ({ CLAUDE_PROJECT_DIR: folder, JUNIOR_PROJECT_DIR: folder });
  // With `args` there is no shell to fill the variable in, and `cmd` has another syntax.
  const fill = (text: string): string => text.replace(/\$\{CLAUDE_PROJECT_DIR\}|\$CLAUDE_PROJECT_DIR\b/g, () => root);
  if (typeof command !== 'string') return { command: command.map(fill), env: envOf(root) };
  if (system.platform !== 'win32') return { command, env: envOf(root) };
  const bash = dialect === 'claude' && gitBash(system.env.PATH);
  if (bash) return { command: [bash, '-c', command], env: envOf(root.replaceAll('\\', '/')) };
  return { command: fill(command), env: envOf(root) };
}

/** Found from git's own place, because the `bash` on the PATH is usually the door to WSL. */
function gitBash(searchPath = ''): string | undefined {
  return searchPath
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && existsSync(join(folder, 'git.exe')))
    .flatMap((folder) => ['..', '../..'].map((top) => join(folder, top, 'bin/bash.exe')))
    .find((bash) => existsSync(bash));
}
