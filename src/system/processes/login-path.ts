/** An app started from a dock or menu gets a bare PATH, without the tools that the user's shell profile adds. */
import { randomUUID } from 'node:crypto';
import { delimiter } from 'node:path';
import { runProcess } from './run.ts';

/** The login shell's PATH, followed by whatever else `env` had. A profile that fails or hangs changes nothing. */
export async function readLoginPath(env: NodeJS.ProcessEnv = process.env, seconds: number = 5): Promise<string> {
  const current = env.PATH ?? '';
  if (process.platform === 'win32') return current;
  // Profiles print banners, so the answer is fenced. `printenv` reads the same in bash, zsh and fish.
  const fence = randomUUID();
  const script = `echo ${fence}; /usr/bin/printenv PATH; echo ${fence}`;
  const shell = env.SHELL || (process.platform === 'darwin' ? '/bin/zsh' : '/bin/sh');
  const { stdout, timedOut } = await runProcess({ command: [shell, '-i', '-l', '-c', script], cwd: '/', env, seconds });
  if (timedOut) return current;
  const login = new RegExp(`${fence}\\r?\\n(.*)\\r?\\n${fence}`).exec(stdout)?.[1] ?? '';
  return [...new Set([...login.split(delimiter), ...current.split(delimiter)])].filter(Boolean).join(delimiter);
}

/** Makes it this process's PATH, and so that of commands, hooks, checks, MCP servers and docker. */
export async function adoptLoginPath(): Promise<void> {
  process.env.PATH = await readLoginPath();
}
