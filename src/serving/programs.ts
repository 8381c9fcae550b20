import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../protocol/problem.ts';

type Options = { env?: NodeJS.ProcessEnv; signal?: AbortSignal; timeout?: number };

/** Where to start a program by its bare name. Windows looks there before the PATH, so it must not be a project. */
export const NEUTRAL_FOLDER = process.platform === 'win32' ? dirname(process.execPath) : undefined;

/** Runs a short program with no shell, and gives what it printed. Rejects when it fails. */
export async function outputOf(program: string, args: string[], options: Options = {}): Promise<string> {
  const settings = { timeout: 60_000, maxBuffer: 64e6, windowsHide: true, cwd: NEUTRAL_FOLDER, ...options };
  return (await promisify(execFile)(program, args, settings)).stdout;
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** A process's command line and resident memory; undefined when there is none. */
export async function inspectProcess(pid: number): Promise<{ command: string; memoryBytes: number } | undefined> {
  if (!isAlive(pid)) return undefined;
  const [, kibibytes, command] = /^\s*(\d+)\s+(.+)/s.exec(await sizeAndCommand(pid).catch(() => '')) ?? [];
  return command ? { command, memoryBytes: Number(kibibytes) * 1_024 } : undefined;
}

async function sizeAndCommand(pid: number): Promise<string> {
  if (process.platform === 'win32') {
    const query = `Get-CimInstance Win32_Process -Filter 'ProcessId=${pid}'`;
    return outputOf('powershell', [
      '-NoProfile',
      '-NonInteractive',
      '-Command',
      `$p = ${query}; $p.WorkingSetSize -shr 10; $p.CommandLine`,
    ]);
  }
  if (process.platform !== 'linux') return outputOf('ps', ['-ww', '-o', 'rss=,args=', '-p', String(pid)]);
  const size = /VmRSS:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, 'utf8'))?.[1];
  return `${size} ${(await readFile(`/proc/${pid}/cmdline`, 'utf8')).replaceAll('\0', ' ')}`;
}
