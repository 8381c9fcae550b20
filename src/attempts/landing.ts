/** The call that puts an attempt in the place of the work that stands. Whatever else was saved in those files stays. */
import type { EventBody } from '../protocol/events.ts';
import { Problem } from '../protocol/problem.ts';
import type { Attempt } from '../protocol/results.ts';
import { takeAttempt } from '../tools/files/landing.ts';
import { changeOf, sameVersion, versionOnDisk } from '../workspace/journal.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { moved, type StepWork } from './step.ts';

export function landingOf(ws: Workspace, step: StepWork, round: number, attempt: Attempt): EventBody {
  const { number, summary, committed } = attempt;
  const paths = new Set([...step.changes, ...attempt.changes].map(({ path }) => path));
  const changes = [...paths].flatMap((path) => {
    const [standing, wanted] = [step, attempt].map(({ changes }) => changes.find((change) => change.path === path));
    const now = versionOnDisk(ws, path);
    const start = standing ? moved(ws.blobs, now, standing.after, standing.before) : now;
    const end = wanted && start !== undefined ? moved(ws.blobs, start, wanted.before, wanted.after) : start;
    if (end === undefined)
      throw new Problem(`Attempt ${number} was not taken: ${path} has been changed since, in the same lines.`);
    return sameVersion(now, end) ? [] : changeOf(ws, path, now, end);
  });
  const [first] = changes;
  if (!first) throw new Problem(`The files are already as attempt ${number} left them.`);
  const call = {
    id: `take-${round}-${number}`,
    name: takeAttempt.name,
    args: { number, path: first.path },
    own: takeAttempt.traits,
  };
  const recommit = committed || step.events.some((event) => event.type === 'refs.moved' && event.commits.length > 0);
  return { type: 'attempt.taken', round, number, summary, call, changes, recommit };
}
