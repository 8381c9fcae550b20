import { Agent } from 'node:http';
import type Docker from 'dockerode';
import { codeOf, messageOf, Problem } from '../../protocol/problem.ts';
import type { ContainerEngine, Fix } from '../../protocol/serving.ts';
import { isLoopback } from '../../system/http.ts';
import { StartFailure } from '../backend.ts';
import { engineAddresses } from './addresses.ts';
import { type Ssh, sshTo } from './ssh.ts';
import { engineAgent } from './tunnels.ts';

/** A container engine that has answered. Requests name no API version, so each engine answers in its own. */
export type Engine = { docker: Docker; name: 'Docker' | 'Podman'; version: string; close(): void };

type Transport = { socketPath?: string; host?: string; port?: string; agent?: Agent };

const FIXES: Fix[] = [
  { label: 'Choose a model that needs no container', action: 'choose' },
  { label: 'Get Docker', action: 'link', url: 'https://docs.docker.com/get-started/get-docker/' },
];

/** No engine runs on this machine, so there is no container to stop or to read. */
export class NoEngine extends StartFailure {}

export async function probeEngine(env: NodeJS.ProcessEnv): Promise<ContainerEngine> {
  try {
    const addresses = engineAddresses(env);
    const remote = addresses.find(isRemote);
    const { name, version, close } = await (remote ? remoteEngine(sshTo(remote, env)) : localEngine(addresses));
    close();
    return { available: true, name, version };
  } catch (error) {
    if (error instanceof Problem) return { available: false, why: error.message };
    throw error;
  }
}

export function isRemote(address: string): boolean {
  return address.startsWith('ssh:');
}

export async function localEngine(addresses: string[]): Promise<Engine> {
  const failures: { address: string; error: unknown }[] = [];
  for (const address of addresses) {
    const transport = transportTo(address);
    try {
      return await connect(transport, 10);
    } catch (error) {
      failures.push({ address, error });
    }
  }
  const detail = failures.map(({ address, error }) => `${address}: ${messageOf(error)}`).join('\n');
  const denied = failures.find(({ error }) => codeOf(error) === 'EACCES');
  const present = failures.find(({ error }) => addresses.length === 1 || codeOf(error) !== 'ENOENT');
  const cause = denied
    ? `You may not use the container engine at ${denied.address}. Join the group that owns it, or run a rootless one.`
    : `No container engine answers${present ? ` at ${present.address}` : ''}. Start Docker, or Podman's API service.`;
  throw new (denied ? StartFailure : NoEngine)(cause, FIXES, detail);
}

export async function remoteEngine(ssh: Ssh): Promise<Engine> {
  const agent = engineAgent(ssh);
  try {
    return await connect({ host: 'engine', agent }, 45);
  } catch (error) {
    agent.destroy();
    const cause = `No container engine answers on ${ssh.host}. Check that \`docker version\` works there for your user.`;
    throw new StartFailure(cause, [], messageOf(error));
  }
}

function transportTo(address: string): Transport {
  const socketPath = /^(?:unix|npipe):\/\/(.+)/.exec(address)?.[1];
  if (socketPath) return { socketPath };
  const url = URL.parse(address.includes('://') ? address : `tcp://${address}`);
  // An agent of its own, because Node's global one may take a proxy.
  if (url?.protocol === 'tcp:' && isLoopback(url.hostname))
    return { host: url.hostname, port: url.port || '2375', agent: new Agent() };
  // Over TCP there is no tunnel, and the model's port is published on the engine's loopback alone.
  throw new StartFailure(
    `Junior cannot use the container engine at "${address}". Name a local socket (unix://) or a machine (ssh://user@host).`,
  );
}

async function connect(transport: Transport, seconds: number): Promise<Engine> {
  const { default: Dockerode } = await import('dockerode');
  // Dockerode fills whatever is not named here from this process's own DOCKER_* variables.
  const unset = {
    host: undefined,
    port: undefined,
    ca: undefined,
    cert: undefined,
    key: undefined,
    timeout: undefined,
  };
  const docker = new Dockerode({ ...unset, protocol: 'http', ...transport });
  // The library's types leave out the options that `version` takes.
  const ask = docker.version as (options: { abortSignal: AbortSignal }) => Promise<Partial<Docker.DockerVersion>>;
  const { Version, Components } = await ask.call(docker, { abortSignal: AbortSignal.timeout(seconds * 1_000) });
  if (!Version) throw new Error('What answered is not a container engine.');
  const name = Components?.some(({ Name }) => Name.includes('Podman')) ? 'Podman' : 'Docker';
  return { docker, name, version: Version, close: () => transport.agent?.destroy() };
}

/** The HTTP status of an engine's refusal. */
function statusOf(error: unknown): number | undefined {
  return error instanceof Error && 'statusCode' in error ? Number(error.statusCode) : undefined;
}

/** For a `catch`: lets the refusals with these statuses pass as `undefined`. */
export function allowing(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!statuses.includes(statusOf(error) ?? 0)) throw error;
    return undefined;
  };
}
