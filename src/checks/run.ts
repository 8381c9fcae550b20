/** Runs one sensor's command, and gathers what it printed, reported and wrote. */

import { globSync, mkdtempSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { withTargets } from '../engine/access.ts';
import { readTarget } from '../protocol/approvals.ts';
import type { CheckLevel, Sensor } from '../protocol/checks.ts';
import { unlessFailed } from '../protocol/problem.ts';
import type { Allowances } from '../protocol/tools.ts';
import { statOf } from '../system/files.ts';
import type { ShellRan } from '../system/processes/shell.ts';
import { loadShellParser } from '../system/shell-line.ts';
import type { Place } from '../workspace/place.ts';
import { FILE_LIMIT } from '../workspace/workspace.ts';
import { buildFolders } from './build-folders.ts';
import type { Report } from './failures.ts';
import { isProblem, linesOf } from './output.ts';
import { type Program, programsOf } from './programs.ts';
import { type Read, readReport, refusesReport, reportRequest } from './reports.ts';

/** A place, and the terms on which sensors run there. */
export type Site = {
  place: Place;
  /** Whether a person agreed to this command, so that it may run on a machine that has no sandbox. */
  trusts(command: string): boolean;
  allowances: Allowances;
  /** Asks a person about a blocked host, port or folder. The answer stands for every run on this site. */
  ask?(target: string): Promise<boolean>;
  signal?: AbortSignal;
  onOutput?(text: string): void;
};

/** `unable` means that the sensor could not do its job, which says nothing about the code. `lines` then say why. */
export type Reading = {
  verdict: 'passed' | 'failed' | 'unable';
  lines: string[];
  output: string;
  ms: number;
  exitCode?: number | null;
  hung?: true;
  report?: Report;
  hindrances?: string[];
  /** What it wrote into the files that `Overlay.own` names. */
  written?: Map<string, Buffer>;
};

/** The command writes to a layer over the project, which is thrown away but for build caches and `own` files. */
export type Overlay = { own: string[] };

const SECONDS: Record<CheckLevel, number> = { edit: 30, step: 300, commit: 300, task: 1_800, health: 3_600 };
const WINDOWS = process.platform === 'win32';
/** Windows allows a command line 8,191 characters. */
const FILES_PER_RUN = WINDOWS ? 40 : 500;
const PLACEHOLDER = /(["']?)\{files?\}\1/g;
/** A shell's exit code for a missing program, and that of Windows' placeholder for Python. */
const NOT_FOUND: (number | null)[] = [127, 9009];
const NOT_INSTALLED =
  /is not recognized as an internal|^\S*python[\d.]*(\.exe)?: No module named|error: no such command|is not installed for the toolchain|^error: Failed to spawn/m;
/** These tools fetch a project's dependencies as they build, and word a refusal like a fault in the code. */
const NOT_FETCHED =
  /^error: failed to (get|download)|^go: downloading |Could not (transfer|resolve)|could not be resolved|error NU1301|Failed to (fetch|download)/im;
const ENVIRONMENT = {
  // Test runners then neither watch nor write snapshots.
  CI: 'true',
  // Python trusts its cached bytecode for an edit that keeps the file's size and falls in the same second.
  PYTHONDONTWRITEBYTECODE: '1',
};
/** Node would load its proxy client in each worker of a test runner, which nearly doubles the worker's start. */
const NO_PROXY_CLIENT = { NODE_USE_ENV_PROXY: '0' };
const NODE_FOUND_NO_HOST = /getaddrinfo (EAI_AGAIN|ENOTFOUND)/;
/** Copies out each listed file that was written since the list was. */
const HAND_BACK = `code=$?; n=0; while IFS= read -r -d '' file; do [ "$file" -ot "$JUNIOR_OUT/own" ] || cp "$file" "$JUNIOR_OUT/own-$n" 2>/dev/null; n=$((n+1)); done <"$JUNIOR_OUT/own"; exit $code`;

export function takesFiles({ command }: Sensor): boolean {
  return /\{files?\}/.test(command);
}

/** In a task, a sensor of the first level has a verdict for each file, even where it takes many at once. */
export function judgesEachFile(sensor: Sensor): boolean {
  return sensor.command.includes('{file}') || (sensor.level === 'edit' && takesFiles(sensor));
}

/** The command with its files written in, for people to read. It is never run. */
export function shownCommand({ command, dir = '.' }: Sensor, paths: string[]): string {
  const names = paths.slice(0, 5).map((path) => within(dir, path));
  const line = command.replace(PLACEHOLDER, () => [...names, ...(paths.length > 5 ? ['…'] : [])].join(' '));
  return dir === '.' ? line : `cd ${dir} && ${line}`;
}

const within = (dir: string, path: string): string => posix.relative(`/${dir}`, `/${path}`);

export async function runSensor(site: Site, sensor: Sensor, paths: string[], overlay?: Overlay): Promise<Reading> {
  const { shell, workspace, origins } = site.place;
  const started = performance.now();
  const seconds = sensor.seconds ?? SECONDS[sensor.level];
  const sum: Required<Omit<Reading, 'verdict' | 'lines' | 'ms' | 'report' | 'hung'>> & { report?: Report } = {
    output: '',
    exitCode: 0,
    hindrances: [],
    written: new Map(),
  };
  const printed = (): string[] => linesOf(sum.output, workspace.root, ...origins);
  const reading = (verdict: Reading['verdict'], lines: string[]): Reading => ({
    ...sum,
    verdict,
    lines,
    ms: Math.round(performance.now() - started),
  });
  const sandbox = await shell.sandbox();
  if (!sandbox.available && !site.trusts(sensor.command))
    return reading('unable', [`There is no sandbox, and you have not accepted this command. ${sandbox.why ?? ''}`]);
  if (!statOf(join(workspace.root, sensor.dir ?? '.'))?.isDirectory())
    return reading('unable', [`There is no folder ${sensor.dir}.`]);

  for (const batch of batchesOf(takesFiles(sensor) ? paths : [])) {
    const once = { site, sensor, paths: batch, overlay, seconds, unsandboxed: !sandbox.available };
    const ran = await runAsking(once);
    sum.output += ran.output;
    sum.written = new Map([...sum.written, ...ran.written]);
    if (ran.exitCode === 0 || (ran.exitCode === 5 && /^no tests ran/m.test(ran.output))) continue;
    sum.exitCode = ran.exitCode;
    sum.hindrances = ran.hindrances;
    const lines = printed();
    if (ran.timedOut)
      return { ...reading('failed', [...lines, `error: ${sensor.name} did not finish in ${seconds} s`]), hung: true };
    if (ran.report) {
      const { failures = [], passed = [] } = sum.report ?? {};
      sum.report = { failures: [...failures, ...ran.report.failures], passed: [...passed, ...ran.report.passed] };
      if (ran.report.failures.some(({ kind }) => kind === 'test')) continue;
    }
    if (NOT_FOUND.includes(ran.exitCode) || NOT_INSTALLED.test(ran.output)) {
      const said = lines.findLast((line) => /not found|no such file/i.test(line)) ?? lines.at(-1) ?? sensor.command;
      return reading('unable', [`A program that it needs is not installed: ${said}`, ...ran.hindrances]);
    }
    if (ran.hindrances.length && (sensor.level === 'health' || NOT_FETCHED.test(ran.output) || !lines.some(isProblem)))
      return reading('unable', ran.hindrances);
    if (!lines.length) sum.output += `${sensor.name} ended with exit code ${ran.exitCode} and no message\n`;
  }
  return reading(sum.exitCode === 0 ? 'passed' : 'failed', printed());
}

type Once = {
  site: Site;
  sensor: Sensor;
  paths: string[];
  overlay?: Overlay;
  seconds: number;
  unsandboxed: boolean;
  online?: boolean;
};
type RanOnce = ShellRan & { report?: Read; refusedReport: boolean; written: Map<string, Buffer> };

/** What could not be asked about while it ran is asked after a failure, and a yes runs it again. */
async function runAsking(once: Once): Promise<RanOnce> {
  const first = await runOnce(once, true);
  const ran = first.refusedReport ? await runOnce(once, false) : first;
  const { site } = once;
  if (ran.exitCode === 0 || !site.ask || once.unsandboxed) return ran;
  if (isOffline(once) && NODE_FOUND_NO_HOST.test(ran.output)) return runAsking({ ...once, online: true });
  const { hosts, folders = [], readable = [] } = site.allowances;
  const open = [...hosts, ...folders, ...readable.map(readTarget)];
  const opened: string[] = [];
  for (const target of ran.blocked) if (!open.includes(target) && (await site.ask(target))) opened.push(target);
  if (opened.length === 0) return ran;
  return runAsking({ ...once, site: { ...site, allowances: withTargets(site.allowances, opened) } });
}

const isOffline = ({ site, unsandboxed, online }: Pick<Once, 'site' | 'unsandboxed' | 'online'>): boolean =>
  !unsandboxed && !online && site.allowances.hosts.length === 0;

async function runOnce(
  { site, sensor, paths, overlay, online, ...terms }: Once,
  asksReport: boolean,
): Promise<RanOnce> {
  const { shell, workspace, origins } = site.place;
  const { root } = workspace;
  const { dir = '.' } = sensor;
  await loadShellParser();
  const programs = programsOf(root, sensor);
  const reportsToDisk = programs.some(({ name }) => name === 'mvn' || name === 'gradle');
  const folders = overlay || reportsToDisk ? await buildFolders(root, sensor, programs) : [];
  const out = mkdtempSync(join(dirname(shell.keep('')), 'check-'));
  try {
    const own = overlay?.own ?? [];
    writeFileSync(join(out, 'own'), own.map((path) => `./${within(dir, path)}\0`).join(''));
    const since = statSync(join(out, 'own')).mtimeMs;
    const request = asksReport ? reportRequest(programs, out) : undefined;
    // Names travel in variables, so that no shell ever reads one as code; "./" keeps one from being an option.
    const names = Object.fromEntries(paths.map((path, index) => [`JUNIOR_FILE_${index}`, `./${within(dir, path)}`]));
    const words = Object.keys(names).map((name) => (WINDOWS ? `"%${name}%"` : `"$${name}"`));
    const command = request?.rewrite(sensor.command) ?? sensor.command;
    const line = command.replace(PLACEHOLDER, () => words.join(' '));
    const ran = await shell.run(own.length > 0 ? `( ${line}\n); ${HAND_BACK}` : line, {
      ...terms,
      ...site.allowances,
      ask: site.ask,
      ...(overlay && { discard: true, spare: folders }),
      cwd: join(root, dir),
      merged: true,
      signal: site.signal,
      onOutput: site.onOutput,
      env: {
        ...ENVIRONMENT,
        ...(isOffline({ ...terms, site, online }) && NO_PROXY_CLIENT),
        ...request?.env,
        ...names,
        JUNIOR_OUT: out,
      },
    });

    const files = [
      ...(request ? globSync(['report', '*.trx'], { cwd: out }).map((name) => join(out, name)) : []),
      ...(reportsToDisk ? reportsIn(folders, programs, since) : []),
    ];
    const isWanted = ran.exitCode !== 0 || request?.silent;
    const texts = isWanted ? files.flatMap((file) => bytesIn(file)?.toString() ?? []) : [];
    const reads = (await Promise.all(texts.map((text) => readReport(text, [root, ...origins])))).filter(Boolean);
    const failures = reads.flatMap((read) => read?.failures ?? []);
    const unprinted = request?.silent
      ? texts.map((text, at) => reads[at]?.printed ?? (reads[at] ? failures.flatMap(({ lines }) => lines) : [text]))
      : [];
    return {
      ...ran,
      output: [...unprinted.flat(), ran.output].join('\n'),
      report: reads.length > 0 ? { failures, passed: reads.flatMap((read) => read?.passed ?? []) } : undefined,
      refusedReport: request !== undefined && ran.exitCode !== 0 && reads.length === 0 && refusesReport(ran.output),
      written: new Map(
        own.flatMap((path, index) => {
          const bytes = bytesIn(join(out, `own-${index}`));
          return bytes ? [[path, bytes]] : [];
        }),
      ),
    };
  } finally {
    unlessFailed(() => rmSync(out, { recursive: true, force: true }));
  }
}

/** Maven and Gradle write JUnit reports unasked. Those of earlier runs lie beside them. */
function reportsIn(folders: string[], programs: Program[], since: number): string[] {
  if (programs.length > 1) return [];
  return folders
    .flatMap((cwd) => globSync(['*-reports/TEST-*.xml', 'test-results/*/TEST-*.xml'], { cwd }).map((n) => join(cwd, n)))
    .filter((file) => (statOf(file)?.mtimeMs ?? 0) >= since);
}

/** The command chose what lies here, so a link is not followed: it could lead to what the sandbox hides. */
function bytesIn(file: string): Buffer | undefined {
  return unlessFailed(() => {
    const stats = realpathSync.native(file) === file ? statSync(file) : undefined;
    return stats?.isFile() && stats.size <= 4 * FILE_LIMIT ? readFileSync(file) : undefined;
  });
}

function batchesOf(paths: string[]): string[][] {
  const length = Math.max(1, Math.ceil(paths.length / FILES_PER_RUN));
  return Array.from({ length }, (_, index) => paths.slice(index * FILES_PER_RUN, (index + 1) * FILES_PER_RUN));
}
