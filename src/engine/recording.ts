/** What the engine and its observers tell the user and the journal as they work. */
import type { EventOf } from '../protocol/events.ts';
import type { Uncovered } from '../protocol/files.ts';
import type { Place } from '../workspace/place.ts';
import type { Doing } from './activity.ts';
import type { Fact, Observed, Recording } from './run.ts';

const STREAMED_CHARS = 8_000;

/** Tells the user, and not the model. */
export function notice({ chat }: Recording, text: string): void {
  chat.append({ type: 'notice.raised', text });
}

export function noticeOnce(run: Recording, text: string): void {
  if (run.isFirstTime(text)) notice(run, text);
}

/** Shows that something runs, and gives the function that adds to the end of its output. */
export function showOutput(run: Recording, doing: Doing): (text: string) => void {
  let output = '';
  run.show(doing);
  return (text) => {
    output = (output + text).slice(-STREAMED_CHARS);
    run.show({ ...doing, output });
  };
}

export function takeSnapshot(run: Recording, { snapshots }: Place): Promise<string> {
  run.show({ doing: 'snapshot' });
  return snapshots.take({ signal: run.signal, onProgress: (label) => run.show({ doing: 'snapshot', label }) });
}

/** The journal entry for all that has changed since a snapshot; none if nothing has. */
export async function changedSince(
  { snapshots }: Place,
  snapshot: string,
  by: EventOf<'files.changed'>['by'],
  isNews: (file: Uncovered) => boolean = () => true,
): Promise<Fact[]> {
  const { changes, uncovered: all } = await snapshots.changesSince(snapshot);
  const uncovered = all.filter(isNews);
  return changes.length + uncovered.length > 0 ? [{ type: 'files.changed', by, changes, uncovered }] : [];
}

/** Journals whatever a hook does to the folder. The caches that it touches every time are named once. */
export async function withSnapshot<Result>(run: Observed, work: () => Promise<Result>): Promise<Result> {
  const snapshot = await takeSnapshot(run, run.place);
  try {
    return await work();
  } finally {
    const isNews = ({ path, why }: Uncovered): boolean => run.isFirstTime(`uncovered ${path} ${why}`);
    run.journal.append(...(await changedSince(run.place, snapshot, 'hook', isNews)));
  }
}
