import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { codeOf } from '../../protocol/problem.ts';
import { outputOf } from './program.ts';

type Row = { pid: number; parent: number; group: number };

export function processTable(): Row[] {
  return process.platform === 'linux' ? fromProc() : fromPs();
}

/** The descendants of a group that have left it, and so would miss a signal to the group. */
export function straysOf(leader: number): number[] {
  const rows = processTable();
  const children = Map.groupBy(rows, (row) => row.parent);
  const found = new Set(rows.filter((row) => row.group === leader));
  for (const row of found) for (const child of children.get(row.pid) ?? []) found.add(child);
  return [...found].filter((row) => row.group !== leader).map((row) => row.pid);
}

function fromProc(): Row[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      try {
        const stat = readFileSync(`/proc/${name}/stat`, 'latin1');
        // The program's name, in parentheses, may itself hold spaces and parentheses.
        const [, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
        return [{ pid: Number(name), parent: Number(parent), group: Number(group) }];
      } catch {
        return [];
      }
    });
}

function fromPs(): Row[] {
  const { stdout } = spawnSync('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid='], { encoding: 'utf8', timeout: 500 });
  return [...(stdout ?? '').matchAll(/(\d+) +(\d+) +(\d+)/g)].map(([, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
  }));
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
