import { readdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { Problem } from '../../protocol/problem.ts';
import type { Download } from '../../protocol/serving.ts';
import { sizeOf } from '../../protocol/sizes.ts';
import type { Launch } from '../backend.ts';
import { bytesHeld, downloadAll, type RemoteFile, totalBytes } from '../download.ts';
import { convertToGguf } from '../gguf/convert.ts';
import { readMetadata } from '../gguf/metadata.ts';
import { freeDisk } from '../hardware.ts';
import { ggufFiles, type Hub, listRepo, parseHubId, safetensorsFiles } from '../hub.ts';
import { folderOf, labelFolder, storedFile } from '../stored.ts';

/** `id` is a hub id or an absolute path. */
export type Wanted = { home: string; hub: Hub; id: string };

/** Q8_0 takes this much of the room of 16-bit weights. */
const convertedShare = 0.54;

/** The GGUF file, if it needs no download and no conversion. */
function readyFile({ home, id }: Wanted): string | undefined {
  if (!isAbsolute(id)) return storedFile(home, id);
  const found = statSync(id, { throwIfNoEntry: false });
  if (!found) throw new Problem(`${id} does not exist.`);
  if (!found.isDirectory()) return id;
  const models = readdirSync(id).filter((name) => /\.gguf$/i.test(name) && !/mmproj|-(?!00001)\d{5}-of-/i.test(name));
  if (models.length > 1) throw new Problem(`${id} holds several models. Give the path of one: ${models.join(', ')}.`);
  return models[0] ? join(id, models[0]) : storedFile(home, id);
}

/** The repository's GGUF files or, where it has none, its safetensors. */
async function remoteFiles(
  wanted: Wanted,
  signal?: AbortSignal,
): Promise<{ files: RemoteFile[]; convert: boolean; folder: string }> {
  const id = parseHubId(wanted.id);
  if (!id) throw new Problem(`“${wanted.id}” is not a catalogue name, a hub id such as owner/name, or a full path.`);
  const listed = await listRepo(wanted.hub, id.repo, signal);
  const folder = folderOf(wanted.home, wanted.id);
  const ready = ggufFiles(listed, id.quant);
  if (ready.length > 0) return { files: ready, convert: false, folder };
  const files = safetensorsFiles(listed);
  if (!files.some(isWeights)) throw new Problem(`${id.repo} holds neither GGUF nor safetensors weights.`);
  return { files, convert: true, folder: join(folder, 'source') };
}

function isWeights(file: RemoteFile): boolean {
  return file.name.endsWith('.safetensors');
}

function bytesLeft(files: RemoteFile[], folder: string): number {
  return files.reduce((sum, file) => sum + Math.max(0, file.bytes - bytesHeld(join(folder, file.name))), 0);
}

export async function weightDownloads(wanted: Wanted): Promise<Download[]> {
  if (readyFile(wanted) || isAbsolute(wanted.id)) return [];
  const { files, folder } = await remoteFiles(wanted);
  return [{ what: wanted.id, from: new URL(wanted.hub.endpoint).host, bytes: bytesLeft(files, folder) }];
}

/** Downloads and converts as far as needed, and gives the GGUF file's path. */
export async function obtainWeights(wanted: Wanted, launch: Launch): Promise<string> {
  const ready = readyFile(wanted);
  if (ready) return ready;
  const { home, id } = wanted;
  if (isAbsolute(id)) return convertFolder(wanted, id, launch);

  const { files, convert, folder } = await remoteFiles(wanted, launch.signal);
  const total = totalBytes(files);
  const needed = bytesLeft(files, folder) + (convert ? total * convertedShare : 0);
  const free = await freeDisk(home);
  if (needed > free) throw new Problem(`${id} needs ${sizeOf(needed)} of disk, and ${home} has ${sizeOf(free)} free.`);
  labelFolder(home, { id });
  const fetchFiles = (some: RemoteFile[]): Promise<void> =>
    downloadAll(some, folder, {
      signal: launch.signal,
      onBytes: (done) =>
        launch.onProgress({ phase: 'weights', label: 'Downloading the weights', bytes: { done, total } }),
    });
  if (convert) {
    // A model that cannot be converted is refused before its gigabytes are fetched.
    await fetchFiles(files.filter((file) => !isWeights(file)));
    readMetadata(folder);
  }
  await fetchFiles(files);
  if (!convert) return finish(wanted, files[0]?.name ?? '');
  const file = await convertFolder(wanted, folder, launch);
  await rm(folder, { recursive: true });
  return file;
}

async function convertFolder(wanted: Wanted, source: string, { signal, onProgress }: Launch): Promise<string> {
  const name = 'model-Q8_0.gguf';
  await convertToGguf(source, join(folderOf(wanted.home, wanted.id), name), {
    signal,
    onBytes: (done, total) =>
      onProgress({ phase: 'converting', label: 'Converting the weights', bytes: { done, total } }),
  });
  return finish(wanted, name);
}

function finish({ home, id }: Wanted, file: string): string {
  labelFolder(home, { id, file });
  return join(folderOf(home, id), file);
}
