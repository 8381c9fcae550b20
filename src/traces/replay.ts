/** Joins the stored differences into the requests that were sent, and checks each against its recorded hash. */
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import type { WireRequest } from '../protocol/model.ts';
import { applyDifference, hashRequest } from '../store/requests.ts';
import type { Store } from '../store/store.ts';

export type Sent = { event: EventOf<'model.requested'>; request: WireRequest | undefined };

export function* requestsIn(line: ChatEvent[]): Generator<Sent> {
  let request: WireRequest | undefined;
  for (const event of line) {
    if (event.type !== 'model.requested') continue;
    request = applyDifference(request, event.difference);
    yield { event, request };
  }
}

export function isExact({ event, request }: Sent): boolean {
  return request !== undefined && hashRequest(request) === event.hash;
}

/** A chat's line, then those of its children and of theirs, by chat. */
export function linesOf(store: Store, chat: string, line: ChatEvent[] = store.lineOf(chat)): Map<string, ChatEvent[]> {
  const children = line.flatMap((event) => (event.type === 'child.started' ? [...linesOf(store, event.child)] : []));
  return new Map([[chat, line], ...children]);
}

export type Replayed = { requests: number; firstDifference?: { number: number; event: number; at: number } };

export function replay(...lines: ChatEvent[][]): Replayed {
  const all = lines
    .flatMap((line) => [...requestsIn(line).map((sent) => ({ event: sent.event, exact: isExact(sent) }))])
    .sort((a, b) => a.event.at - b.event.at);
  const at = all.findIndex(({ exact }) => !exact);
  const event = all[at]?.event;
  return { requests: all.length, firstDifference: event && { number: at + 1, event: event.id, at: event.at } };
}
