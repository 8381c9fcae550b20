/** A place is where work happens: the granted folder, or a copy of a place at one moment of its journal. */
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { lineageOf, mountPointOf } from '../system/copies.ts';
import { openShell, type Shell } from '../system/processes/shell.ts';
import type { HostRules } from '../system/sandbox/hosts.ts';
import { type Copying, openCopy, removeCopy, removeOnDeath } from './copy.ts';
import { applyChanges, changeOf, sameVersion, versionOnDisk } from './journal.ts';
import { openSnapshots, type Snapshots } from './snapshots.ts';
import type { Workspace } from './workspace.ts';

export type Place = {
  workspace: Workspace;
  /** The folders that it is a copy of, nearest first. On Linux, sandboxed commands see it at the path of the last. */
  origins: string[];
  /** Whether commands here are sure to load this place's code, and not that of the folder it is a copy of. */
  faithful(): Promise<boolean>;
  shell: Shell;
  snapshots: Snapshots;
  close(): Promise<void>;
};

export type PlaceOptions = {
  /** Where copies and snapshots are kept. */
  home: string;
  /** What commands must not read, where that is not `home`. */
  dataFolder?: string;
  readable?: string[];
  /** The chat that works here. After a crash its snapshots stay until it has worked here again, or is deleted. */
  chat?: string;
  hostRules?: HostRules;
  onJobs?(): void;
};

/** A moment of a journal: the changes that were `done` by then, and those `undone` because they came later. */
export type Moment = { done?: FileChange[]; undone?: FileChange[] };

type CopyOptions = PlaceOptions & Copying & { temporary?: boolean };

export function openPlace(workspace: Workspace, options: PlaceOptions, origins: string[] = []): Place {
  const { home, dataFolder = home, readable = [], hostRules, onJobs } = options;
  const shell = openShell({
    root: workspace.root,
    home: dataFolder,
    origins,
    alsoReadable: readable,
    hostRules,
    onJobs,
  });
  const snapshots = openSnapshots(workspace, home, options.chat);
  return {
    workspace,
    origins,
    async faithful() {
      const copies = lineageOf(workspace.root, origins.length);
      if (copies.length < origins.length) return false;
      if (!copies.some(({ leadsBack }) => leadsBack)) return true;
      return mountPointOf(workspace.root, copies) !== workspace.root && (await shell.sandbox()).available;
    },
    shell,
    snapshots,
    close: () => shell.close().finally(snapshots.release),
  };
}

/**
 * A copy that exists is opened as it stands, and `moment` is not asked for. A `temporary` one starts afresh, since a
 * power cut may have left it, and goes when it is closed or Junior dies.
 */
export async function copyPlace(
  { workspace, origins }: Pick<Place, 'workspace' | 'origins'>,
  name: string,
  moment: () => Moment,
  options: CopyOptions,
): Promise<Place> {
  const { home, temporary } = options;
  if (temporary) await removeCopy(home, name);
  const forget = temporary ? removeOnDeath(home, name) : undefined;
  const adjust = (root: string): void => bringTo({ ...workspace, root }, moment());
  const root = await openCopy(workspace.root, home, name, options, adjust).catch((error) => {
    forget?.();
    throw error;
  });
  const place = openPlace({ ...workspace, root }, options, [workspace.root, ...origins]);
  return temporary
    ? {
        ...place,
        close: () =>
          place
            .close()
            .then(() => removeCopy(home, name))
            .then(forget),
      }
    : place;
}

function bringTo(copy: Workspace, { done = [], undone = [] }: Moment): void {
  const wanted = new Map<string, FileVersion | null>();
  for (const { path, before } of undone.toReversed()) wanted.set(path, before);
  for (const { path, after } of done) wanted.set(path, after);
  const changes = [...wanted].map(([path, version]) => changeOf(copy, path, versionOnDisk(copy, path), version));
  applyChanges(
    copy,
    changes.filter(({ before, after }) => !sameVersion(before, after)),
  );
}
