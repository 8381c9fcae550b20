import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../programs.ts';

const REPORT_MEMORY = `data:text/javascript,process.on('exit',()=>console.error('maxRSS',process.resourceUsage().maxRSS))`;

export async function inScratch<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'junior-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

type Ran = { stdout: string; peakMiB: number };

/** Runs the built `junior` with its data in `home`. Rejects unless it succeeds. */
export async function junior(home: string, args: string[]): Promise<Ran> {
  const env = { ...process.env, JUNIOR_HOME: home, HOME: home };
  const argv = ['--import', REPORT_MEMORY, join(ROOT, 'bin/junior.js'), ...args];
  const running = promisify(execFile)(process.execPath, argv, { env, maxBuffer: 2 ** 28 });
  running.child.stdin?.end();
  const { stdout, stderr } = await running;
  return { stdout, peakMiB: Number(/maxRSS (\d+)/.exec(stderr)?.[1]) / 1024 };
}

export function juniorRun(home: string, args: string[]): Promise<Ran> {
  return junior(home, ['run', ...args, '--yes']);
}
