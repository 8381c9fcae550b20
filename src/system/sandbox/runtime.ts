/** The sandbox library has one manager per process. This shares it among chats, and stops it when none needs it. */
import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import pLimit from 'p-limit';
import { unlessFailed } from '../../protocol/problem.ts';
import { posixShell } from '../processes/program.ts';
import { onDeath } from '../processes/watchdog.ts';

type Library = typeof import('@anthropic-ai/sandbox-runtime').SandboxManager;
export type Filesystem = SandboxRuntimeConfig['filesystem'];

type Wrapped = {
  argv: string[];
  /** Replaces the hosts that this command may reach. */
  allow(hosts: string[]): void;
  /** The `host:port` of each connection that the proxy refused. */
  refused(): string[];
  done(): void;
};

export type Runtime = { wrap(script: string, filesystem: Filesystem): Promise<Wrapped>; release(): Promise<void> };

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

const inTurn = pLimit(1);
let users = 0;
const chores: (() => void)[] = [];

export function leaseRuntime(): Promise<Runtime> {
  return inTurn(async () => {
    const { SandboxManager: library } = await import('@anthropic-ai/sandbox-runtime');
    if (users === 0) await start(library);
    users++;
    return {
      wrap: (script, filesystem) => inTurn(() => wrap(library, script, filesystem)),
      release: () =>
        inTurn(async () => {
          if (--users > 0) return;
          await library.reset();
          for (const forget of chores.splice(0)) forget();
        }),
    };
  });
}

async function start(library: Library): Promise<void> {
  const known = new Set(SIGNALS.flatMap((signal) => process.listeners(signal)));
  const config: SandboxRuntimeConfig = {
    // On macOS nothing could listen on a port without this. On Linux each command has a network of its own.
    network: { allowedDomains: [], deniedDomains: [], allowLocalBinding: true },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
    // The library would search the working directory for files to guard. `access.ts` does that for the right folder.
    ripgrep: { command: systemCopyOf('true') ?? 'true' },
    bwrapPath: systemCopyOf('bwrap'),
    socatPath: systemCopyOf('socat'),
  };
  chores.push(onDeath(['sh', '-c', 'rm -f "$0"*', join(tmpdir(), `srt-mux-${process.pid}-`)]));
  subscribe('child_process', watchRelay);
  await library.initialize(config).finally(() => unsubscribe('child_process', watchRelay));
  // The library's handlers would swallow the first Ctrl-C, and take the sandbox down under running commands.
  for (const signal of SIGNALS) {
    for (const added of process.listeners(signal)) if (!known.has(added)) process.off(signal, added);
  }
}

/** The library starts a relay and then waits a while for it. Junior may be killed meanwhile, so it is watched from birth. */
function watchRelay(message: unknown): void {
  const child = (message as { process: ChildProcess }).process;
  child.once('spawn', () => {
    const socket = /^UNIX-LISTEN:([^,]+)/.exec(child.spawnargs[1] ?? '')?.[1];
    if (!socket) return;
    child.once('exit', onDeath(['sh', '-c', 'kill "$0"; rm -f "$1"', String(child.pid), socket]));
  });
}

/** These run outside the sandbox, and PATH may start with a folder that commands can write, such as a project's venv. */
function systemCopyOf(program: string): string | undefined {
  const path = join('/usr/bin', program);
  return process.env.PATH?.split(':').includes('/usr/bin') && existsSync(path) ? path : undefined;
}

async function wrap(library: Library, script: string, filesystem: Filesystem): Promise<Wrapped> {
  const commandId = randomUUID();
  const shell = posixShell();
  const line = await awayFromProject(() =>
    library.wrapWithSandbox(script, shell, { filesystem }, undefined, { commandId }),
  );
  const register = (allowedDomains: string[]): boolean => {
    try {
      library.registerCommandNetworkLists(commandId, { allowedDomains });
      return true;
    } catch {
      return false;
    }
  };
  return {
    argv: [shell, '-c', line],
    // One mistyped rule opens nothing, and must not close the others.
    allow: (hosts) => void register(hosts.filter((host) => register([host]))),
    refused: () =>
      library
        .getSandboxViolationStore()
        .getViolationsForCommand(commandId)
        .flatMap((violation) => /^deny network-outbound (\S+)/.exec(violation.line)?.[1] ?? []),
    done() {
      library.unregisterCommandNetworkLists(commandId);
      library.cleanupAfterCommand();
    },
  };
}

/**
 * Where the process's working directory is writable, the library fills it with empty files, which a snapshot or a
 * commit would pick up. It has no option against that, so for the moment of wrapping the process steps out.
 */
async function awayFromProject(work: () => Promise<string>): Promise<string> {
  // The working directory may have been removed.
  const here = unlessFailed(() => process.cwd());
  process.chdir('/');
  try {
    return await work();
  } finally {
    if (here) unlessFailed(() => process.chdir(here));
  }
}
