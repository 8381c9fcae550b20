import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { onTestFinished, type TestContext } from 'vitest';
import { processTable } from '../../src/system/processes/table.ts';
import { sandboxStatus } from '../../src/system/sandbox/probe.ts';

function read(pid: number, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** The live processes whose command line holds `mark`. One that has ended but is not yet reaped has none. */
export function marked(mark: string) {
  return processTable()
    .map((row) => row.pid)
    .filter((pid) => read(pid, 'cmdline').includes(mark));
}

/** A length of sleep that no other process has, to find its sleeper by. */
export function uniqueSeconds() {
  return `300.${process.pid}${process.hrtime.bigint() % 1_000_000n}`;
}

/** Runs a module in a Node process of its own, as a Junior that can be killed. */
export function standIn(source: string, env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.execPath, ['--input-type=module'], {
    env: { ...process.env, ...env },
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  child.stdin.end(source.replaceAll('src/', new URL('../../src/', import.meta.url).href));
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

export async function localServer(answer: string, address = '127.0.0.1') {
  const visits: string[] = [];
  const server = createServer((request, response) => {
    visits.push(request.url ?? '');
    response.end(answer);
  });
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => void server.close());
  return { port: (server.address() as { port: number }).port, visits };
}

/** Skips the test, with the reason, on a machine that has no sandbox. */
export async function needSandbox({ skip }: TestContext) {
  const { available, why } = await sandboxStatus();
  skip(!available, why);
}
