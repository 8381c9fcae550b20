/** Follows chats that run in another process. Nothing tells this one of their events, so it looks. */
import type { ChatView } from '../protocol/chats.ts';
import type { ChatEvent } from '../protocol/events.ts';
import { unlessFailed } from '../protocol/problem.ts';
import type { Notice } from '../protocol/wire.ts';
import type { ChatRow } from '../store/chats.ts';
import type { Store } from '../store/store.ts';

type Watcher = {
  watch(id: string): () => void;
  /** Tells of what has happened to a watched chat since the last notice. */
  look(id: string): void;
  /** This process has given notice of these itself. */
  toldOf(view: ChatView, events: ChatEvent[]): void;
};

const LOOK_MS = 300;
const MOST_NEWS = 500;

export function openWatcher(
  store: Store,
  publish: (notice: Notice) => void,
  viewOf: (row: ChatRow) => ChatView,
): Watcher {
  const watched = new Map<string, { head: number | null; status: ChatView['status']; watchers: number }>();

  function look(id: string): void {
    const known = watched.get(id);
    const row = known && store.chats.get(id);
    if (!row) return;
    const view = viewOf(row);
    const [moved, changed] = [row.head !== known.head, view.status !== known.status];
    const line = moved ? store.log.line(row.head, MOST_NEWS) : [];
    // After a rewind the first of these has another parent than the last head, which makes a reader start over.
    const events = line.filter((event) => event.id > (known.head ?? 0));
    Object.assign(known, { head: row.head, status: view.status });
    if (moved || changed) publish({ notice: 'chat', chat: id, events, view });
    if (changed) publish({ notice: 'changed', topic: 'chats' });
  }

  return {
    look,
    toldOf({ id, status }, events) {
      const known = watched.get(id);
      if (known) Object.assign(known, { head: events.at(-1)?.id ?? known.head, status });
    },
    watch(id) {
      const row = store.chats.get(id);
      if (!row) return () => {};
      const known = watched.get(id) ?? { head: row.head, status: viewOf(row).status, watchers: 0 };
      watched.set(id, known);
      known.watchers++;
      // A database that is busy or closed just now is looked at again.
      const timer = setInterval(() => unlessFailed(() => look(id)), LOOK_MS).unref();
      return () => {
        clearInterval(timer);
        if (--known.watchers === 0) watched.delete(id);
      };
    },
  };
}
