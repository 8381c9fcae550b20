import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { CheckLevel, Sensor } from '../protocol/checks.ts';
import type { Place } from '../workspace/place.ts';
import { isProblem, linesOf } from './output.ts';

/** A place, and the terms on which sensors run there. */
export type Site = {
  place: Place;
  /** Whether a person agreed to this command, so that it may run on a machine that has no sandbox. */
  trusts(command: string): boolean;
  hosts: string[];
  signal?: AbortSignal;
  onOutput?(text: string): void;
};

/** `unable` means that the sensor could not do its job, which says nothing about the code. `lines` then say why. */
export type Reading = { verdict: 'passed' | 'failed' | 'unable'; lines: string[]; output: string; ms: number };

const SECONDS: Record<CheckLevel, number> = { edit: 30, step: 300, commit: 300, task: 1_800, health: 3_600 };
const TOOL_FOLDERS = ['node_modules/.bin', '.venv/bin', '.venv/Scripts', 'venv/bin', 'venv/Scripts', 'vendor/bin'];
const WINDOWS = process.platform === 'win32';
/** Windows allows a command line 8,191 characters. */
const FILES_PER_RUN = WINDOWS ? 40 : 500;
const PLACEHOLDER = /(["']?)\{files?\}\1/g;
/** A shell's exit code for a missing program, and that of Windows' placeholder for Python. */
const NOT_FOUND: (number | null)[] = [127, 9009];
const NOT_INSTALLED =
  /is not recognized as an internal|^\S*python[\d.]*(\.exe)?: No module named|error: no such command|is not installed for the toolchain/m;
/** Cargo and Go fetch a project's dependencies as they build, and word a refusal like a fault in the code. */
const NOT_FETCHED = /^error: failed to (get|download)|^go: downloading /m;

export function takesFiles({ command }: Sensor): boolean {
  return /\{files?\}/.test(command);
}

/** In a task, a sensor of the first level has a verdict for each file, even where it could take many at once. */
export function takesOneFile(sensor: Sensor): boolean {
  return sensor.command.includes('{file}') || (sensor.level === 'edit' && takesFiles(sensor));
}

/** The command with its files written in, for people to read. It is never run. */
export function shownCommand({ command }: Sensor, paths: string[]): string {
  const names = paths.length > 5 ? [...paths.slice(0, 5), '…'] : paths;
  return command.replace(PLACEHOLDER, () => names.join(' '));
}

export async function runSensor(site: Site, sensor: Sensor, paths: string[]): Promise<Reading> {
  const { shell, workspace } = site.place;
  const started = performance.now();
  const seconds = sensor.seconds ?? SECONDS[sensor.level];
  let output = '';
  let failed = false;
  const reading = (verdict: Reading['verdict'], lines: string[]): Reading => ({
    verdict,
    lines,
    output,
    ms: Math.round(performance.now() - started),
  });
  const sandbox = await shell.sandbox();
  if (!sandbox.available && !site.trusts(sensor.command))
    return reading('unable', [`There is no sandbox, and you have not accepted this command. ${sandbox.why ?? ''}`]);
  for (const batch of batchesOf(takesFiles(sensor) ? paths : [])) {
    // Names travel in variables, so that no shell ever reads one as code; "./" keeps one from being an option.
    const names = Object.fromEntries(batch.map((path, index) => [`JUNIOR_FILE_${index}`, `./${path}`]));
    const words = Object.keys(names).map((name) => (WINDOWS ? `"%${name}%"` : `"$${name}"`));
    const ran = await shell.run(
      sensor.command.replace(PLACEHOLDER, () => words.join(' ')),
      {
        seconds,
        merged: true,
        unsandboxed: !sandbox.available,
        signal: site.signal,
        hosts: site.hosts,
        onOutput: site.onOutput,
        env: { ...environmentOf(site), ...names },
      },
    );
    output += ran.output;
    if (ran.exitCode === 0 || (ran.exitCode === 5 && /^no tests ran/m.test(ran.output))) continue;
    const lines = linesOf(output, workspace.root);
    if (ran.timedOut) return reading('failed', [...lines, `error: ${sensor.name} did not finish in ${seconds} s`]);
    if (NOT_FOUND.includes(ran.exitCode) || NOT_INSTALLED.test(ran.output))
      return reading('unable', [`A program that it needs is not installed: ${lines.at(-1) ?? sensor.command}`]);
    if (ran.blocked.length && (sensor.level === 'health' || NOT_FETCHED.test(ran.output) || !lines.some(isProblem)))
      return reading('unable', [
        `The sandbox refused ${ran.blocked.join(', ')}. Allow it in Settings if you trust it.`,
      ]);
    if (!lines.length) output += `${sensor.name} ended with exit code ${ran.exitCode} and no message\n`;
    failed = true;
  }
  return reading(failed ? 'failed' : 'passed', linesOf(output, workspace.root));
}

function batchesOf(paths: string[]): string[][] {
  const length = Math.max(1, Math.ceil(paths.length / FILES_PER_RUN));
  return Array.from({ length }, (_, index) => paths.slice(index * FILES_PER_RUN, (index + 1) * FILES_PER_RUN));
}

function environmentOf({ place: { workspace, origins } }: Site): Record<string, string> {
  const { root } = workspace;
  const folders = [root, ...origins].flatMap((base) => TOOL_FOLDERS.map((folder) => join(base, folder)));
  const searchPath = (first: string[], rest = ''): string => [...first, rest].filter(Boolean).join(delimiter);
  return {
    PATH: searchPath(folders.filter(existsSync), process.env.PATH),
    // Test runners then neither watch nor write snapshots.
    CI: 'true',
    // Python trusts its cached bytecode for an edit that keeps the file's size and falls in the same second.
    PYTHONDONTWRITEBYTECODE: '1',
    // A package installed as editable would otherwise be imported from the original.
    ...(origins.length > 0 && { PYTHONPATH: searchPath([root, join(root, 'src')], process.env.PYTHONPATH) }),
  };
}
