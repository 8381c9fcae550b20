/** What the log says of a folder's sensors, across its chats. */
import { wordsOfUser } from '../protocol/approvals.ts';
import { SYNTAX } from '../protocol/checks.ts';
import type { SensorUse } from '../protocol/harness.ts';
import type { Store } from '../store/store.ts';
import type { Occurrence } from './lessons.ts';
import { recordOf } from './records.ts';

const CHATS_READ = 100;

function chatsIn(store: Store, folder: string): string[] {
  const chats = store.chats.list().filter(({ overview }) => overview.grant?.folder === folder);
  return chats.slice(0, CHATS_READ).map(({ id }) => id);
}

export function useOfSensors(store: Store, folder: string): SensorUse[] {
  const inTasks = chatsIn(store, folder).flatMap((chat) => store.log.recorded(chat, 'check.ran'));
  const runs = [...inTasks, ...recordOf(store, folder).health]
    .map(({ run }) => run)
    .filter(({ status }) => status !== 'skipped');
  return [...Map.groupBy(runs, ({ sensor }) => sensor)].map(([sensor, own]) => ({
    sensor,
    runs: own.length,
    fired: own.filter(({ status }) => status === 'failed').length,
    meanMs: own.reduce((sum, { ms }) => sum + ms, 0) / own.length,
  }));
}

/** Failed checks and the user's corrections, oldest first. A syntax error is a slip, which no rule would prevent. */
export function occurrencesIn(store: Store, folder: string): Occurrence[] {
  const { recorded } = store.log;
  const occurrences = chatsIn(store, folder).flatMap((chat) => {
    const tasks = recorded(chat, 'task.started');
    const failures = recorded(chat, 'check.ran').filter(({ run }) => run.status === 'failed' && run.sensor !== SYNTAX);
    const corrections = recorded(chat, 'approval.decided').filter(({ decision, parent }) => {
      const asked = wordsOfUser(decision) && parent !== null ? store.log.get(parent) : undefined;
      // Findings that were sent back are the reviewer's words, not the user's.
      return asked && !(asked.type === 'approval.requested' && asked.approval.kind === 'findings');
    });
    return [
      ...failures.map(({ id, at, run }) => ({ id, at, text: run.summary, sensor: run.sensor })),
      ...corrections.map(({ id, at, decision }) => ({ id, at, text: wordsOfUser(decision) })),
      ...recorded(chat, 'message.queued').map(({ id, at, text }) => ({ id, at, text })),
    ].map((event) => ({ ...event, task: tasks.findLast(({ id }) => id < event.id)?.id ?? 0 }));
  });
  return occurrences.sort((a, b) => a.id - b.id);
}
