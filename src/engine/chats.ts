import { randomBytes } from 'node:crypto';
import { overviewOf } from '../agent/overview.ts';
import { INITIAL } from '../agent/state.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { Pause } from '../protocol/events.ts';
import type { Grant } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { ChatRow } from '../store/chats.ts';
import { type Chat, loadChat } from './chat.ts';
import { INTERRUPTED } from './halt.ts';
import type { Services } from './services.ts';

export const UNTITLED = 'New chat';
const CHATS_IN_MEMORY = 8;

export type Chats = {
  /** `own` keeps the grant apart from the stored ones. A chat that is not `listed` is reached by its id alone. */
  create(grant: Grant | null, options?: { own?: boolean; listed?: boolean; title?: string }): Chat;
  /** A chat with no events yet, for a fork to `branch` or an import to fill. */
  blank(title: string, listed?: boolean): Chat;
  /** Up to date, even if another process has written to it. */
  get(id: string): Chat;
  view(id: string): ChatView;
  list(query?: string): ChatView[];
  rename(id: string, title: string): void;
  /** The caller holds the lease. */
  remove(id: string): void;
  /** Takes the chat's lease, and returns the function that releases it. */
  hold(id: string): () => void;
  /** Shows a pause that could not be stored, as on a full disk. */
  showUnstored(id: string, pause: Pause): void;
};

export function openChats({ store, publish }: Services): Chats {
  const loaded = new Map<string, Chat>();
  const held = new Set<string>();
  const unstored = new Map<string, Pause>();

  function rowOf(id: string): ChatRow {
    const row = store.chats.get(id);
    if (!row) throw new Problem(`There is no chat ${id}. "junior list" shows the chats.`);
    return row;
  }

  function viewOf({ id, title, updated, listed, overview }: ChatRow): ChatView {
    const abandoned = overview.status === 'running' && !held.has(id) && !store.leases.isHeld(id);
    return {
      id,
      title,
      updated,
      listed,
      ...overview,
      ...(abandoned && { status: 'paused', pause: unstored.get(id) ?? INTERRUPTED }),
    };
  }

  function get(id: string): Chat {
    const { head } = rowOf(id);
    const cached = loaded.get(id);
    if (cached?.head === head) return cached;
    const chat = loadChat(store, id, head, (events, before) => {
      const view = viewOf(rowOf(id));
      unstored.delete(id);
      publish({ notice: 'chat', chat: id, events, view });
      if (view.status !== overviewOf(before).status || events[0]?.parent === null)
        publish({ notice: 'changed', topic: 'chats' });
    });
    const idle = [...loaded.keys()].find((other) => !held.has(other));
    if (idle && loaded.size >= CHATS_IN_MEMORY) loaded.delete(idle);
    loaded.set(id, chat);
    return chat;
  }

  function blank(title: string, listed = true): Chat {
    const id = randomBytes(5).toString('hex');
    store.chats.add({ id, title, head: null, updated: Date.now(), listed, overview: overviewOf(INITIAL) });
    return get(id);
  }

  function announce(id: string): void {
    publish({ notice: 'chat', chat: id, events: [], view: viewOf(rowOf(id)) });
    publish({ notice: 'changed', topic: 'chats' });
  }

  return {
    get,
    blank,
    create(grant, { own, listed, title = UNTITLED } = {}) {
      const chat = blank(title, listed);
      chat.append({ type: 'chat.opened', grant, own });
      return chat;
    },
    view: (id) => viewOf(rowOf(id)),
    list: (query) => store.chats.list(query).map(viewOf),
    rename(id, title) {
      store.chats.rename(id, title);
      announce(id);
    },
    remove(id) {
      store.transaction(() => {
        store.log.remove(id);
        store.chats.remove(id);
      });
      loaded.delete(id);
      publish({ notice: 'changed', topic: 'chats' });
    },
    hold(id) {
      rowOf(id);
      if (held.has(id)) throw new Problem('This chat is busy. Stop its task, or wait for it, and try again.');
      const lease = store.leases.take(id);
      if (!lease) throw new Problem(`Chat ${id} is running in another Junior window or terminal.`);
      held.add(id);
      return () => {
        held.delete(id);
        lease.release();
      };
    },
    showUnstored(id, pause) {
      unstored.set(id, pause);
      announce(id);
    },
  };
}
