/** Runs a task's sensors and records what they say. */

import { noticeOnce } from '../engine/notices.ts';
import { hostsOpenIn } from '../engine/rules.ts';
import { type Run, showOutput } from '../engine/run.ts';
import type { Project } from '../engine/workbench.ts';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import type { FileVersion } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import { netChanges } from '../workspace/journal.ts';
import { decodeText } from '../workspace/text.ts';
import { type Baseline, openBaseline } from './baseline.ts';
import { runOf } from './check.ts';
import { readSensorsFile } from './file.ts';
import type { Probe } from './probes.ts';
import { recordOf } from './records.ts';
import { type Reading, runSensor, type Site, takesOneFile } from './run.ts';

const TEXT_LIMIT = 2 ** 21;

/** What only saves work or repetition, and so may be lost in a restart. */
type Watch = { task: number; baseline: Baseline; settled: Map<string, string> };

const watches = new WeakMap<Project, Watch>();

function watchOf({ chat, services }: Run, project: Project): Watch {
  const task = chat.working.task.request.id;
  let watch = watches.get(project);
  if (watch?.task !== task) {
    void watch?.baseline.close();
    const baseline = openBaseline(project.workspace, services.store.home, `before-${chat.id}-${task}`);
    watch = { task, baseline, settled: new Map() };
    watches.set(project, watch);
  }
  return watch;
}

/** Removes the copy that a task's failures were compared with. */
export async function endWatch(project: Project): Promise<void> {
  await watches.get(project)?.baseline.close();
}

/** Read afresh each time, so that the user's edit counts at once. */
export function sensorsOf(run: Run, project: Project): Sensor[] {
  try {
    return readSensorsFile(project.grant.folder)?.sensors ?? [];
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    noticeOnce(run, `${error.message} Until then, only syntax is checked.`);
    return [];
  }
}

/** Null for no file, and for one that is not text of a readable length. */
export function textAt(blobs: Blobs, version: FileVersion | null | undefined): string | null {
  const bytes = version && !version.link ? blobs.get(version.hash) : undefined;
  return (bytes && bytes.length <= TEXT_LIMIT ? decodeText(bytes)?.text : null) ?? null;
}

/** A probe's name, and the state of the files that it looks at. */
function markOf({ chat }: Run, { sensor, paths }: Probe): [string, string] {
  const { changes } = chat.working.task;
  const key = `${sensor.name}\0${sensor.command}`;
  if (!takesOneFile(sensor)) return [key, String(changes.length)];
  return [`${key}\0${paths[0]}`, changes.findLast(({ path }) => path === paths[0])?.after?.hash ?? ''];
}

/** Whether the probe already found nothing new in the files as they are. */
export function isSettled(run: Run, project: Project, probe: Probe): boolean {
  const [key, state] = markOf(run, probe);
  return watchOf(run, project).settled.get(key) === state;
}

export function settle(run: Run, project: Project, probe: Probe): void {
  watchOf(run, project).settled.set(...markOf(run, probe));
}

export async function runProbe(run: Run, project: Project, probe: Probe): Promise<CheckRun> {
  const { chat, services, signal } = run;
  const { workspace, grant, shell } = project;
  const { blobs } = workspace;
  const label = probe.sensor.name;
  const site: Site = {
    root: workspace.root,
    original: grant.access === 'sandbox' ? grant.folder : undefined,
    shell,
    trusts: (command) => !services.unattended && recordOf(services.store, grant.folder).accepted.includes(command),
    hosts: hostsOpenIn(grant.folder, services.settings().rules),
    signal,
    onOutput: showOutput(run, { doing: 'checking', label }),
  };

  async function baseline(): Promise<Reading | undefined> {
    run.show({ doing: 'checking', label: `${label}, on the files as they were` });
    try {
      return await watchOf(run, project).baseline.read(site, probe, netChanges(blobs, chat.working.task.changes));
    } catch (error) {
      if (signal.aborted || !(error instanceof Problem)) throw error;
      noticeOnce(run, `Old failures cannot be told from new ones, so all of them count. ${error.message}`);
      return undefined;
    }
  }

  const reading = await runSensor(site, probe.sensor, probe.paths);
  const checked = await runOf(probe, reading, { blobs, lines: chat.state.limits.checkLines, baseline });
  chat.append({ type: 'check.ran', run: checked });
  return checked;
}
