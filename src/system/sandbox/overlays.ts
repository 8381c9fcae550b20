/** Overlays let a command write to a folder that stays as it was. Bubblewrap has them from version 0.11. */
import { hash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { unlessFailed } from '../../protocol/problem.ts';
import { entriesOf, isInside } from '../files.ts';
import { openLeases } from '../leases.ts';
import { outputOf } from '../processes/program.ts';
import { systemCopyOf } from './runtime.ts';

/** `sources` are lowest first. Writes go to the `layer` folder, or are thrown away where there is none. */
export type Overlay = { at: string; sources: string[]; layer?: string };

export function overlayArguments({ at, sources, layer }: Overlay): string[] {
  const lower = sources.flatMap((source) => ['--overlay-src', source]);
  if (!layer) return [...lower, '--tmp-overlay', at];
  const parts = ['upper', 'work'].map((name) => join(layer, name));
  for (const part of parts) mkdirSync(part, { recursive: true });
  return [...lower, '--overlay', ...parts, at];
}

const trials = new Map<string, Promise<boolean>>();

/** It depends on bubblewrap, the kernel, the file system and what is mounted inside the folder, so it is tried. */
function works(key: string, overlay: () => Overlay): Promise<boolean> {
  if (process.platform !== 'linux') return Promise.resolve(false);
  const bwrap = systemCopyOf('bwrap') ?? 'bwrap';
  async function attempt(): Promise<unknown> {
    const tried = overlay();
    const args = ['--unshare-user', '--ro-bind', '/', '/', ...overlayArguments(tried), '--', 'test', '-w', tried.at];
    return outputOf(bwrap, args, { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  }
  const known = `${bwrap}\0${key}`;
  const trial =
    trials.get(known) ??
    attempt().then(
      () => true,
      () => false,
    );
  trials.set(known, trial);
  return trial;
}

export async function canOverlay(folder: string): Promise<boolean> {
  return existsSync(folder) && works(folder, () => ({ at: folder, sources: [folder] }));
}

/** Whether writes to `folder` can be kept in a layer under `layers`. */
export async function canLayer(folder: string, layers: string): Promise<boolean> {
  if (isInside(folder, layers) || !(await canOverlay(folder))) return false;
  const [lower, layer] = [join(layers, 'trial', 'lower'), join(layers, 'trial')];
  return works(`layers\0${layers}`, () => {
    mkdirSync(lower, { recursive: true });
    return { at: lower, sources: [lower], layer };
  });
}

const digest = (text: string): string => hash('sha256', text).slice(0, 16);

/** `owner` tells apart the projects that share the folder `layers`. */
export function layerOf(layers: string, owner: string, name: string): string {
  return join(layers, digest(`${owner}\0${name}`));
}

/** What was written to a layer, as a source for another overlay. */
export function writtenTo(layer: string): string[] {
  return [join(layer, 'upper')].filter((upper) => existsSync(upper));
}

const held = new Set<string>();

/**
 * Overlays that show what earlier commands wrote. Two must not write to one layer, so while one command holds an owner's
 * layers, what others write there is thrown away.
 */
export function layeredOver(
  layers: string,
  owner: string,
  mayKeep: boolean,
  folders: (Overlay & { name: string })[],
): { overlays: Overlay[]; release?(): void } {
  const lock = `${digest(owner)}.lock`;
  const free = mayKeep && folders.length > 0 && !held.has(join(layers, lock));
  const lease = free ? openLeases(layers).take(lock) : undefined;
  const overlays = folders.map(({ name, at, sources }) => {
    const layer = layerOf(layers, owner, name);
    return lease ? { at, sources, layer } : { at, sources: [...sources, ...writtenTo(layer)] };
  });
  if (!lease) return { overlays };
  held.add(join(layers, lock));
  return {
    overlays,
    release() {
      held.delete(join(layers, lock));
      lease.release();
    },
  };
}

/** The kernel leaves a folder in each layer that even its owner may not list, and so could not remove. */
export function unlockLayers(layers: string): void {
  for (const { name } of entriesOf(layers)) unlessFailed(() => chmodSync(join(layers, name, 'work', 'work'), 0o700));
}
