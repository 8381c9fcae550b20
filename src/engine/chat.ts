import { overviewOf } from '../agent/overview.ts';
import { reduce, replayState } from '../agent/reduce.ts';
import { INITIAL, isWorking, type State, type Working } from '../agent/state.ts';
import type { ChatEvent, EventBody } from '../protocol/events.ts';
import type { Store } from '../store/store.ts';

/** A chat's log and the state that it folds into. Only the holder of the chat's lease may append. */
export type Chat = {
  readonly id: string;
  readonly head: number | null;
  readonly state: State;
  /** The state, in the middle of a task. */
  readonly working: Working;
  /** Stores the events, all or none, and only then tells anyone of them. */
  append(...bodies: EventBody[]): ChatEvent[];
  /** The same, but as a new branch from an earlier event, which moves the head. */
  branch(from: number, ...bodies: EventBody[]): ChatEvent[];
};

export function loadChat(
  store: Store,
  id: string,
  start: number | null,
  onEvents: (events: ChatEvent[], before: State) => void,
): Chat {
  let head = start;
  let state = start === null ? INITIAL : replayState(store.log.line(start));

  function write(parent: number | null, from: State, bodies: EventBody[]): ChatEvent[] {
    const events: ChatEvent[] = [];
    const next = store.transaction(() => {
      for (const body of bodies) events.push(store.log.insert(id, events.at(-1)?.id ?? parent, body));
      const folded = events.reduce(reduce, from);
      const last = events.at(-1);
      if (last) store.chats.move(id, last.id, overviewOf(folded));
      return folded;
    });
    const before = state;
    state = next;
    head = events.at(-1)?.id ?? head;
    if (events.length > 0) onEvents(events, before);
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
