/**
 * Reaches another machine through the system's OpenSSH client, so the user's config, agent, jump hosts and known
 * hosts all apply. Dockerode's own SSH transport reads none of them, and accepts any host key.
 */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { Agent } from 'node:http';
import { unescape as unescapeUrl } from 'node:querystring';
import { Duplex } from 'node:stream';
import { Problem } from '../../protocol/problem.ts';
import { freePort } from '../../system/http.ts';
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
function spawnSsh(ssh: Ssh, script: string, signal?: AbortSignal): ChildProcessWithoutNullStreams {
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

function resultOf(child: ChildProcessWithoutNullStreams, keepOutput: boolean): Promise<SshResult> {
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

/** A port of the engine's machine, as seen on this machine's loopback. */
export type Link = { port: number; mend(): Promise<void>; close(): void };

/** Carries the Engine API over the client's own input and output, so that no local port leads to the remote engine. */
export function engineAgent(ssh: Ssh): Agent {
  const url = ssh.socket && quote(`unix://${ssh.socket}`);
  const dial = (program: string, flag: string): string =>
    `exec ${program}${url ? ` ${flag} ${url}` : ''} system dial-stdio`;
  const script = `if command -v docker >/dev/null; then ${dial('docker', '--host')}; else ${dial('podman', '--url')}; fi`;
  const agent = new Agent({ keepAlive: true });
  agent.createConnection = () => connectionThrough(spawnSsh(ssh, script));
  return agent;
}

function connectionThrough(child: ChildProcessWithoutNullStreams): Duplex {
  const connection = new Duplex({
    read: () => child.stdout.resume(),
    write: (chunk, _encoding, done) => child.stdin.write(chunk, () => done()),
    destroy(error, done) {
      child.kill();
      done(error);
    },
  });
  child.stdout.on('data', (chunk) => connection.push(chunk) || child.stdout.pause());
  void resultOf(child, false).then(({ code, stderr }) => {
    if (code === 0) connection.push(null);
    else connection.destroy(new Error(stderr.trim() || 'The SSH connection closed.'));
  });
  // An agent calls these on the sockets that it keeps for reuse.
  return Object.assign(connection, { setKeepAlive() {}, setTimeout() {}, ref() {}, unref() {} });
}

/** Forwards a local port to one on the other machine's loopback. `mend` reopens it, on the same port, once it broke. */
export async function tunnel(ssh: Ssh, remotePort: number): Promise<Link> {
  const port = await freePort();
  const alone = withOptions(ssh, 'ControlPath=none', 'ExitOnForwardFailure=yes');
  const forwarding = { ...alone, args: ['-L', `127.0.0.1:${port}:127.0.0.1:${remotePort}`, ...alone.args] };
  const closed = new AbortController();
  let open: Promise<void> | undefined;

  function mend(): Promise<void> {
    open ??= new Promise((resolve, reject) => {
      // `cat` ends with its input, so the tunnel ends with this process, even one that is killed.
      const child = spawnSsh(forwarding, 'echo open; exec cat', closed.signal);
      child.stdout.on('data', () => resolve());
      void resultOf(child, false).then(({ stderr }) => {
        open = undefined;
        reject(new Problem(`The SSH tunnel to ${ssh.host} could not be opened. Check the connection.`, stderr));
      });
    });
    return open;
  }

  await mend();
  return { port, mend, close: () => closed.abort() };
}
