import { z } from 'zod';
import { messageOf, Problem } from '../protocol/problem.ts';
import type { RemoteFile } from './download.ts';
import { getPage, Refusal } from './internet.ts';

/** Hugging Face, or a mirror of it. */
export type Hub = { endpoint: string; token: string | undefined };

export const USUAL_HUB = 'https://huggingface.co';

export function hubOf(env: NodeJS.ProcessEnv, token: string | undefined): Hub {
  return { endpoint: (env.HF_ENDPOINT || USUAL_HUB).replace(/\/+$/, ''), token };
}

/** Splits `owner/name:QUANT`. */
export function parseHubId(id: string): { repo: string; quant: string | undefined } | undefined {
  const [, repo, quant] = /^(\w[\w.-]*\/\w[\w.-]*)(?::([\w.-]+))?$/.exec(id) ?? [];
  return repo ? { repo, quant } : undefined;
}

const Listing = z.array(
  z.object({
    type: z.string(),
    path: z.string(),
    oid: z.string(),
    size: z.number().default(0),
    lfs: z.object({ oid: z.string() }).nullish(),
  }),
);

export type HubFile = RemoteFile & { path: string };

const MOST_PAGES = 100;

/** A mirror may pass on the hub's own link to the next page. Only its query is taken, so the token goes nowhere else. */
async function listFrom(url: string, asking: Parameters<typeof getPage>[1]): Promise<z.infer<typeof Listing>> {
  const entries = [];
  for (let pages = 0, address = new URL(url); pages < MOST_PAGES; pages++) {
    const { text, next } = await getPage(address.href, asking);
    entries.push(...Listing.parse(JSON.parse(text)));
    if (!next) return entries;
    address.search = new URL(next, url).search;
  }
  throw new Error(`The list has over ${MOST_PAGES} pages.`);
}

export async function listRepo(hub: Hub, repo: string, signal?: AbortSignal): Promise<HubFile[]> {
  const headers: Record<string, string> = hub.token ? { authorization: `Bearer ${hub.token}` } : {};
  const url = `${hub.endpoint}/api/models/${repo}/tree/main?recursive=true`;
  const entries = await listFrom(url, { headers, signal }).catch((error: unknown) => {
    signal?.throwIfAborted();
    if (error instanceof Refusal) throw error;
    throw new Problem(
      `The model hub gave no list of files at ${url}. Check the connection, and any proxy.`,
      messageOf(error),
    );
  });
  return entries
    .filter((entry) => entry.type === 'file')
    .map(({ path, oid, size, lfs }) => ({
      path,
      url: `${hub.endpoint}/${repo}/resolve/main/${path.split('/').map(encodeURIComponent).join('/')}`,
      name: path.replace(/^.*[\\/:]/s, ''),
      bytes: size,
      hash: lfs ? { kind: 'sha256', hex: lfs.oid } : { kind: 'git', hex: oid },
      headers,
    }));
}

/** One quantisation's file, or its parts in order. Projectors, drafts and importance matrices are no models. */
export function ggufFiles(files: HubFile[], quant: string | undefined): HubFile[] {
  const models = Map.groupBy(
    files.filter(
      (file) => /\.gguf$/i.test(file.name) && !/mmproj|imatrix(?!.*q\d)|^(mtp|dflash|eagle3|dspark)-/i.test(file.name),
    ),
    (file) => file.path.replace(/(-\d{5}-of-\d{5})?\.gguf$/i, '').toLowerCase(),
  );
  const wanted = (quant ?? 'Q4_K_M').toLowerCase().replace(/\.gguf$/, '');
  const names = [...models.keys()].sort((a, b) => a.length - b.length);
  const name = names.find((each) => each.endsWith(wanted)) ?? (!quant && names.length === 1 ? names[0] : undefined);
  if (name === undefined && names.length > 0) {
    const known = names.map((each) => each.replace(/^.*?[-.]((?:ud-)?(?:i?q|b?f)\d[^/]*)$/, '$1').toUpperCase());
    throw new Problem(`There is no ${wanted.toUpperCase()} file. Add one of these after a colon: ${known.join(', ')}.`);
  }
  const parts = (models.get(name ?? '') ?? []).sort((a, b) => a.path.localeCompare(b.path));
  const expected = Number(/-of-(\d{5})\.gguf$/i.exec(parts[0]?.name ?? '')?.[1] ?? 0);
  if (parts.length < expected)
    throw new Problem(`The hub lists only ${parts.length} of this model’s ${expected} parts.`);
  return parts;
}

/** The part that lets a model see, if it has one. Of several, 16 bits suit every processor, and lose nothing. */
export function projectorFiles<File extends { name: string }>(files: File[]): File[] {
  const rank = ({ name }: File): number => (/\bf16/i.test(name) ? 0 : /f32/i.test(name) ? 2 : 1);
  const all = files.filter(({ name }) => /mmproj.*\.gguf$/i.test(name));
  return all.sort((a, b) => rank(a) - rank(b)).slice(0, 1);
}

/** What the converter reads, smallest first. */
export function safetensorsFiles(files: HubFile[]): HubFile[] {
  const needed = /^((config|tokenizer|tokenizer_config)\.json|chat_template\.jinja|model[\w-]*\.safetensors)$/;
  return files.filter((file) => needed.test(file.path)).sort((a, b) => a.bytes - b.bytes);
}
