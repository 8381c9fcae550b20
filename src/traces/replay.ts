/** Requests are not stored: each is rebuilt from the events before it, and checked against its recorded hash. */
import { reduce } from '../agent/reduce.ts';
import { hashRequest, renderRequest } from '../agent/render.ts';
import { INITIAL, isWorking } from '../agent/state.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import type { WireRequest } from '../protocol/model.ts';

export type Sent = { event: EventOf<'model.requested'>; rebuild(): WireRequest | undefined };

/** Every request of a chat. Rebuilding is left to the caller, who may want only a few. */
export function* requestsIn(line: ChatEvent[]): Generator<Sent> {
  let state = INITIAL;
  for (const event of line) {
    const before = state;
    if (event.type === 'model.requested')
      yield { event, rebuild: () => (isWorking(before) ? renderRequest(before, event.offer) : undefined) };
    state = reduce(state, event);
  }
}

export function isExact({ event }: Sent, request: WireRequest | undefined): boolean {
  return request !== undefined && hashRequest(request) === event.hash;
}

export type Replayed = { requests: number; firstDifference?: { number: number; event: number; at: number } };

export function replay(line: ChatEvent[]): Replayed {
  const all = [...requestsIn(line)];
  const at = all.findIndex((sent) => !isExact(sent, sent.rebuild()));
  const event = all[at]?.event;
  return { requests: all.length, firstDifference: event && { number: at + 1, event: event.id, at: event.at } };
}
