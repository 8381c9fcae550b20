/** What the engine and its observers tell the user and the journal as they work. */

import type { Doing } from './activity.ts';
import { liveMask } from './masking.ts';
import type { Observed, Recording } from './run.ts';
import { type Entry, watch } from './watch.ts';

const STREAMED_CHARS = 8_000;

/** Tells the user, and not the model. */
export function notice({ chat }: Recording, text: string, terminal?: string): void {
  chat.append({ type: 'notice.raised', text, terminal });
}

export function noticeOnce(run: Recording, text: string): void {
  if (run.isFirstTime(text)) notice(run, text);
}

/** For what stays true from one task to the next. */
export function noticeOnceInChat(run: Recording, text: string): void {
  const { journal, services } = run;
  if (!services.store.log.recorded(journal.id, 'notice.raised').some((event) => event.text === text))
    journal.append({ type: 'notice.raised', text });
}

/** Shows that something runs, and gives the function that adds to the end of its output. */
export function showOutput(run: Recording, doing: Doing): (text: string) => void {
  let output = '';
  const mask = run.place && liveMask(run.place.grant.folder);
  run.show(doing);
  return (text) => {
    // More is kept than is shown, so that a value is masked before it is cut.
    output = (output + text).slice(-2 * STREAMED_CHARS);
    run.show(() => ({ ...doing, output: (mask?.(output) ?? output).slice(-STREAMED_CHARS) }));
  };
}

/** The caches that a check or a hook touches every time are named once. */
export function journalNews(run: Recording, entries: Entry[]): void {
  const news = entries.flatMap((entry) => {
    const uncovered = entry.uncovered?.filter(({ path, why }) => run.isFirstTime(`uncovered ${path} ${why}`)) ?? [];
    return entry.changes.length + uncovered.length > 0 ? { ...entry, uncovered } : [];
  });
  if (news.length > 0) run.journal.append(...news);
}

/** Journals whatever a hook does to the folder. Hooks are about the task's files, so those count as named. `unseen` ones do not run in the chat's shell. */
export async function withSnapshot<Result>(
  run: Observed,
  unseen: boolean,
  work: () => Promise<Result>,
): Promise<Result> {
  const named = [...new Set(run.journal.state.task?.changes.map(({ path }) => path))];
  const watching = await watch(run, { by: 'hook', unseen, named });
  return work().finally(() => watching.end((entries) => journalNews(run, entries)));
}
