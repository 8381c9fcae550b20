/** Runs git commands that may run the repository's hooks. They share one stand-in, so all take effect or none does. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CallContext, ToolResult } from '../../protocol/tools.ts';
import { temporaryFolder } from '../../system/files.ts';
import { quote } from '../../system/processes/program.ts';
import type { Shell, ShellRan } from '../../system/processes/shell.ts';
import { joinNul } from '../../workspace/git.ts';
import type { Running } from '../server.ts';
import { land } from './landing.ts';
import { failureOf, failureText, type Repository } from './repository.ts';
import { makeStandIn } from './stand-in.ts';

/** `paths` may be any number, and each is taken literally. */
export type Step = { args: string[]; paths?: string[] };
type Failure = { output: string; sandbox?: Pick<ToolResult, 'blocked' | 'hindrances'> };

/** With no `shell` they run outside the sandbox. */
export async function runSteps(
  repo: Repository,
  steps: Step[],
  shell: Shell | undefined,
  { seconds, hosts, folders, variables }: CallContext,
  { signal, report: onOutput }: Running,
): Promise<Failure | undefined> {
  const scratch = temporaryFolder('git');
  try {
    const folder = join(scratch.path, 'git');
    const standIn = await makeStandIn(repo.folders, repo.cwd, folder);
    const own = join(folder, standIn.own);
    const place = [`--git-dir=${own}`];
    const commands = steps.map(({ args, paths }, index) => {
      if (!paths) return [...place, ...args];
      const list = join(scratch.path, `paths-${index}`);
      writeFileSync(list, joinNul(paths.map((path) => `:(literal)${path}`)));
      return [...place, ...args, `--pathspec-from-file=${list}`, '--pathspec-file-nul'];
    });
    if (shell) {
      // The sandbox may show the folder at another path.
      const top = `${quote('git', 'config', '-f', join(own, 'config.worktree'), 'core.worktree')} "$(git rev-parse --show-toplevel)"`;
      const line = [top, ...commands.map((args) => quote('git', ...args))].join(' && ');
      const terms = { hosts, folders, variables, despite: [folder] };
      const ran = await shell.run(line, { ...terms, cwd: repo.cwd, seconds, signal, onOutput, merged: true });
      if (ran.exitCode !== 0) return confinedFailure(ran, seconds);
    } else {
      for (const args of commands) {
        const output = await failureOf({ ...repo, signal }, args, { seconds, onOutput });
        if (output) return { output };
      }
    }
    await land(standIn, folder);
    return undefined;
  } finally {
    await scratch.remove();
  }
}

function confinedFailure(ran: ShellRan, seconds: number): Failure {
  const { blocked, hindrances } = ran;
  return {
    output: [failureText(ran, seconds), ...hindrances.map((text) => `[${text}]`)].join('\n'),
    sandbox: { ...(blocked.length > 0 && { blocked }), ...(hindrances.length > 0 && { hindrances }) },
  };
}
