/** What Junior keeps about a folder's sensors, outside the folder. */
import { z } from 'zod';
import { SENSORS_PATH, type Sensor, type SensorsFile } from '../protocol/checks.ts';
import { Drill, HealthPoint } from '../protocol/harness.ts';
import type { Store } from '../store/store.ts';
import { applyChanges, changeOf, versionOnDisk } from '../workspace/journal.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { spellSensorsFile } from './file.ts';

const FolderRecord = z.object({
  proposed: z.boolean().default(false),
  /** The commands that the user accepted or saved. A file that came with the repository proves no consent. */
  accepted: z.array(z.string()).default([]),
  rulings: z.array(z.object({ lesson: z.string(), at: z.number(), rule: z.string().optional() })).default([]),
  health: z.array(HealthPoint).default([]),
  drill: Drill.nullable().default(null),
});
type FolderRecord = z.infer<typeof FolderRecord>;

export function recordOf(store: Store, folder: string): FolderRecord {
  return store.records('sensors', FolderRecord).get(folder) ?? FolderRecord.parse({});
}

export function amend(store: Store, folder: string, change: (record: FolderRecord) => Partial<FolderRecord>): void {
  store.transaction(() => {
    const record = recordOf(store, folder);
    store.records('sensors', FolderRecord).put(folder, { ...record, ...change(record) });
  });
}

/** Writes the user's own settings, so it is no part of any task: undoing a task leaves them be. */
export function saveSensors(store: Store, folder: string, file: SensorsFile): void {
  const ws = openWorkspace(folder, store.blobs);
  const before = versionOnDisk(ws, SENSORS_PATH);
  const after = { hash: store.blobs.put(spellSensorsFile(file)), mode: before && !before.link ? before.mode : 0o644 };
  applyChanges(ws, [changeOf(ws, SENSORS_PATH, before, after)]);
  acceptCommands(store, folder, file.sensors);
}

export function acceptCommands(store: Store, folder: string, sensors: Sensor[]): void {
  amend(store, folder, () => ({ proposed: true, accepted: sensors.map(({ command }) => command) }));
}
