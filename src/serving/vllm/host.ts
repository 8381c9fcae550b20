import { lstat, mkdir, readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { VllmChoice } from '../../protocol/serving.ts';
import { quote } from '../../system/processes/program.ts';
import { type Cards, NVIDIA_SMI, parseGpus, readGpus } from '../hardware.ts';
import { type Engine, engineAddresses, isRemote, localEngine, remoteEngine, userHome } from './engine.ts';
import { signIn } from './sign-in.ts';
import { type Link, runOverSsh, type Ssh, sshTo, tunnel } from './ssh.ts';

/** The machine that the engine runs on. Mounts, ports and GPUs are that machine's, which may not be this one. */
export type Host = {
  engine: Engine;
  remote: boolean;
  cards(): Promise<Cards>;
  /** Creates the hub's cache folder if need be, and gives its path. */
  hubCache(): Promise<string>;
  isFolder(path: string): Promise<boolean>;
  /** How much of a repository is in the hub's cache, unfinished files included. */
  cachedBytes(repo: string): Promise<number>;
  reach(port: number): Promise<Link>;
};

export type VllmOptions = { home: string; env: NodeJS.ProcessEnv };

export async function openHost(choice: VllmChoice, { home, env }: VllmOptions, signal?: AbortSignal): Promise<Host> {
  const addresses = choice.host
    ? [choice.host.includes('://') ? choice.host : `ssh://${choice.host}`]
    : engineAddresses(env);
  const remote = addresses.find(isRemote);
  if (!remote) return localHost(await localEngine(addresses), env);
  const ssh = await signIn(sshTo(remote, env), choice, home, signal);
  return remoteHost(await remoteEngine(ssh), ssh);
}

function blobsOf(repo: string): string {
  return `models--${repo.replace('/', '--')}/blobs`;
}

function localHost(engine: Engine, env: NodeJS.ProcessEnv): Host {
  const hubHome = env.HF_HOME || join(env.XDG_CACHE_HOME || join(userHome(env), '.cache'), 'huggingface');
  const cache = resolve(env.HF_HUB_CACHE || join(hubHome, 'hub'));
  return {
    engine,
    remote: false,
    cards: () => readGpus(env),
    hubCache: () => mkdir(cache, { recursive: true }).then(() => cache),
    isFolder: async (path) => (await stat(path).catch(() => undefined))?.isDirectory() ?? false,
    async cachedBytes(repo) {
      const folder = join(cache, blobsOf(repo));
      const names = await readdir(folder).catch(() => []);
      // A file is renamed when its download ends, so one that was listed may be gone.
      const files = await Promise.all(names.map((name) => lstat(join(folder, name)).catch(() => undefined)));
      return files.reduce((bytes, file) => bytes + (file?.size ?? 0), 0);
    },
    reach: async (port) => ({ port, mend: async () => {}, close: () => {} }),
  };
}

function remoteHost(engine: Engine, ssh: Ssh): Host {
  const cache = `"\${HF_HUB_CACHE:-\${HF_HOME:-\${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/hub}"`;
  const output = async (script: string): Promise<string> => (await runOverSsh(ssh, script)).stdout.trim();
  // A login script may print a greeting first.
  const lastLine = async (script: string): Promise<string> => (await output(script)).split('\n').at(-1) ?? '';
  return {
    engine,
    remote: true,
    async cards() {
      const result = await output(`${NVIDIA_SMI.join(' ')}; grep MemTotal /proc/meminfo`);
      return parseGpus(result, Number(/MemTotal: *(\d+)/.exec(result)?.[1] ?? 0) * 1024);
    },
    hubCache: () => lastLine(`mkdir -p ${cache} && cd ${cache} && pwd`),
    isFolder: async (path) => (await runOverSsh(ssh, `test -d ${quote(path)}`)).code === 0,
    cachedBytes: async (repo) =>
      (Number.parseInt(await lastLine(`du -sk ${cache}/${quote(blobsOf(repo))}`), 10) || 0) * 1024,
    reach: (port) => tunnel(ssh, port),
  };
}
