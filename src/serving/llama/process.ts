import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, fstatSync, mkdirSync, openSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { codeOf } from '../../protocol/problem.ts';
import { LlamaChoice } from '../../protocol/serving.ts';
import { readJsonFile } from '../../system/files.ts';
import { freePort } from '../../system/http.ts';
import { inspectProcess, isAlive } from '../../system/processes/table.ts';
import { spawnTied } from '../../system/processes/watchdog.ts';

/** Left in the folder, so that any of Junior's processes finds the server. */
const Server = z.object({
  pid: z.number().int().positive(),
  port: z.number(),
  context: z.number(),
  choice: LlamaChoice,
});
export type Server = z.infer<typeof Server>;

const graceMs = 5_000;
const logBytes = 256 * 1_024;

export function lastServer(folder: string): Server | undefined {
  return readJsonFile(join(folder, 'server.json'), Server);
}

/** The server's process, unless it has ended. Its id may have gone to another program since, so the id is not enough. */
export async function processOf({ pid, port }: Server): Promise<{ memoryBytes: number } | undefined> {
  const found = await inspectProcess(pid);
  return found?.command.includes(`--host 127.0.0.1 --port ${port}`) ? found : undefined;
}

/** For a server that was seen moments ago. On Windows a closer look starts PowerShell, which is too dear to repeat. */
export async function livesOn(server: Server): Promise<boolean> {
  return process.platform === 'win32' ? isAlive(server.pid) : (await processOf(server)) !== undefined;
}

type Start = Pick<Server, 'choice' | 'context'> & {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  keep: boolean;
};

/** Starts the server on loopback. Unless it is kept, it ends when this process does, until `untie` is called. */
export async function spawnServer(
  folder: string,
  start: Start,
): Promise<{ server: Server; child: ChildProcess; untie(): void }> {
  mkdirSync(folder, { recursive: true });
  // The last port again, so that the address outlasts a restart.
  const port = await freePort(lastServer(folder)?.port);
  const log = openSync(join(folder, 'server.log'), 'w', 0o600);
  const args = ['--host', '127.0.0.1', '--port', String(port), ...start.args];
  const options = { env: start.env, stdio: ['ignore' as const, log, log] };
  // Windows itself ends a child that is not detached.
  const { child, untie } =
    start.keep || process.platform === 'win32'
      ? { child: spawn(start.program, args, { ...options, detached: start.keep, windowsHide: true }), untie() {} }
      : spawnTied([start.program, ...args], options);
  closeSync(log);
  await once(child, 'spawn');
  child.unref();
  const server = { pid: child.pid as number, port, context: start.context, choice: start.choice };
  child.once('exit', untie);
  writeFileSync(join(folder, 'server.json'), JSON.stringify(server));
  return { server, child, untie };
}

export async function endServer(server: Server): Promise<void> {
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    if (!(await processOf(server))) return;
    try {
      process.kill(server.pid, signal);
    } catch (error) {
      if (codeOf(error) !== 'ESRCH') throw error;
    }
    for (const until = Date.now() + graceMs; Date.now() < until && (await livesOn(server)); ) await sleep(50);
  }
}

export function readLog(folder: string, lines: number): string {
  const path = join(folder, 'server.log');
  if (!existsSync(path)) return '';
  const log = openSync(path, 'r');
  const tail = Buffer.alloc(logBytes);
  const length = readSync(log, tail, { position: Math.max(0, fstatSync(log).size - logBytes) });
  closeSync(log);
  return stripVTControlCharacters(tail.toString('utf8', 0, length))
    .replace(/(api_keys?: *).*/g, '$1hidden')
    .trimEnd()
    .split(/\r?\n/)
    .filter((line) => !line.endsWith('all slots are idle')) // Each reading of the figures causes one.
    .slice(-lines)
    .join('\n');
}
