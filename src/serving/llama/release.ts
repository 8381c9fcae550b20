import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import { downloadAll, type RemoteFile, type Transfer } from '../download.ts';
import { getText } from '../internet.ts';

export const makersReleases = 'https://api.github.com/repos/ggml-org/llama.cpp/releases';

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
