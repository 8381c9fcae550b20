/** Settles a call that had started when Junior died. */
import { fillPrompt } from '../agent/prompts.ts';
import type { EventOf } from '../protocol/events.ts';
import type { FileChange } from '../protocol/files.ts';
import { messageOf } from '../protocol/problem.ts';
import { versionOnDisk } from '../workspace/journal.ts';
import { changedSince, type Run } from './run.ts';
import type { Project } from './workbench.ts';

export function landedChanges({ workspace }: Project, changes: FileChange[]): FileChange[] {
  return changes.filter(({ path, after }) => versionOnDisk(workspace, path)?.hash === after?.hash);
}

/**
 * An edit is settled by its files' hashes. A command, a commit or an outside tool may or may not have acted, and is
 * marked so. Returns false for a call that is known to have had no effect, and can simply be made again.
 */
export async function settleInterrupted(
  run: Run,
  { call, intent, snapshot }: EventOf<'tool.started'>,
): Promise<boolean> {
  const { chat, project } = run;
  const { task, setup } = chat.working;
  const finished = { type: 'tool.finished', call, ms: 0 } as const;
  const unknown = {
    ...finished,
    outcome: 'unknown',
    result: { text: fillPrompt(setup.prompts, 'unknown'), failed: true },
  } as const;

  if (intent.kind === 'read' || intent.kind === 'remember' || (intent.kind === 'outside' && intent.readOnly))
    return false;
  if (intent.kind === 'change' && project) {
    const changes = task.journalled ? intent.changes : landedChanges(project, intent.changes);
    if (changes.length === 0) return false;
    chat.append(
      ...(task.journalled ? [] : [{ type: 'files.changed', by: 'tool', changes } as const]),
      changes.length === intent.changes.length
        ? { ...finished, outcome: 'ran', result: { text: fillPrompt(setup.prompts, 'landed') } }
        : unknown,
    );
    return true;
  }
  const journal =
    project && snapshot && !task.journalled
      ? await changedSince(project, snapshot, 'command').catch((error) => [
          {
            type: 'notice.raised',
            text: `What the interrupted call changed cannot be rewound: ${messageOf(error)}`,
          } as const,
        ])
      : [];
  chat.append(...journal, unknown);
  return true;
}
