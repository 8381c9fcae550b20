/** What is carried over SSH: the engine's API, and the model's port. */
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { Agent } from 'node:http';
import { Duplex } from 'node:stream';
import { Problem } from '../../protocol/problem.ts';
import { freePort } from '../../system/http.ts';
import { quote } from '../../system/processes/program.ts';
import { resultOf, type Ssh, spawnSsh, withOptions } from './ssh.ts';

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
