import type { EventBody, EventOf } from '../protocol/events.ts';
import type { Uncovered } from '../protocol/files.ts';
import type { Endpoint } from '../protocol/model.ts';
import type { Doing } from './activity.ts';
import type { Chat } from './chat.ts';
import { isFirstTime } from './notices.ts';
import type { Services } from './services.ts';
import type { Project, Workbench } from './workbench.ts';

/** What a move needs: a chat whose lease is held, and its tools. */
export type Run = Workbench & {
  services: Services;
  chat: Chat;
  /** Aborts on Stop and on quit. */
  signal: AbortSignal;
  /** The model's server, started if need be. */
  endpoint(): Promise<Endpoint>;
  show(doing: Doing | (() => Doing) | null): void;
};

const STREAMED_CHARS = 8_000;

/** Shows that something runs, and gives the function that adds to the end of its output. */
export function showOutput(run: Run, doing: Doing): (text: string) => void {
  let output = '';
  run.show(doing);
  return (text) => {
    output = (output + text).slice(-STREAMED_CHARS);
    run.show({ ...doing, output });
  };
}

export function takeSnapshot(run: Run, { snapshots }: Project): Promise<string> {
  run.show({ doing: 'snapshot' });
  return snapshots.take({ signal: run.signal, onProgress: (label) => run.show({ doing: 'snapshot', label }) });
}

/** The journal entry for all that has changed since a snapshot; none if nothing has. */
export async function changedSince(
  { snapshots }: Project,
  snapshot: string,
  by: EventOf<'files.changed'>['by'],
  isNews: (file: Uncovered) => boolean = () => true,
): Promise<EventBody[]> {
  const { changes, uncovered: all } = await snapshots.changesSince(snapshot);
  const uncovered = all.filter(isNews);
  return changes.length + uncovered.length > 0 ? [{ type: 'files.changed', by, changes, uncovered }] : [];
}

/** Journals whatever a check or a hook does to the folder. The caches that it touches every time are named once. */
export async function withSnapshot<Result>(
  run: Run,
  by: 'check' | 'hook',
  work: () => Promise<Result>,
): Promise<Result> {
  if (!run.project) return work();
  const snapshot = await takeSnapshot(run, run.project);
  try {
    return await work();
  } finally {
    const isNews = ({ path, why }: Uncovered): boolean => isFirstTime(run, `uncovered ${path} ${why}`);
    run.chat.append(...(await changedSince(run.project, snapshot, by, isNews)));
  }
}
