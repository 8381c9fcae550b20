/** A command can wait a minute for the user's answer. What the user saves meanwhile must not pass for its work. */
import type { Place } from '../workspace/place.ts';
import type { Fact, Run } from './run.ts';

const WHY = 'It changed while the command waited for your answer, so it is taken to be your edit.';

/** Adds to `paths` what changes during a question. A command that `ended` before its answer was not waiting. */
export function watchingHold(run: Run, { snapshots }: Place, ended: AbortSignal, paths: Set<string>): Run['hold'] {
  return async (question, until) => {
    const before = await snapshots.take({ signal: run.signal });
    const answer = await run.hold(question, until);
    if (!ended.aborted) for (const { path } of (await snapshots.changesSince(before)).changes) paths.add(path);
    return answer;
  };
}

/** Leaves `paths` out of the journal, so that no commit and no rewind takes them, and names them. */
export function without(paths: Set<string>, journal: Fact[]): Fact[] {
  return journal.map((event) => {
    if (event.type !== 'files.changed') return event;
    const { own = [], theirs = [] } = Object.groupBy(event.changes, ({ path }) => (paths.has(path) ? 'theirs' : 'own'));
    const uncovered = [...(event.uncovered ?? []), ...theirs.map(({ path }) => ({ path, why: WHY }))];
    return { ...event, changes: own, uncovered };
  });
}
