/** A step as attempts see it: where it began, and the work that stands in its name. */
import { reduce, replayState } from '../agent/reduce.ts';
import { isWorking, type Working } from '../agent/state.ts';
import { type CheckRun, latestRuns, SYNTAX } from '../protocol/checks.ts';
import type { ChatEvent } from '../protocol/events.ts';
import type { FileChange, FileVersion } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import { changeOf, sameVersion } from '../workspace/journal.ts';
import { mergeVersions } from '../workspace/merge.ts';

export type StepWork = {
  start: Working;
  /** The step's own events, with those of later attempts at it. */
  events: ChatEvent[];
  /** From the step's start to its end. What the user saved meanwhile is on both sides. */
  changes: FileChange[];
  /** What later steps and tasks have changed. */
  later: FileChange[];
  /** The latest run of each check, the goal's among them. */
  checks: CheckRun[];
  /** What the user has said since it began. */
  said: string[];
};

type Version = FileVersion | null;

/** A version with a change made to it, or undefined where it has other changes in the same lines. */
export function moved(blobs: Blobs, version: Version, from: Version, to: Version): Version | undefined {
  return sameVersion(version, from) || sameVersion(version, to) ? to : mergeVersions(blobs, from, version, to);
}

/** `from` is the time at which the step began. */
export function stepIn(blobs: Blobs, line: ChatEvent[], from: number): StepWork {
  const at = line.findLastIndex((event) => event.at === from && ['step.started', 'task.briefed'].includes(event.type));
  const start = replayState(line.slice(0, at + 1));
  if (!isWorking(start)) throw new Problem('That step is no longer part of this chat.');
  const rounds = line.flatMap((event) => (event.type === 'attempts.started' && event.from === from ? event.at : []));
  let isOwn = true;
  const { own: events = [], later = [] } = Object.groupBy(line.slice(at + 1), (event) => {
    if (event.type === 'step.started' || event.type === 'task.started') isOwn = false;
    if (event.type === 'attempts.started') isOwn = event.from === from;
    if (event.type === 'attempt.taken') isOwn = rounds.includes(event.round);
    return isOwn ? 'own' : 'later';
  });

  const inseparable = new Set<string>();
  const changes = [...Map.groupBy(changesIn(events), ({ path }) => path)].flatMap(([path, steps]) => {
    const after = steps.at(-1)?.after ?? null;
    const before = steps.reduceRight<Version | undefined>(
      (version, step) => (version === undefined ? version : moved(blobs, version, step.after, step.before)),
      after,
    );
    // The user's edit cannot be told from the step's, so attempts start from both.
    if (before === undefined) inseparable.add(path);
    return before === undefined || sameVersion(before, after) ? [] : changeOf({ blobs }, path, before, after);
  });
  const runs = events.flatMap((event) =>
    event.type === 'check.ran' ? event.run : event.type === 'goal.ran' ? event.run.runs : [],
  );
  return {
    start,
    events,
    changes,
    later: changesIn(later).filter(({ path }) => !inseparable.has(path)),
    checks: latestRuns(runs).filter(({ sensor }) => sensor !== SYNTAX),
    said: correctionsIn(start, events),
  };
}

function changesIn(events: ChatEvent[]): FileChange[] {
  return events
    .flatMap((event) =>
      event.type === 'files.changed' && ['tool', 'command', 'check', 'hook', 'rewind'].includes(event.by)
        ? event.changes
        : [],
    )
    .filter(({ ignored }) => !ignored);
}

/** The fold leaves out a message that a hook refused, or that is still waiting. */
function correctionsIn(start: Working, events: ChatEvent[]): string[] {
  const end = events.findIndex(({ type }) => type === 'task.finished');
  const { task } = events.slice(0, end < 0 ? undefined : end).reduce(reduce, start);
  return task?.corrections.slice(start.task.corrections.length) ?? [];
}
