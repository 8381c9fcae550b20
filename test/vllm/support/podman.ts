import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import which from 'which';
import { podmanEnvironment } from './podman-config.ts';

/** Why a private Podman cannot run here, or undefined when it can. */
export function whyNoPodman(...alsoNeeded: string[]) {
  if (process.platform !== 'linux' || process.getuid?.() !== 0) return 'needs root on Linux';
  const programs = ['podman', 'runc', 'iptables', 'ip', 'unshare', 'nsenter', 'socat', ...alsoNeeded];
  const missing = programs.filter((program) => !which.sync(program, { nothrow: true }));
  if (missing.length > 0) return `needs ${missing.join(', ')}`;
  return spawnSync('unshare', ['--net', '--mount', 'true']).status === 0
    ? undefined
    : 'needs the right to make namespaces';
}

export type Podman = Awaited<ReturnType<typeof startPodman>>;

/** Podman's Docker API, in a network of its own that leads nowhere, and with mounts that vanish with it. */
export async function startPodman(store?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'junior-podman-'));
  const env = podmanEnvironment(folder, store ?? join(folder, 'store'));
  const holder = spawn('unshare', ['--net', '--mount', 'sh', '-c', 'ip link set lo up && echo up && exec cat']);
  await once(holder.stdout, 'data');
  const enter = ['--net', '--mount', '--target', String(holder.pid)];
  const closers: (() => unknown)[] = [];

  const run = async (...command: string[]) =>
    (await promisify(execFile)('nsenter', [...enter, ...command], { env })).stdout.trim();

  function background(...command: string[]) {
    const child = spawn('nsenter', [...enter, ...command], { env, stdio: 'ignore' });
    const ended = once(child, 'exit');
    const end = () => child.kill('SIGKILL') && ended;
    closers.push(end);
    return end;
  }

  const listening = (port: number) =>
    vi.waitUntil(() => run('ss', '-Hltn', `sport = :${port}`), { timeout: 60_000, interval: 100 });

  /** A port of this process's loopback that leads to the same port inside. */
  async function bridge() {
    const server = createServer((socket) => {
      const inner = spawn('nsenter', [...enter, 'socat', '-t', '0', '-', `TCP:127.0.0.1:${port}`]);
      socket.pipe(inner.stdin.on('error', () => {}));
      inner.stdout.pipe(socket.on('error', () => {}).on('close', () => inner.kill()));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address() as AddressInfo;
    closers.push(() => server.close());
    return port;
  }

  const socket = join(folder, 'podman.sock');
  const log = join(folder, 'service.log');
  background('sh', '-c', 'exec podman --log-level info system service --time 0 "unix://$0" >"$1" 2>&1', socket, log);
  await vi.waitUntil(() => existsSync(socket), { timeout: 60_000 });

  return {
    folder,
    socket,
    enter: ['nsenter', ...enter],
    run,
    background,
    listening,
    bridge,
    /** Names every request that the engine was sent. */
    serviceLog: () => readFileSync(log, 'utf8'),
    removeContainers: () => run('podman', 'rm', '--all', '--force', '--time', '0'),
    async close() {
      await this.removeContainers();
      for (const close of closers) await close();
      holder.stdin.end();
      await once(holder, 'exit');
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
