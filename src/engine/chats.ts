import { randomBytes } from 'node:crypto';
import { overviewOf } from '../agent/overview.ts';
import { reduce, replayState } from '../agent/reduce.ts';
import { INITIAL, isWorking, type State, type Working } from '../agent/state.ts';
import { withFinalWords } from '../agent/wording.ts';
import type { AccessQuestion, AccessScope } from '../protocol/approvals.ts';
import { type ChatView, DeletedChat } from '../protocol/chats.ts';
import type { ChatEvent, EventBody, Pause } from '../protocol/events.ts';
import type { Grant } from '../protocol/files.ts';
import type { FormAnswer, ServerQuestion } from '../protocol/forms.ts';
import { Problem } from '../protocol/problem.ts';
import type { ChatRow } from '../store/chats.ts';
import type { Store } from '../store/store.ts';
import { openWatcher } from './elsewhere.ts';
import { INTERRUPTED } from './halt.ts';
import { type HeldQuestions, openHeldQuestions } from './held.ts';
import { withMasks } from './masking.ts';
import type { Services } from './services.ts';

export const UNTITLED = 'New chat';
const CHATS_IN_MEMORY = 8;

/** A chat's log and the state that it folds into. Only the holder of the chat's lease may append. */
export type Chat = {
  readonly id: string;
  readonly head: number | null;
  readonly state: State;
  /** The state, in the middle of a task. */
  readonly working: Working;
  /** Stores the events, all or none, and only then tells anyone of them. */
  append: (...bodies: EventBody[]) => ChatEvent[];
  /** The same, but as a new branch from an earlier event, which moves the head. */
  branch(from: number, ...bodies: EventBody[]): ChatEvent[];
};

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
  /** Oldest first. They are in no list, and cannot be viewed. */
  deleted(): DeletedChat[];
  /** Null restores it. */
  setDeleted(id: string, deleted: DeletedChat | null): void;
  /** For good. The caller holds the lease. */
  remove(id: string): void;
  /** Takes the chat's lease, and returns the function that releases it. */
  hold(id: string): () => void;
  /** Shows a pause that could not be stored, as on a full disk. */
  showUnstored(id: string, pause: Pause): void;
  /** Shows the chat as running a review, until the returned function is called. */
  showReviewing(id: string): () => void;
  /** Tells of what other processes add to the chat too, until the returned function is called. */
  watch(id: string): () => void;
  /** Null is a refusal. */
  questions: HeldQuestions<AccessQuestion, AccessScope | null>;
  forms: HeldQuestions<ServerQuestion, FormAnswer>;
};

export function refuseChild({ id, state: { owner } }: Chat): void {
  if (owner) throw new Problem(`Chat ${id} is a part of chat ${owner}, and goes on or is deleted with it.`);
}

export function openChats({ store, publish }: Services): Chats {
  const loaded = new Map<string, Chat>();
  const held = new Set<string>();
  const unstored = new Map<string, Pause>();
  const reviewing = new Set<string>();
  const deleted = store.records('deleted-chat', DeletedChat);
  const questions: Chats['questions'] = openHeldQuestions(announce);
  const forms: Chats['forms'] = openHeldQuestions(announce);
  const watcher = openWatcher(store, publish, (row) => viewOf(row));

  function rowOf(id: string): ChatRow {
    const row = store.chats.get(id);
    if (!row) throw new Problem(`There is no chat ${id}.`, undefined, '"junior list" shows the chats.');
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
      ...(questions.current(id) && { held: questions.current(id) }),
      ...(forms.current(id) && { form: forms.current(id) }),
      ...(reviewing.has(id) && { status: 'running', reviewing: true }),
      ...(abandoned && { status: 'paused', pause: unstored.get(id) ?? INTERRUPTED }),
    };
  }

  function get(id: string): Chat {
    const { head } = rowOf(id);
    const cached = loaded.get(id);
    if (cached?.head === head) return cached;
    watcher.look(id);
    const chat: Chat = loadChat(store, id, head, (events, before) => {
      // A child's work shows through its owner.
      if (chat.state.owner) return;
      const view = viewOf(rowOf(id));
      unstored.delete(id);
      watcher.toldOf(view, events);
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
    questions,
    forms,
    watch: watcher.watch,
    create(grant, { own, listed, title = UNTITLED } = {}) {
      const chat = blank(title, listed);
      chat.append({ type: 'chat.opened', grant, own });
      return chat;
    },
    view(id) {
      if (deleted.get(id))
        throw new Problem(
          `Chat ${id} was deleted. It can be restored from "Recently deleted", in the window's sidebar.`,
        );
      return viewOf(rowOf(id));
    },
    list: (query) => store.chats.list(query).flatMap((row) => (deleted.get(row.id) ? [] : viewOf(row))),
    deleted: deleted.list,
    setDeleted(id, record) {
      if (record) deleted.put(id, record);
      else deleted.delete(id);
      publish({ notice: 'changed', topic: 'chats' });
    },
    rename(id, title) {
      store.chats.rename(id, title);
      announce(id);
    },
    remove(id) {
      store.transaction(() => {
        store.removeChat(id);
        deleted.delete(id);
      });
      loaded.delete(id);
      publish({ notice: 'changed', topic: 'chats' });
    },
    hold(id) {
      refuseChild(get(id));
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
    showReviewing(id) {
      reviewing.add(id);
      announce(id);
      return () => {
        reviewing.delete(id);
        announce(id);
      };
    },
  };
}

function loadChat(
  store: Store,
  id: string,
  start: number | null,
  onEvents: (events: ChatEvent[], before: State) => void,
): Chat {
  let head = start;
  let state = start === null ? INITIAL : replayState(store.log.line(start));

  function write(parent: number | null, from: State, bodies: EventBody[]): ChatEvent[] {
    const events: ChatEvent[] = [];
    if (bodies.length === 0) return events;
    const next = store.transaction(() => {
      let folded = from;
      for (const body of bodies) {
        const event = store.log.insert(
          id,
          events.at(-1)?.id ?? parent,
          withFinalWords(folded, withMasks(folded, body)),
        );
        events.push(event);
        folded = reduce(folded, event);
      }
      const last = events.at(-1);
      if (last) store.chats.move(id, last.id, overviewOf(folded));
      return folded;
    });
    const before = state;
    state = next;
    head = events.at(-1)?.id ?? head;
    onEvents(events, before);
    return events;
  }

  return {
    id,
    get head() {
      return head;
    },
    get state() {
      return state;
    },
    get working() {
      if (!isWorking(state)) throw new Error('The chat has no task in progress.');
      return state;
    },
    append: (...bodies) => write(head, state, bodies),
    branch: (from, ...bodies) => write(from, replayState(store.log.line(from)), bodies),
  };
}
