import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../protocol/problem.ts';
import type { Download, Fix, Hardware } from '../../protocol/serving.ts';
import { findProgram, outputOf } from '../../system/processes/program.ts';
import { type Launch, StartFailure } from '../backend.ts';
import { type RemoteFile, totalBytes } from '../download.ts';
import { findArchives, installArchives, makersReleases, targetsFor } from './release.ts';

/** `setting` is the path that the user gave, or empty. */
export type ProgramSearch = { folder: string; env: NodeJS.ProcessEnv; setting: string };

type Source = {
  download: Download;
  /** Where the program lies once it is installed. */
  bin: string;
  install(launch: Launch): Promise<unknown>;
};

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

/** The ways to install the program, best first: the makers' archive, then conda-forge. There is at least one. */
export async function programSources(
  { folder, env }: ProgramSearch,
  hardware: Hardware,
  signal?: AbortSignal,
): Promise<Source[]> {
  const sources: Source[] = [];
  const releases = env.JUNIOR_LLAMA_RELEASES || makersReleases;
  let why: string | undefined;
  try {
    const targets = targetsFor(process.platform, process.arch, hardware.gpus.length > 0);
    if (releases !== 'off') sources.push(fromRelease(folder, await findArchives(releases, targets, signal)));
  } catch (error) {
    signal?.throwIfAborted();
    why = messageOf(error);
  }
  const micromamba = findProgram('micromamba', env.PATH);
  if (micromamba) sources.push(fromConda(folder, micromamba, env));
  if (sources.length > 0) return sources;
  throw new StartFailure('llama-server is not installed, and its release could not be reached.', programFixes, why);
}

function fromRelease(folder: string, archives: RemoteFile[]): Source {
  const total = totalBytes(archives);
  return {
    download: { what: 'llama-server', from: 'llama.cpp’s releases', bytes: total },
    bin: releaseBin(folder),
    install: ({ signal, onProgress }) =>
      installArchives(archives, releaseBin(folder), {
        signal,
        onBytes: (done) => onProgress({ phase: 'program', label, bytes: { done, total } }),
      }),
  };
}

function fromConda(folder: string, micromamba: string, env: NodeJS.ProcessEnv): Source {
  const prefix = join(folder, 'conda');
  const build = process.platform === 'darwin' ? 'llama.cpp' : 'llama.cpp=*=cpu*';
  return {
    download: { what: 'llama-server', from: 'conda-forge' },
    bin: condaBin(folder),
    async install({ signal }) {
      await rm(prefix, { recursive: true, force: true });
      await outputOf(micromamba, ['create', '-y', '-p', prefix, '-c', 'conda-forge', build], {
        env,
        signal,
        timeout: 0,
      });
    },
  };
}

export async function installProgram(search: ProgramSearch, launch: Launch): Promise<string> {
  const reasons: string[] = [];
  for (const { download, bin, install } of await programSources(search, launch.hardware, launch.signal)) {
    try {
      launch.onProgress({ phase: 'program', label: `${label} from ${download.from}` });
      await install(launch);
      const program = findProgram('llama-server', bin);
      if (!program) throw new Error('It holds no llama-server.');
      await outputOf(program, ['--version'], { env: search.env, signal: launch.signal });
      await writeFile(join(bin, mark), '');
      return program;
    } catch (error) {
      launch.signal.throwIfAborted();
      reasons.push(`From ${download.from}: ${messageOf(error)}`);
    }
  }
  const fixes = process.platform === 'win32' ? [VISUAL_CPP, ...programFixes] : programFixes;
  throw new StartFailure('llama-server could not be installed on this machine.', fixes, reasons.join('\n'));
}
