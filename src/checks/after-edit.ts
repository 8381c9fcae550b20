/** The first level: what an edit's own reply says about it. */

import { fillPrompt } from '../agent/prompts.ts';
import { withSnapshot } from '../engine/recording.ts';
import type { CheckRun } from '../protocol/checks.ts';
import type { FileChange } from '../protocol/files.ts';
import { changeOf, unifiedDiff, versionOnDisk } from '../workspace/journal.ts';
import { cut } from './output.ts';
import { cheapestFirst, checkSyntax, type Probe, probesFor } from './probes.ts';
import { takesFiles } from './run.ts';
import { hasSyntax } from './syntax.ts';
import { type Checking, runProbe, sensorsOf, settle, textAt } from './task-checks.ts';

/** What to add to the reply of a file tool. Nothing, when all is well. */
export async function checkEdit(run: Checking, changes: FileChange[]): Promise<string[]> {
  const moved = new Set(changes.flatMap(({ before, after }) => (before && !after ? before.hash : [])));
  const written = changes.filter(({ after }) => after && !after.link && !moved.has(after.hash));
  const notes: string[] = [];
  const parsed: string[] = [];
  for (const change of written) {
    const syntax = await recordSyntax(run, change);
    if (syntax?.status === 'failed') notes.push(failureText(run, syntax));
    else parsed.push(change.path);
  }
  const sensors = cheapestFirst(sensorsOf(run).filter(({ level }) => level === 'edit'));
  for (const probe of await probesFor(run.place.workspace.root, sensors, parsed)) {
    const { checked, rewrites } = await journalled(run, probe);
    for (const change of rewrites) {
      const hunks = unifiedDiff(run.place.workspace.blobs, change).split('\n').slice(2);
      const diff = cut(hunks, run.chat.state.limits.checkLines);
      notes.push(fillPrompt(run.chat.working.setup.prompts, 'check-formatted', { path: change.path, diff }));
    }
    if (checked.status !== 'failed') settle(run, probe);
    else notes.push(failureText(run, checked));
  }
  return notes;
}

/** Keeps a file's last failure from standing once the file is gone, or a command has rewritten it. */
export async function revisit(run: Checking, changes: FileChange[], byCommand: boolean): Promise<void> {
  for (const failure of run.chat.working.task.checks) {
    const change = failure.status === 'failed' ? changes.find(({ path }) => path === failure.path) : undefined;
    if (change?.after === null) {
      const gone = { ...failure, status: 'skipped', summary: 'The file is gone.', full: undefined, ms: 0 } as const;
      run.chat.append({ type: 'check.ran', run: gone });
    } else if (change && byCommand && failure.command === undefined) await recordSyntax(run, change);
  }
}

export function failureText({ chat }: Checking, { sensor, summary }: CheckRun): string {
  return fillPrompt(chat.working.setup.prompts, 'check-found', { sensor, summary });
}

/** Compared with the file as the task found it, so that an error stays reported until it is fixed. */
async function recordSyntax(
  { chat, place: { workspace } }: Checking,
  { path, after }: FileChange,
): Promise<CheckRun | undefined> {
  const text = hasSyntax(path) ? textAt(workspace.blobs, after) : null;
  if (text === null) return undefined;
  const original = (): string | undefined =>
    textAt(workspace.blobs, chat.working.task.changes.find((change) => change.path === path)?.before) ?? undefined;
  const checked = await checkSyntax(path, text, original);
  if (checked) chat.append({ type: 'check.ran', run: checked });
  return checked;
}

/** A sensor that is given files is trusted to touch only those, which spares every edit a snapshot of the folder. */
async function journalled(run: Checking, probe: Probe): Promise<{ checked: CheckRun; rewrites: FileChange[] }> {
  const { workspace } = run.place;
  const known = run.chat.working.task.changes.length;
  const versions = probe.paths.map((path) => ({ path, before: versionOnDisk(workspace, path) }));
  function record(): void {
    const changes = versions
      .map(({ path, before }) => changeOf(workspace, path, before, versionOnDisk(workspace, path)))
      .filter(({ before, after }) => before?.hash !== after?.hash);
    if (changes.length > 0) run.chat.append({ type: 'files.changed', by: 'check', changes });
  }
  const work = (): Promise<CheckRun> => runProbe(run, probe);
  const checked = await (takesFiles(probe.sensor) ? work().finally(record) : withSnapshot(run, 'check', work));
  const rewrites = run.chat.working.task.changes.slice(known).filter(({ path }) => probe.paths.includes(path));
  return { checked, rewrites };
}
