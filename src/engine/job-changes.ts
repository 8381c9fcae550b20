import type { EventBody } from '../protocol/events.ts';
import { netChanges, sameVersion } from '../workspace/journal.ts';
import type { Run } from './run.ts';

const MOST_NAMED = 50;
const WHY = 'It changed while a background job was running.';

/**
 * Names the files that changed between a task's calls while a background job ran. They are not journalled, because
 * a job's write cannot be told from the user's, and a rewind must never undo the user's.
 */
export async function changedByJobs({ place, chat }: Run): Promise<EventBody[]> {
  const { firstJob, changes: journal } = chat.working.task;
  if (!place || !firstJob) return [];
  const { changes, uncovered } = await place.snapshots.changesSince(firstJob.snapshot);
  const journalled = netChanges(place.workspace.blobs, journal.slice(firstJob.journalled));
  const known = new Map(journalled.map((change) => [change.path, change]));
  const escaped = changes.filter(({ path, before, after }) => {
    const change = known.get(path);
    return !change || !sameVersion(change.before, before) || !sameVersion(change.after, after);
  });
  const paths = escaped.slice(0, MOST_NAMED).map(({ path }) => path);
  if (escaped.length > MOST_NAMED) paths.push(`${escaped.length - MOST_NAMED} more files`);
  const named = [...paths.map((path) => ({ path, why: WHY })), ...uncovered];
  return named.length > 0 ? [{ type: 'files.changed', by: 'job', changes: [], uncovered: named }] : [];
}
