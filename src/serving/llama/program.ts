/** Finds llama-server, or installs it. */
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { messageOf, Problem } from '../../protocol/problem.ts';
import type { Download, Fix, Hardware } from '../../protocol/serving.ts';
import { findProgram, outputOf } from '../../system/processes/program.ts';
import { type Launch, StartFailure } from '../backend.ts';
import { downloadAll, type RemoteFile, type Transfer, totalBytes } from '../download.ts';
import { getText } from '../internet.ts';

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

const makersReleases = 'https://api.github.com/repos/ggml-org/llama.cpp/releases';

const Release = z.object({
  assets: z.array(
    z.object({ name: z.string(), size: z.number(), digest: z.string().nullish(), browser_download_url: z.string() }),
  ),
});
type Asset = z.infer<typeof Release>['assets'][number];

/** The builds that suit a machine, fastest first, as patterns of the end of an archive's name. */
export function targetsFor(platform: NodeJS.Platform, arch: string, nvidia: boolean): string[] {
  if (platform === 'darwin') return [`macos-${arch}`];
  const system = platform === 'win32' ? 'win' : 'ubuntu';
  const accelerated = nvidia ? [`${system}-cuda-12[\\d.]*-${arch}`, `${system}-vulkan-${arch}`] : [];
  return [...accelerated, platform === 'win32' ? `win-cpu-${arch}` : `ubuntu-${arch}`];
}

/** The newest archive for the first target that has one, with its CUDA runtime if it needs that. */
export async function findArchives(releases: string, targets: string[], signal?: AbortSignal): Promise<RemoteFile[]> {
  const assetsOf = async (path: string): Promise<Asset[]> =>
    Release.parse(JSON.parse(await getText(`${releases}/${path}`, { signal }))).assets;

  let assets = await assetsOf('latest');
  // Since 1.0 a release holds no programs, and names the pre-release that does.
  const pointer = assets.find((asset) => asset.name === 'nightly-tag.txt');
  if (pointer) {
    const tag = (await getText(pointer.browser_download_url, { signal })).trim();
    assets = await assetsOf(`tags/${encodeURIComponent(tag)}`);
  }
  for (const target of targets) {
    const suited = assets.filter((asset) => new RegExp(`-bin-${target}\\.(zip|tar\\.gz)$`).test(asset.name));
    const program = suited.find((asset) => asset.name.startsWith('llama-'));
    if (!program) continue;
    const ending = program.name.slice(program.name.indexOf('-bin-'));
    return [program, ...suited.filter(({ name }) => name.startsWith('cudart-') && name.endsWith(ending))].map(fileOf);
  }
  throw new Problem('The newest llama.cpp release has no build for this machine.');
}

function fileOf({ name, size, digest, browser_download_url }: Asset): RemoteFile {
  if (!digest?.startsWith('sha256:')) throw new Problem(`${name} is published without a hash, so it is not installed.`);
  return {
    url: browser_download_url,
    name: basename(name),
    bytes: size,
    hash: { kind: 'sha256', hex: digest.slice(7) },
  };
}

/** Lays the archives' files side by side in `folder`, where the program looks for its libraries. */
export async function installArchives(archives: RemoteFile[], folder: string, transfer: Transfer): Promise<void> {
  const staging = `${folder}.part`;
  const [tree, flat] = [join(staging, 'tree'), join(staging, 'flat')];
  await downloadAll(archives, staging, transfer);
  for (const each of [tree, flat]) {
    await rm(each, { recursive: true, force: true });
    await mkdir(each);
  }
  for (const { name } of archives) await (name.endsWith('.zip') ? unzip : untar)(join(staging, name), tree);
  for (const entry of await readdir(tree, { recursive: true, withFileTypes: true })) {
    if (!entry.isDirectory()) await rename(join(entry.parentPath, entry.name), join(flat, entry.name));
  }
  // On Windows a virus scanner holds new programs open for a while.
  await rm(folder, { recursive: true, force: true, maxRetries: 10 });
  await rename(flat, folder);
  await rm(staging, { recursive: true, maxRetries: 10 });
}

async function untar(file: string, cwd: string): Promise<void> {
  const { extract } = await import('tar');
  await extract({ file, cwd, preserveOwner: false });
}

async function unzip(file: string, folder: string): Promise<void> {
  const { unzipSync } = await import('fflate');
  for (const [path, bytes] of Object.entries(unzipSync(await readFile(file)))) {
    if (!path.endsWith('/')) await writeFile(join(folder, basename(path)), bytes, { mode: 0o755 });
  }
}
