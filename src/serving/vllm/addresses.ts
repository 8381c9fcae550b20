import { hash } from 'node:crypto';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import { readJsonFile } from '../../system/files.ts';

const Config = z.object({ currentContext: z.string().optional() });
const Context = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });

export function userHome(env: NodeJS.ProcessEnv): string {
  return (process.platform === 'win32' ? env.USERPROFILE : env.HOME) || homedir();
}

/**
 * Where a container engine may listen, best first. An engine that the user named, in the ways that Docker's own
 * command line reads, is the only one: falling back would start the model somewhere they did not choose.
 */
export function engineAddresses(env: NodeJS.ProcessEnv, platform: NodeJS.Platform = process.platform): string[] {
  const named = env.DOCKER_HOST?.trim() || contextAddress(env);
  if (named) return [named];
  if (platform === 'win32') {
    return ['docker_engine', 'dockerDesktopLinuxEngine', 'podman-machine-default'].map(
      (pipe) => `npipe:////./pipe/${pipe}`,
    );
  }
  const inHome = ['.docker/run', '.docker/desktop', '.colima/default', '.orbstack/run', '.rd'];
  const podmanMachine = [
    join(env.TMPDIR || '/tmp', 'podman/podman-machine-default-api.sock'),
    join(userHome(env), '.local/share/containers/podman/machine/podman.sock'),
  ];
  const inRuntime = (socket: string): string[] => (env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, socket)] : []);
  return [
    '/var/run/docker.sock',
    ...inRuntime('docker.sock'),
    ...inHome.map((folder) => join(userHome(env), folder, 'docker.sock')),
    ...inRuntime('podman/podman.sock'),
    '/run/podman/podman.sock',
    ...(platform === 'darwin' ? podmanMachine : []),
  ].map((path) => `unix://${path}`);
}

function contextAddress(env: NodeJS.ProcessEnv): string | undefined {
  const folder = env.DOCKER_CONFIG || join(userHome(env), '.docker');
  const name = env.DOCKER_CONTEXT || readJsonFile(join(folder, 'config.json'), Config)?.currentContext;
  if (!name || name === 'default') return undefined;
  const id = hash('sha256', name);
  const context = readJsonFile(join(folder, 'contexts', 'meta', id, 'meta.json'), Context);
  if (!context) throw new Problem(`The Docker context "${name}" does not exist. Pick one with \`docker context use\`.`);
  return context.Endpoints.docker.Host;
}
