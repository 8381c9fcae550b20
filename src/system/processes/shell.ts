/** One chat's commands: their sandbox, scratch folder and background jobs. It costs nothing until it is used. */
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxStatus } from '../../protocol/outside-servers.ts';
import { Problem } from '../../protocol/problem.ts';
import { type TemporaryFolder, temporaryFolder } from '../files.ts';
import { type Confined, type Confining, runConfined } from '../sandbox/confine.ts';
import { obtainSandbox } from '../sandbox/probe.ts';
import { type Jobs, openJobs, type Started } from './jobs.ts';
import { runProcess } from './run.ts';

export type ShellRun = Omit<Confining, 'onPort'> & {
  unsandboxed?: boolean;
  /** Sends errors down the output stream, which is the only way to keep the two in their true order. */
  merged?: boolean;
};
export type ShellRan = Confined & { sandboxed: boolean };

export type Shell = {
  sandbox(): Promise<SandboxStatus>;
  /** Whether a `discard` command can write to the project. Otherwise it finds the project read-only. */
  overlays(): Promise<boolean>;
  /** Where there is no sandbox, it throws unless `unsandboxed` is set. */
  run(command: string, options: ShellRun): Promise<ShellRan>;
  /** Leaves the command running. Starting the same command again replaces it. */
  startJob(command: string, options: Omit<ShellRun, 'seconds'>): Promise<Started<ShellRan>>;
  jobs: Omit<Jobs, 'start'>;
  /** Puts text in the scratch folder, where commands can read it, and gives the path. */
  keep(text: string): string;
  /** The real path of the folder that holds kept text and jobs' logs, once there is one. */
  scratch(): string | undefined;
  /** Ends all that runs and removes the scratch folder. The shell can be used again. */
  close(): Promise<void>;
};

type ShellOptions = { root: string; home: string; alsoReadable?: string[]; onJobs?(): void };

export function openShell({ root, home, alsoReadable = [], onJobs = () => {} }: ShellOptions): Shell {
  const jobs = openJobs(onJobs);
  const running = new Set<Promise<unknown>>();
  let closing = new AbortController();
  let obtained: ReturnType<typeof obtainSandbox> | undefined;
  let scratch: TemporaryFolder | undefined;

  const obtain = (): ReturnType<typeof obtainSandbox> => (obtained ??= obtainSandbox());
  function scratchFolder(): string {
    scratch ??= temporaryFolder('scratch');
    mkdirSync(scratch.path, { recursive: true, mode: 0o700 });
    return scratch.path;
  }

  async function execute(line: string, options: Confining & ShellRun): Promise<ShellRan> {
    const { unsandboxed, merged, hosts = [], onPort, ...rest } = options;
    const command = merged && process.platform !== 'win32' ? `exec 2>&1; ${line}` : line;
    if (!existsSync(root)) throw new Problem(`The folder ${root} no longer exists, so nothing can run in it.`);
    if (unsandboxed)
      return {
        ...(await runProcess({ ...rest, command, cwd: rest.cwd ?? root })),
        blocked: [],
        hindrances: [],
        sandboxed: false,
      };
    const sandbox = await obtain();
    if ('why' in sandbox) throw new Problem(`The command was not run. ${sandbox.why}`);
    mkdirSync(join(home, 'caches'), { recursive: true });
    const folders = {
      root: realpathSync.native(root),
      home: realpathSync.native(home),
      scratch: scratchFolder(),
      caches: realpathSync.native(join(home, 'caches')),
      alsoReadable: alsoReadable.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)),
    };
    const served = jobs.list().flatMap((job) => job.ports.map((port) => `localhost:${port}`));
    const ran = await runConfined(sandbox.runtime, folders, command, { ...rest, onPort, hosts: [...hosts, ...served] });
    return { ...ran, sandboxed: true };
  }

  function run(command: string, options: Confining & ShellRun): Promise<ShellRan> {
    const signal = AbortSignal.any([closing.signal, ...(options.signal ? [options.signal] : [])]);
    const result = execute(command, { ...options, signal }).finally(() => running.delete(result));
    running.add(result);
    return result;
  }

  return {
    async sandbox() {
      const sandbox = await obtain();
      return 'why' in sandbox ? { available: false, why: sandbox.why } : { available: true };
    },
    overlays: async () => false,
    run,
    startJob: (command, { signal, onOutput, ...rest }) =>
      jobs.start(command, (job) => run(command, { ...rest, ...job, seconds: Infinity }), {
        folder: scratchFolder(),
        signal,
        onOutput,
      }),
    jobs,
    scratch: () => scratch?.path,
    keep(text) {
      const path = join(scratchFolder(), `output-${hash('sha256', text).slice(0, 8)}.txt`);
      // Commands can write here, so whatever has this name now could be a link to anywhere.
      rmSync(path, { force: true, recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
      return path;
    },
    async close() {
      closing.abort(new Problem('The command was stopped, because its chat was closed.'));
      await Promise.allSettled([jobs.clear(), ...running]);
      const [sandbox, folder] = [obtained, scratch];
      [closing, obtained, scratch] = [new AbortController(), undefined, undefined];
      const held = await sandbox;
      if (held && 'runtime' in held) await held.runtime.release();
      await folder?.remove();
    },
  };
}
