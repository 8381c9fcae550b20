import { endWatch } from '../checks/task-checks.ts';
import { userSkillFolders } from '../guides/skills.ts';
import type { Grant } from '../protocol/files.ts';
import { openShell, type Shell } from '../system/processes/shell.ts';
import { type Hub, openHub } from '../tools/hub/hub.ts';
import { ownServers } from '../tools/own-tools.ts';
import { createToolServer } from '../tools/server.ts';
import { openCopy } from '../workspace/copy.ts';
import { openSnapshots } from '../workspace/snapshots.ts';
import { openWorkspace, type Workspace } from '../workspace/workspace.ts';
import { remember } from './memory.ts';
import type { Services } from './services.ts';

/** The folder that a chat works in. With `sandbox` access, `workspace` is the private copy of `grant.folder`. */
export type Project = { grant: Grant; workspace: Workspace; shell: Shell; snapshots: ReturnType<typeof openSnapshots> };

/** A chat's tools. They stay open until its task ends, and with them its background jobs. */
export type Workbench = { project?: Project; hub: Hub; close(): Promise<void> };

type Waiting = { signal: AbortSignal; onProgress?(label: string): void };

export async function openProject(services: Services, grant: Grant, chat: string, waiting: Waiting): Promise<Project> {
  const { home, blobs } = services.store;
  const quota = services.settings().journalQuotaMb * 2 ** 20;
  const granted = openWorkspace(grant.folder, blobs, quota);
  const workspace =
    grant.access === 'sandbox'
      ? openWorkspace(await openCopy(granted.root, home, chat, waiting), blobs, quota)
      : granted;
  const alsoReadable = userSkillFolders({ home, userHome: services.userHome });
  const onJobs = (): void => services.publish({ notice: 'changed', topic: 'jobs' });
  return {
    grant,
    workspace,
    shell: openShell({ root: workspace.root, home: services.dataFolder ?? home, alsoReadable, onJobs }),
    snapshots: openSnapshots(workspace, home),
  };
}

export async function openWorkbench(
  services: Services,
  project: Project | undefined,
  signal: AbortSignal,
): Promise<Workbench> {
  const { store, outside, extraTools } = services;
  const own = project ? serversFor(services, project) : [];
  if (extraTools?.length) own.push(createToolServer('extra', extraTools));
  const { callsPerServer } = services.settings().limits;
  const hub = await openHub({
    own,
    outside,
    folder: project?.grant.folder ?? null,
    callsPerServer,
    blobs: store.blobs,
    signal,
  });
  return {
    project,
    hub,
    close: async () => void (await Promise.all([hub.close(), project?.shell.close(), project && endWatch(project)])),
  };
}

function serversFor(services: Services, { grant, workspace, shell }: Project): ReturnType<typeof ownServers> {
  const skills = userSkillFolders({ home: services.store.home, userHome: services.userHome });
  const keep = (fact: string, everywhere: boolean): void => remember(services, fact, everywhere ? null : grant.folder);
  return ownServers({ grant, workspace, shell, skills, keep });
}
