import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { FileChange } from '../protocol/files.ts';
import { applyChanges, versionOnDisk } from '../workspace/journal.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Probe } from './probes.ts';
import { type Reading, runSensor, type Site, takesFiles } from './run.ts';
import { openScratch, type Scratch } from './scratch.ts';

export type Baseline = {
  /** `changes` are the task's net changes so far. */
  read(site: Site, probe: Probe, changes: FileChange[]): Promise<Reading | undefined>;
  close(): Promise<void>;
};

/**
 * Runs sensors on the project as it was before a task: a private copy with the journal played backwards. The copy is
 * made at the first need and serves the whole task, since a file that changes later was copied before it did.
 */
export function openBaseline(ws: Workspace, home: string, name: string): Baseline {
  const readings = new Map<string, Reading>();
  let copy: Scratch | undefined;

  async function restore(site: Site, changes: FileChange[]): Promise<Scratch> {
    const scratch = await openScratch(site, home, name);
    try {
      const there = { ...ws, root: scratch.root };
      const undo = changes.map((change) => ({
        ...change,
        before: versionOnDisk(there, change.path),
        after: change.before,
      }));
      applyChanges(there, undo);
      return scratch;
    } catch (error) {
      await scratch.close();
      throw error;
    }
  }

  return {
    async read(site, { sensor, paths }, changes) {
      const created = new Set(changes.filter(({ before }) => !before).map(({ path }) => path));
      const old = takesFiles(sensor) ? paths.filter((path) => !created.has(path)) : [];
      if (takesFiles(sensor) && !old.length) return undefined;
      const key = JSON.stringify([sensor.command, old]);
      const known = readings.get(key);
      if (known) return known;
      copy ??= await restore(site, changes);
      const { root } = copy;
      const reading = await runSensor(
        { ...copy, signal: site.signal },
        sensor,
        old.filter((path) => existsSync(join(root, path))),
      );
      readings.set(key, reading);
      return reading;
    },
    async close() {
      await copy?.close();
      copy = undefined;
    },
  };
}
