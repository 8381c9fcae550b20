/** One chat's commands: their sandbox, scratch folder and background jobs. It costs nothing until it is used. */
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxStatus } from '../../protocol/outside-servers.ts';
import { Problem } from '../../protocol/problem.ts';
import { lineageOf, mountPointOf } from '../copies.ts';
import { realPathsOf, type TemporaryFolder, temporaryFolder } from '../files.ts';
import { type Confined, type Confining, runConfined } from '../sandbox/confine.ts';
import type { HostRules } from '../sandbox/hosts.ts';
import { canOverlay } from '../sandbox/overlays.ts';
import { environmentAt, type Site } from '../sandbox/plan.ts';
import { obtainSandbox } from '../sandbox/probe.ts';
import { type PrivateTemp, SANDBOX_FOLDER } from '../sandbox/sockets.ts';
import { type Jobs, openJobs, type Started } from './jobs.ts';
import { exportedVariables } from './login-path.ts';
import { quote } from './program.ts';
import { runProcess, UNATTENDED } from './run.ts';
import { type Witnessing, witnessed } from './witness.ts';

export type ShellRun = Omit<Confining, 'onPort' | 'witness' | 'witnessLog' | 'hostRules'> & {
  unsandboxed?: boolean;
  /** Sends errors down the output stream, which is the only way to keep the two in their true order. */
  merged?: boolean;
};
export type ShellRan = Confined & { sandboxed: boolean };

export type Shell = {
  sandbox(): Promise<SandboxStatus>;
  /** Whether a `discard` command can write to the project. Otherwise it finds the project read-only. */
  overlays(): Promise<boolean>;
  /** The root's path for a sandboxed command. */
  seenAt(): string;
  /** Where there is no sandbox, it throws unless `unsandboxed` is set. */
  run(command: string, options: ShellRun): Promise<ShellRan>;
  /** Leaves the command running. Starting the same command again replaces it. */
  startJob(command: string, options: Omit<ShellRun, 'seconds'>): Promise<Started<ShellRan>>;
  jobs: Omit<Jobs, 'start'>;
  /** The commands that start from now on log what they write. */
  witness(terms: Witnessing): void;
  /** Whether anything that can change the folder is running, such as a job. */
  isWriting(): boolean;
  /** Shell code that each later sandboxed command starts with, such as a hook's exports. */
  setPrelude(code: string): void;
  /** Puts text in the scratch folder, where commands can read it, and gives the path. */
  keep(text: string): string;
  /** The real path of the folder that holds kept text and jobs' logs, once there is one. */
  scratch(): string | undefined;
  /** Ends all that runs and removes the scratch folder. The shell can be used again. */
  close(): Promise<void>;
};

type ShellOptions = {
  root: string;
  home: string;
  /** The folders that the root is a copy of, nearest first. */
  origins?: string[];
  alsoReadable?: string[];
  hostRules?: HostRules;
  onJobs?(): void;
};

const LINUX = process.platform === 'linux';

export function openShell({
  root,
  home,
  origins = [],
  alsoReadable = [],
  hostRules,
  onJobs = () => {},
}: ShellOptions): Shell {
  const jobs = openJobs(onJobs);
  /** Each with whether it can change the folder. */
  const running = new Map<Promise<unknown>, boolean>();
  let closing = new AbortController();
  let obtained: ReturnType<typeof obtainSandbox> | undefined;
  let folders = new Map<string, TemporaryFolder>();
  let site: Site | undefined;
  let witnessing: Witnessing | undefined;
  let prelude = '';

  const obtain = (): ReturnType<typeof obtainSandbox> => (obtained ??= obtainSandbox());
  function temporary(purpose: string, parent?: string): string {
    const folder = folders.get(purpose) ?? temporaryFolder(purpose, parent);
    folders.set(purpose, folder);
    mkdirSync(folder.path, { recursive: true, mode: 0o700 });
    return folder.path;
  }
  const scratchFolder = (): string => temporary('scratch');

  function siteNow(): Site {
    mkdirSync(home, { recursive: true });
    // On Linux, commands see nothing of the machine's /tmp that they do not name, and never this.
    const sealed = temporary(SANDBOX_FOLDER, LINUX ? '/tmp' : undefined);
    const shown = ['tmp', 'throw-away'].map((name) => ({ folder: join(sealed, name), shown: new Set<string>() }));
    for (const { folder } of shown) mkdirSync(folder, { recursive: true });
    const real = realpathSync.native(root);
    site ??= {
      root: real,
      origin: origins.at(-1) ?? real,
      copies: LINUX ? lineageOf(real, origins.length) : [],
      home: realpathSync.native(home),
      readable: [],
      sealed,
      borrowed: new Map(),
      temporary: (throwAway) => ({
        scratch: throwAway ? temporary('throw-away') : scratchFolder(),
        temp: shown[Number(throwAway)] as PrivateTemp,
      }),
    };
    return { ...site, readable: realPathsOf([...alsoReadable, ...origins, scratchFolder()]) };
  }

  async function execute(line: string, options: Confining & ShellRun): Promise<ShellRan> {
    const { unsandboxed, merged, hosts = [], onPort, ...rest } = options;
    const command = merged && process.platform !== 'win32' ? `exec 2>&1; ${line}` : line;
    if (!existsSync(root)) throw new Problem(`The folder ${root} no longer exists, so nothing can run in it.`);
    if (unsandboxed) {
      const { cwd = root, seconds, signal, onOutput } = rest;
      const env = {
        ...exportedVariables(),
        ...UNATTENDED,
        ...environmentAt({ root, origin: origins.at(-1) ?? root }, cwd, root),
        ...rest.env,
      };
      const ran = await runProcess({ command, cwd, env, seconds, signal, onOutput });
      return { ...ran, blocked: [], hindrances: [], sandboxed: false };
    }
    const sandbox = await obtain();
    if ('why' in sandbox) throw new Problem(`The command was not run. ${sandbox.why}`);
    const cwd = rest.cwd && realPathsOf([rest.cwd])[0];
    if (rest.cwd && !cwd) throw new Problem(`The folder ${rest.cwd} does not exist, so nothing can run in it.`);
    const served = jobs.list().flatMap((job) => job.ports.map((port) => `localhost:${port}`));
    const ran = await runConfined(sandbox.runtime, siteNow(), prelude + command, {
      ...rest,
      cwd,
      onPort,
      hosts: [...hosts, ...served],
    });
    return { ...ran, sandboxed: true };
  }

  function run(command: string, options: Confining & ShellRun): Promise<ShellRan> {
    const signal = AbortSignal.any([closing.signal, ...(options.signal ? [options.signal] : [])]);
    const start = (witness?: Confining['witness']): Promise<ShellRan> =>
      execute(command, { ...options, signal, witness, witnessLog: witnessing?.log, hostRules });
    const sandboxed = !options.unsandboxed;
    const writes = !(options.discard && sandboxed);
    const started = witnessing && writes ? witnessed(witnessing, sandboxed, start) : start();
    const result = started.finally(() => running.delete(result));
    running.set(result, writes);
    return result;
  }

  return {
    async sandbox() {
      const sandbox = await obtain();
      return 'why' in sandbox ? { available: false, why: sandbox.why } : { available: true };
    },
    overlays: async () => 'runtime' in (await obtain()) && canOverlay(realpathSync.native(root)),
    seenAt: () => mountPointOf(root, LINUX ? lineageOf(root, origins.length) : []),
    run,
    startJob: (command, { signal, onOutput, ...rest }) =>
      jobs.start(command, (job) => run(command, { ...rest, ...job, seconds: Infinity }), {
        folder: scratchFolder(),
        cwd: rest.cwd,
        discard: rest.discard,
        signal,
        onOutput,
      }),
    jobs,
    setPrelude(code) {
      prelude = code && `eval ${quote(code)}; `;
    },
    isWriting: () => [...running.values()].includes(true),
    witness(terms) {
      witnessing = terms;
    },
    scratch: () => folders.get('scratch')?.path,
    keep(text) {
      const path = join(scratchFolder(), `output-${hash('sha256', text).slice(0, 8)}.txt`);
      // Commands can write here, so whatever has this name now could be a link to anywhere.
      rmSync(path, { force: true, recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
      return path;
    },
    async close() {
      closing.abort(new Problem('The command was stopped, because its chat was closed.'));
      await Promise.allSettled([jobs.clear(), ...running.keys()]);
      const [sandbox, made] = [obtained, folders];
      [closing, obtained, folders, site] = [new AbortController(), undefined, new Map(), undefined];
      const held = await sandbox;
      if (held && 'runtime' in held) await held.runtime.release();
      await Promise.all([...made.values()].map((folder) => folder.remove()));
    },
  };
}
