import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { outputOf } from '../../src/system/processes/program.ts';
import { scratch } from '../support/folders.ts';
import { cache, realGguf } from './weights.ts';

const able = spawnSync('sh', ['-c', 'command -v micromamba nsenter && unshare --net ip link set lo up']).status === 0;
const source = (path: string) => join(import.meta.dirname, '../../src', path);

async function realOllama() {
  const prefix = join(cache, 'ollama');
  const program = join(prefix, 'bin', 'ollama');
  const create = ['create', '-y', '-p', prefix, '-c', 'conda-forge', 'ollama=*=cpu*'];
  if (!existsSync(program)) await outputOf('micromamba', create, { timeout: 0 });
  return program;
}

test('real Ollama is found on its usual port, and its small context is learned', async ({ skip, annotate }) => {
  skip(!able, 'needs micromamba, and the right to make a network namespace');
  const ollama = await realOllama();
  const home = scratch({ Modelfile: `FROM ${await realGguf()}\nPARAMETER num_thread 1\n` });
  const env = { PATH: process.env.PATH, HOME: home, JUNIOR_HOME: join(home, 'junior'), OLLAMA_HOST: '127.0.0.1:11434' };
  // In a network of its own, the usual ports hold nothing but this server.
  const server = spawn('unshare', ['--net', 'sh', '-c', 'ip link set lo up && echo up && exec "$0" serve', ollama], {
    env,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  onTestFinished(async () => void (server.kill() && (await once(server, 'exit'))));
  await once(server.stdout, 'data');
  const inside = (...command: string[]) =>
    outputOf('nsenter', [`--net=/proc/${server.pid}/ns/net`, ...command], { env, timeout: 0 });
  const junior = (...args: string[]) => inside(process.execPath, source('cli/main.ts'), ...args);
  const discover = async () => {
    const script = `import('${pathToFileURL(source('serving/outside.ts'))}').then((m) => m.discoverServers()).then(JSON.stringify)`;
    return JSON.parse(await inside(process.execPath, '-e', `${script}.then(console.log)`));
  };
  await expect.poll(() => inside(ollama, 'list'), { timeout: 120_000, interval: 1_000 }).toContain('NAME');
  await inside(ollama, 'create', 'smollm2', '-f', join(home, 'Modelfile'));

  expect(await discover()).toMatchObject([
    { server: 'ollama', baseUrl: 'http://127.0.0.1:11434/v1', model: 'smollm2:latest' },
  ]);
  await junior('model', 'connect', '127.0.0.1:11434');
  expect(await discover()).toMatchObject([
    { context: 4_096, warning: expect.stringContaining('OLLAMA_CONTEXT_LENGTH') },
  ]);

  const report = await junior('doctor', '--json');
  await annotate(`Self-test: ${report}`);
  expect(JSON.parse(report)).toMatchObject({ context: 4_096, calls: 'constrained' });
});
