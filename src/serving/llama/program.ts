/** Finds llama-server, or installs it. */
import { existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../protocol/problem.ts';
import type { Download, Fix } from '../../protocol/serving.ts';
import { findProgram, outputOf } from '../../system/processes/program.ts';
import { type Launch, StartFailure } from '../backend.ts';
import { downloadAll, totalBytes } from '../download.ts';
import { listDevices } from './devices.ts';
import { type Build, findBuilds, MAKERS_RELEASES, targetsFor, unpack } from './release.ts';

/** `setting` is the path that the user gave, or empty. */
export type ProgramSearch = { folder: string; env: NodeJS.ProcessEnv; setting: string };

/** `install` gives the folder that the program is in. */
type Source = { download: Download; install(launch: Launch): Promise<string> };

export const programFixes: Fix[] = [
  { label: 'Set the path of llama-server', action: 'program' },
  {
    label: 'How to install llama.cpp',
    action: 'link',
    url: 'https://github.com/ggml-org/llama.cpp/blob/master/docs/install.md',
  },
];

/** The makers' Windows builds end without a word where this is missing or old. */
export const VISUAL_CPP: Fix = {
  label: 'Install the latest Visual C++ runtime',
  action: 'link',
  url: 'https://learn.microsoft.com/cpp/windows/latest-supported-vc-redist',
};

const label = 'Installing llama-server';
/** Written once the installed program has run, so that a broken-off install is not taken for one. */
const mark = 'installed';

function releaseBin(folder: string): string {
  return join(folder, 'release');
}

function condaBin(folder: string): string {
  return join(folder, 'conda', ...(process.platform === 'win32' ? ['Library', 'bin'] : ['bin']));
}

/** The path in the settings; else the PATH; else what Junior installed. */
export function findLlamaServer({ folder, env, setting }: ProgramSearch): string | undefined {
  if (setting) {
    const program = findProgram('llama-server', setting) ?? findProgram(setting, env.PATH);
    if (program) return program;
    throw new StartFailure(
      `There is no program at ${setting}. Correct the path of llama-server, or clear it.`,
      programFixes,
    );
  }
  const installed = [releaseBin(folder), condaBin(folder)].find((bin) => existsSync(join(bin, mark)));
  return findProgram('llama-server', env.PATH) ?? findProgram('llama-server', installed);
}

/** Only what Junior installed is Junior's to replace. */
export function isOwnProgram({ folder }: ProgramSearch, program: string): boolean {
  return [releaseBin(folder), condaBin(folder)].includes(dirname(program));
}

/** conda-forge builds for the oldest x86-64 processors, so with no AVX2. */
export function slownessOf({ folder }: ProgramSearch, program: string): string | undefined {
  if (dirname(program) !== condaBin(folder) || process.arch !== 'x64') return undefined;
  return 'This llama-server is conda-forge’s, which is several times slower than its makers’ build. Update llama-server once their releases can be reached, or give Junior the path of your own.';
}

/**
 * The ways to install the program, best first: the makers' archives, then conda-forge. There is at least one. An update
 * of the makers' build never falls back on conda-forge's, which uses no GPU.
 */
export async function programSources(
  search: ProgramSearch,
  { hardware, signal }: Pick<Launch, 'hardware' | 'signal'>,
): Promise<Source[]> {
  const { folder, env } = search;
  const present = findLlamaServer(search);
  if (present && !isOwnProgram(search, present))
    throw new StartFailure(`Junior did not install ${present}. Update it the way that it was installed.`, programFixes);
  const sources: Source[] = [];
  const releases = env.JUNIOR_LLAMA_RELEASES || MAKERS_RELEASES;
  let why: string | undefined;
  try {
    const targets = targetsFor(process.platform, process.arch, hardware);
    if (releases !== 'off') sources.push(fromRelease(search, await findBuilds(releases, targets, signal)));
  } catch (error) {
    signal.throwIfAborted();
    why = messageOf(error);
  }
  const micromamba = !existsSync(join(releaseBin(folder), mark)) && findProgram('micromamba', env.PATH);
  if (micromamba) sources.push(fromConda(search, micromamba));
  if (sources.length > 0) return sources;
  const cause = `llama-server ${present ? 'was not updated' : 'is not installed'}: its release could not be reached.`;
  throw new StartFailure(cause, programFixes, why);
}

/** Runs the program in `bin`, and marks it as installed if that works. */
async function approve(bin: string, env: NodeJS.ProcessEnv, signal: AbortSignal, cuda = false): Promise<void> {
  const program = findProgram('llama-server', bin);
  if (!program) throw new Error('It holds no llama-server.');
  await outputOf(program, ['--version'], { env, signal });
  // Where its CUDA library does not load, the program runs on the processor without a word.
  if (cuda && (await listDevices(program, env, signal)).length === 0) throw new Error('It finds no GPU.');
  await writeFile(join(bin, mark), '');
}

/** A build that does not run here gives way to the next. The installed one stays until another has run. */
function fromRelease({ folder, env }: ProgramSearch, builds: Build[]): Source {
  const [bin, staging] = [releaseBin(folder), `${releaseBin(folder)}.part`];
  return {
    download: { what: 'llama-server', from: 'llama.cpp’s releases', bytes: totalBytes(builds[0]?.archives ?? []) },
    async install({ signal, onProgress }) {
      const reasons: string[] = [];
      for (const { archives, cuda } of builds) {
        const total = totalBytes(archives);
        const onBytes = (done: number): void => onProgress({ phase: 'program', label, bytes: { done, total } });
        await downloadAll(archives, staging, { signal, onBytes });
        const unpacked = await unpack(archives, staging);
        try {
          await approve(unpacked, env, signal, cuda);
        } catch (error) {
          signal.throwIfAborted();
          reasons.push(`${archives[0]?.name}: ${messageOf(error)}`);
          continue;
        }
        // On Windows a virus scanner holds new programs open for a while.
        await rm(bin, { recursive: true, force: true, maxRetries: 10 });
        await rename(unpacked, bin);
        await rm(staging, { recursive: true, maxRetries: 10 });
        return bin;
      }
      await rm(staging, { recursive: true, maxRetries: 10 });
      throw new Error(reasons.join('\n'));
    },
  };
}

function fromConda({ folder, env }: ProgramSearch, micromamba: string): Source {
  const [prefix, bin] = [join(folder, 'conda'), condaBin(folder)];
  const build = process.platform === 'darwin' ? 'llama.cpp' : 'llama.cpp=*=cpu*';
  return {
    download: { what: 'llama-server', from: 'conda-forge' },
    async install({ signal }) {
      const verb = existsSync(join(bin, mark)) ? 'update' : 'create';
      if (verb === 'create') await rm(prefix, { recursive: true, force: true });
      await outputOf(micromamba, [verb, '-y', '-p', prefix, '-c', 'conda-forge', build], { env, signal, timeout: 0 });
      await approve(bin, env, signal);
      return bin;
    },
  };
}

/** Installs the newest build that runs here, in place of any that Junior installed before. */
export async function installProgram(search: ProgramSearch, launch: Launch): Promise<string> {
  const reasons: string[] = [];
  for (const { download, install } of await programSources(search, launch)) {
    try {
      launch.onProgress({ phase: 'program', label: `${label} from ${download.from}` });
      return findProgram('llama-server', await install(launch)) as string;
    } catch (error) {
      launch.signal.throwIfAborted();
      reasons.push(`From ${download.from}: ${messageOf(error)}`);
    }
  }
  const fixes = process.platform === 'win32' ? [VISUAL_CPP, ...programFixes] : programFixes;
  throw new StartFailure('llama-server could not be installed on this machine.', fixes, reasons.join('\n'));
}
