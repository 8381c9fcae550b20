import { execFileSync, spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';

const program = [
  ['docker-compose'],
  ['docker', 'compose'],
  [join(homedir(), '.cache/junior/compose/bin/docker-compose')],
].find(([name, ...args]) => spawnSync(name, [...args, 'version']).status === 0);

export const whyNoCompose = program ? undefined : 'needs Docker Compose';

export const SETTINGS = { VLLM_API_KEY: 'key', HEAD: '10.0.0.1', NODE: '10.0.0.1', LANGFUSE_SECRET: 'a'.repeat(64) };

/** A file's services, as Compose itself reads them. This needs no engine. */
export function servicesOf(name: string, settings: object = SETTINGS) {
  const [command = '', ...args] = program ?? [];
  const file = join(import.meta.dirname, '../../../docker', `${name}.compose.yaml`);
  const env = { PATH: process.env.PATH, HOME: homedir(), ...settings };
  const config = [...args, '--file', file, '--profile', '*', 'config', '--format', 'json'];
  return JSON.parse(execFileSync(command, config, { env, encoding: 'utf8', stdio: 'pipe' })).services;
}
