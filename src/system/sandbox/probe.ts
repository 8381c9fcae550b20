import { tmpdir } from 'node:os';
import type { SandboxStatus } from '../../protocol/outside-servers.ts';
import { messageOf } from '../../protocol/problem.ts';
import { runProcess } from '../processes/run.ts';
import { packed } from './environment.ts';
import { leaseRuntime, type Runtime } from './runtime.ts';

let proven = false;

/** The sandbox, once a command has been seen to run in it; or why there is none, and what to do. */
export async function obtainSandbox(): Promise<{ runtime: Runtime } | { why: string }> {
  if (process.platform === 'win32') return { why: 'Junior has no sandbox on Windows. Under WSL 2 it has one.' };
  let runtime: Runtime | undefined;
  try {
    runtime = await leaseRuntime();
    if (!proven) await tryOut(runtime);
    proven = true;
    return { runtime };
  } catch (error) {
    await runtime?.release();
    return { why: explain(messageOf(error).trim()) };
  }
}

export async function sandboxStatus(): Promise<SandboxStatus> {
  if (proven) return { available: true };
  const sandbox = await obtainSandbox();
  if ('why' in sandbox) return { available: false, why: sandbox.why };
  await sandbox.runtime.release();
  return { available: true };
}

async function tryOut(runtime: Runtime): Promise<void> {
  const { argv, done } = await runtime.wrap('true');
  const command = process.platform === 'linux' ? [...argv, '--ro-bind', '/', '/'] : argv;
  const { exitCode, output } = await runProcess({
    command,
    cwd: tmpdir(),
    seconds: 30,
    env: { ...packed({}), SHLVL: '1' },
  }).finally(done);
  if (exitCode !== 0) throw new Error(output || 'A trial command failed.');
}

function explain(failure: string): string {
  if (/(bwrap\)?|socat) not (installed|found)/.test(failure) && process.platform === 'linux') {
    return 'The sandbox needs the packages bubblewrap and socat. Install them with your package manager.';
  }
  if (/namespace|uid map|not permitted|permission denied/i.test(failure) && process.platform === 'linux') {
    return `This system does not let bubblewrap make user namespaces. On Ubuntu 24.04 or later, give bwrap an AppArmor profile; in a container, allow user namespaces. (${failure})`;
  }
  return `The sandbox could not start: ${failure}`;
}
