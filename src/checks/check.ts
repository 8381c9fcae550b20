import { stripVTControlCharacters } from 'node:util';
import { type CheckRun, SYNTAX } from '../protocol/checks.ts';
import type { Blobs } from '../protocol/storage.ts';
import { cut, introduced } from './output.ts';
import type { Probe } from './probes.ts';
import { type Reading, shownCommand, takesOneFile } from './run.ts';
import { newSyntaxErrors } from './syntax.ts';

export type CheckOptions = {
  blobs: Blobs;
  /** The most lines in a summary. */
  lines: number;
  /** The same run on the files as they were. It is asked for only after a failure. */
  baseline?(): Promise<Reading | undefined>;
};

export async function runOf(probe: Probe, reading: Reading, options: CheckOptions): Promise<CheckRun> {
  const { sensor, paths } = probe;
  const run = (status: CheckRun['status'], lines: string[]): CheckRun => ({
    sensor: sensor.name,
    level: sensor.level,
    command: shownCommand(sensor, paths),
    ...(takesOneFile(sensor) && paths.length === 1 && { path: paths[0] }),
    status,
    summary: cut(lines, options.lines),
    ...(reading.output.trim() && { full: options.blobs.put(stripVTControlCharacters(reading.output)) }),
    ms: reading.ms,
  });
  if (reading.verdict === 'passed') return run('passed', []);
  if (reading.verdict === 'unable') return run('skipped', reading.lines);
  const before = await options.baseline?.();
  if (before?.verdict !== 'failed') return run('failed', reading.lines);
  const fresh = introduced(reading.lines, before.lines);
  return fresh.length ? run('failed', fresh) : run('inherited', reading.lines);
}

/** Undefined where the file's language is unknown or the file is too long. */
export async function checkSyntax(
  path: string,
  text: string,
  before: () => string | undefined,
): Promise<CheckRun | undefined> {
  const started = performance.now();
  const errors = await newSyntaxErrors(path, text, before);
  if (!errors) return undefined;
  const ms = Math.round(performance.now() - started);
  return {
    sensor: SYNTAX,
    level: 'edit',
    path,
    status: errors.length ? 'failed' : 'passed',
    summary: errors.join('\n'),
    ms,
  };
}
