// Plain JavaScript that runs on an old Node: its job is to find a newer one.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { constants, homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'junior');

export function isSuitable([leastMajor, leastMinor]) {
  const [major, minor] = process.versions.node.split('.').map(Number);
  return major > leastMajor || (major === leastMajor && minor >= leastMinor);
}

/** Node 24 from conda-forge, installed into the cache on first need. Exits with advice where that cannot be done. */
export function cachedNode(least) {
  const prefix = join(CACHE, 'node24');
  const node = process.platform === 'win32' ? join(prefix, 'node.exe') : join(prefix, 'bin', 'node');
  if (existsSync(node)) return node;
  const needs = `Junior needs Node ${least.join('.')} or later, and this is ${process.versions.node}.`;
  if (spawnSync('micromamba', ['--version']).status === 0) {
    console.error(`${needs} Installing Node 24 into ${prefix}.`);
    spawnSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'nodejs=24'], {
      stdio: ['ignore', 2, 2],
    });
    if (existsSync(node)) return node;
  }
  console.error(`${needs} Install a newer one from https://nodejs.org and try again.`);
  process.exit(1);
}

/** The environment in which `node`, and the npm beside it, come first. */
export function envFor(node) {
  const name = Object.keys(process.env).find((key) => key.toUpperCase() === 'PATH') ?? 'PATH';
  return { ...process.env, [name]: `${dirname(node)}${delimiter}${process.env[name] ?? ''}` };
}

/** Runs a script under `node` in this process's place. */
export function handOver(node, args, env) {
  const child = spawn(node, args, { stdio: 'inherit', env });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}
