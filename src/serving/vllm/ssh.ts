/**
 * Reaches another machine through the system's OpenSSH client, so the user's config, agent, jump hosts and known
 * hosts all apply. Dockerode's own SSH transport reads none of them, and accepts any host key.
 */

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { unescape as unescapeUrl } from 'node:querystring';
import { Problem } from '../../protocol/problem.ts';
import { NEUTRAL_FOLDER, quote } from '../../system/processes/program.ts';

export type Ssh = {
  host: string;
  /** The engine's socket on that machine, when the address names one. */
  socket: string | undefined;
  /** OpenSSH keeps the first value that it gets for an option, so what is put in front of these wins. */
  args: string[];
  env: NodeJS.ProcessEnv;
};

export type SshResult = { code: number | null; stdout: string; stderr: string };

const OPTIONS = ['BatchMode=yes', 'StrictHostKeyChecking=yes', 'ConnectTimeout=15', 'ServerAliveInterval=15'];
const NAME = /^(?!-)[\w.@:\\-]*$/;

export function sshTo(address: string, env: NodeJS.ProcessEnv): Ssh {
  const url = URL.parse(address);
  const host = url?.hostname.replace(/^\[|\]$/g, '') ?? '';
  const [user, socket] = [unescapeUrl(url?.username ?? ''), unescapeUrl(url?.pathname ?? '')];
  if (url?.password) throw new Problem('Leave the password out of the SSH address. Junior signs in with your SSH key.');
  if (url?.protocol !== 'ssh:' || !host || !NAME.test(host) || !NAME.test(user)) {
    throw new Problem(`"${address}" is not an SSH address. Write it as ssh://user@host or ssh://user@host:port.`);
  }
  const who = [...(user ? ['-l', user] : []), ...(url.port ? ['-p', url.port] : [])];
  const args = [...OPTIONS.flatMap((option) => ['-o', option]), '-T', ...who, '--', host];
  return { host, socket: socket.length > 1 ? socket : undefined, args, env };
}

export function withOptions(ssh: Ssh, ...options: string[]): Ssh {
  return { ...ssh, args: [...options.flatMap((option) => ['-o', option]), ...ssh.args] };
}

/** The script goes to `sh`, because the login shell may be of any family. */
export function spawnSsh(ssh: Ssh, script: string, signal?: AbortSignal): ChildProcessWithoutNullStreams {
  const child = spawn('ssh', [...ssh.args, `sh -c ${quote(script)}`], {
    cwd: NEUTRAL_FOLDER,
    env: ssh.env,
    signal,
    windowsHide: true,
  });
  // A client that has ended refuses input. Its exit says why.
  child.stdin.on('error', () => {});
  return child;
}

export function resultOf(child: ChildProcessWithoutNullStreams, keepOutput: boolean): Promise<SshResult> {
  const result: SshResult = { code: null, stdout: '', stderr: '' };
  if (keepOutput) child.stdout.setEncoding('utf8').on('data', (text: string) => (result.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (result.stderr = (result.stderr + text).slice(-4_000)));
  return new Promise((resolve) => {
    child.on('error', (error) => resolve({ ...result, stderr: error.message }));
    child.on('close', (code) => resolve({ ...result, code }));
  });
}

export async function runOverSsh(ssh: Ssh, script: string, signal?: AbortSignal): Promise<SshResult> {
  const child = spawnSsh(ssh, script, signal);
  child.stdin.end();
  const result = await resultOf(child, true);
  signal?.throwIfAborted();
  return result;
}
