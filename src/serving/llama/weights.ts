/** Gets a model's GGUF file, and reads its sizes from it. */
import { readdirSync, statSync } from 'node:fs';
import { open, rm, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import { messageOf, Problem } from '../../protocol/problem.ts';
import type { Download } from '../../protocol/serving.ts';
import { sizeOf } from '../../protocol/sizes.ts';
import type { Launch } from '../backend.ts';
import { bytesHeld, downloadAll, type RemoteFile, totalBytes } from '../download.ts';
import type { Demand } from '../fit.ts';
import { convertToGguf } from '../gguf/convert.ts';
import { readMetadata } from '../gguf/metadata.ts';
import type { Quantisation } from '../gguf/numbers.ts';
import { lengthOf } from '../gguf/safetensors.ts';
import { freeDisk } from '../hardware.ts';
import { ggufFiles, type Hub, type HubFile, listRepo, parseHubId, projectorFiles, safetensorsFiles } from '../hub.ts';
import { isDenial } from '../internet.ts';
import { folderOf, labelFolder, storedFile } from '../stored.ts';
import type { Model } from './speed.ts';

/** `id` is a hub id or an absolute path. Where the hub refuses it, the weights come from `fallback`. */
export type Wanted = { home: string; hub: Hub; id: string; fallback?: string };

/** How much of the room of 16-bit weights each takes. */
const convertedShare: Record<Quantisation, number> = { Q8_0: 0.54, Q4_0: 0.32 };

/** The GGUF file, if it needs no download and no conversion. */
function readyFile({ home, id }: Wanted): string | undefined {
  if (!isAbsolute(id)) return storedFile(home, id);
  const found = statSync(id, { throwIfNoEntry: false });
  if (!found) throw new Problem(`${id} does not exist.`);
  if (!found.isDirectory()) return id;
  const models = modelsIn(id);
  if (models.length > 1) throw new Problem(`${id} holds several models. Give the path of one: ${models.join(', ')}.`);
  return models[0] ? join(id, models[0]) : storedFile(home, id);
}

function modelsIn(folder: string): string[] {
  return readdirSync(folder).filter((name) => /\.gguf$/i.test(name) && !/mmproj|-(?!00001)\d{5}-of-/i.test(name));
}

/** The part that lets the model see. Among several models, nothing says whose it is. */
export function projectorOf(model: string): { file: string; gb: number } | undefined {
  const folder = dirname(model);
  const [found] = modelsIn(folder).length === 1 ? projectorFiles(readdirSync(folder).map((name) => ({ name }))) : [];
  return found && { file: join(folder, found.name), gb: statSync(join(folder, found.name)).size / 1e9 };
}

type Remote = { from: string; files: RemoteFile[]; convertTo?: Quantisation; folder: string };

/** The repository's GGUF files or, where it has none, its safetensors. */
async function remoteFiles(wanted: Wanted, signal?: AbortSignal, from = wanted.id): Promise<Remote> {
  const id = parseHubId(from);
  if (!id) throw new Problem(`“${from}” is not a catalogue name, a hub id such as owner/name, or a full path.`);
  let listed: HubFile[];
  try {
    listed = await listRepo(wanted.hub, id.repo, signal);
  } catch (error) {
    if (!isDenial(error) || !wanted.fallback) throw error;
    return remoteFiles({ ...wanted, fallback: undefined }, signal, wanted.fallback);
  }
  const folder = folderOf(wanted.home, wanted.id);
  const ready = ggufFiles(listed, id.quant);
  if (ready.length > 0) return { from, files: [...ready, ...projectorFiles(listed)], folder };
  const files = safetensorsFiles(listed);
  if (!files.some(isWeights)) throw new Problem(`${id.repo} holds neither GGUF nor safetensors weights.`);
  const convertTo = id.quant?.toUpperCase() === 'Q4_0' ? 'Q4_0' : 'Q8_0';
  return { from: id.repo, files, convertTo, folder: join(folder, 'source') };
}

function isWeights(file: RemoteFile): boolean {
  return file.name.endsWith('.safetensors');
}

function bytesLeft(files: RemoteFile[], folder: string): number {
  return files.reduce((sum, file) => sum + Math.max(0, file.bytes - bytesHeld(join(folder, file.name))), 0);
}

export async function weightDownloads(wanted: Wanted, signal: AbortSignal): Promise<Download[]> {
  if (readyFile(wanted) || isAbsolute(wanted.id)) return [];
  const { from: what, files, folder } = await remoteFiles(wanted, signal);
  return [{ what, from: new URL(wanted.hub.endpoint).host, bytes: bytesLeft(files, folder) }];
}

/** Downloads and converts as far as needed, and gives the GGUF file's path. */
export async function obtainWeights(wanted: Wanted, launch: Launch): Promise<string> {
  const ready = readyFile(wanted);
  if (ready) return ready;
  const { home, id } = wanted;
  if (isAbsolute(id)) return convertFolder(wanted, id, 'Q8_0', launch);

  const { files, convertTo, folder } = await remoteFiles(wanted, launch.signal);
  const total = totalBytes(files);
  const needed = bytesLeft(files, folder) + (convertTo ? total * convertedShare[convertTo] : 0);
  const free = await freeDisk(home);
  if (needed > free) throw new Problem(`${id} needs ${sizeOf(needed)} of disk, and ${home} has ${sizeOf(free)} free.`);
  labelFolder(home, { id });
  const fetchFiles = (some: RemoteFile[]): Promise<void> =>
    downloadAll(some, folder, {
      signal: launch.signal,
      onBytes: (done) =>
        launch.onProgress({ phase: 'weights', label: 'Downloading the weights', bytes: { done, total } }),
    });
  if (convertTo) {
    // A model that cannot be converted is refused before its gigabytes are fetched.
    await fetchFiles(files.filter((file) => !isWeights(file)));
    readMetadata(folder);
  }
  await fetchFiles(files);
  if (!convertTo) return finish(wanted, files[0]?.name ?? '');
  const file = await convertFolder(wanted, folder, convertTo, launch);
  await rm(folder, { recursive: true });
  return file;
}

async function convertFolder(
  wanted: Wanted,
  source: string,
  quantisation: Quantisation,
  { signal, onProgress }: Launch,
): Promise<string> {
  const name = `model-${quantisation}.gguf`;
  await convertToGguf(source, join(folderOf(wanted.home, wanted.id), name), {
    quantisation,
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

const usualContext = 8_192;

/** A model's sizes and parts, from its own header. */
export async function modelIn(file: string): Promise<Model> {
  const { metadata, tensors } = await readHeader(file);
  const number = (key: string): number | undefined => {
    const values = [metadata[`${metadata['general.architecture']}.${key}`] ?? []].flat().map(Number);
    return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : undefined;
  };
  const heads = number('attention.head_count') || 1;
  const headLength = number('attention.key_length') ?? (number('embedding_length') ?? 0) / heads;
  const layers = (number('block_count') ?? 0) / (number('full_attention_interval') || 1);
  const parts = Number(metadata['split.count']) || 1;
  const weightsGb = ((await stat(file)).size * parts) / 1e9;
  const countIn = (name: RegExp): number =>
    tensors.reduce((sum, each) => sum + (name.test(each.name) ? lengthOf(each.shape.map(Number)) : 0), 0);
  const demand: Demand = {
    runner: 'llama.cpp',
    weightsGb,
    expertsGb: (weightsGb * countIn(/_exps\./)) / (countIn(/./) || 1),
    // A key and a value, of two bytes a number.
    cacheBytesPerToken: layers * (number('attention.head_count_kv') ?? heads) * headLength * 4,
    maxContext: number('context_length') || usualContext,
  };
  // The first part of a split model does not list the last layers.
  return { demand, hasHead: parts > 1 ? Boolean(number('nextn_predict_layers')) : countIn(/\.nextn\./) > 0 };
}

type Header = { metadata: Record<string, unknown>; tensors: { name: string; shape: bigint[] }[] };

async function readHeader(file: string): Promise<Header> {
  const { gguf } = await import('@huggingface/gguf');
  const input = await open(file);
  // The library reads by HTTP ranges. Its own reader of local files is lost in a bundle.
  const readRange: typeof fetch = async (_, request) => {
    const [start = 0, end = 0] = (new Headers(request?.headers).get('range')?.match(/\d+/g) ?? []).map(Number);
    const { buffer, bytesRead } = await input.read(Buffer.alloc(end - start + 1), { position: start });
    return new Response(buffer.subarray(0, bytesRead));
  };
  try {
    const { metadata, tensorInfos } = await gguf('http://file', { fetch: readRange });
    return { metadata: metadata as Header['metadata'], tensors: tensorInfos };
  } catch (error) {
    throw new Problem(`${file} is not a GGUF model, or it is damaged.`, messageOf(error));
  } finally {
    await input.close();
  }
}
