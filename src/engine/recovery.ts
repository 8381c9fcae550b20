/** Settles a call that had started when Junior died. */
import { writes } from '../agent/policy/judge.ts';
import { fillPrompt } from '../agent/prompts.ts';
import type { EventOf } from '../protocol/events.ts';
import type { FileChange } from '../protocol/files.ts';
import { messageOf } from '../protocol/problem.ts';
import { versionOnDisk } from '../workspace/journal.ts';
import type { Place } from '../workspace/place.ts';
import { changedSince } from './recording.ts';
import { withRefs } from './refs.ts';
import type { Run } from './run.ts';

export function landedChanges({ workspace }: Place, changes: FileChange[]): FileChange[] {
  return changes.filter(({ path, after }) => versionOnDisk(workspace, path)?.hash === after?.hash);
}

/**
 * An edit is settled by its files' hashes. A command, a commit or an outside tool may or may not have acted, and is
 * marked so. Returns false for a call that is known to have had no effect, and can simply be made again.
 */
export async function settleInterrupted(
  run: Run,
  { call, intent, snapshot, refs }: EventOf<'tool.started'>,
): Promise<boolean> {
  const { chat, place } = run;
  const { task, setup } = chat.working;
  const finished = { type: 'tool.finished', call, ms: 0 } as const;
  const unknown = {
    ...finished,
    outcome: 'unknown',
    result: { text: fillPrompt(setup.prompts, 'unknown'), failed: true },
  } as const;

  if (!writes(intent)) return false;
  if (intent.kind === 'change' && place) {
    const changes = task.journalled ? intent.changes : landedChanges(place, intent.changes);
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
    place && snapshot && !task.journalled
      ? await changedSince(place, snapshot, 'command').catch((error) => [
          {
            type: 'notice.raised',
            text: `What the interrupted call changed cannot be rewound: ${messageOf(error)}`,
          } as const,
        ])
      : [];
  chat.append(...(place && !task.journalled ? await withRefs(place, refs, journal) : journal), unknown);
  return true;
}
