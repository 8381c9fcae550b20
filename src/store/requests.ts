/** Requests are stored as differences. Rebuilding one joins stored pieces, and runs nothing that could change. */

import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { imageAt } from '../protocol/images.ts';
import type { RequestDifference, WireMessage, WirePart, WireRequest } from '../protocol/model.ts';
import type { Blobs } from '../protocol/storage.ts';
import { dataUrlOf } from '../system/images.ts';

export function hashRequest(request: WireRequest): string {
  return hash('sha256', JSON.stringify(request), 'base64url');
}

/** A request that does not extend the previous one is stored whole, which bounds the way back to a whole one. */
export function differenceOf(previous: WireRequest | undefined, request: WireRequest): RequestDifference {
  const { messages, ...fields } = request;
  const extending =
    previous &&
    isSame(Object.keys(previous), Object.keys(request)) &&
    sharedMessages(previous, request) === previous.messages.length;
  // The empty list holds the messages' place among the keys.
  if (!extending) return { keep: 0, add: messages, fields: { ...request, messages: [] } };
  const keep = previous.messages.length;
  const changed = Object.entries(fields).filter(([name, value]) => !isSame(value, previous[name]));
  return { keep, add: messages.slice(keep), fields: Object.fromEntries(changed) };
}

/** Undefined where a piece is missing. */
export function applyDifference(
  previous: WireRequest | undefined,
  difference: RequestDifference | undefined,
): WireRequest | undefined {
  if (!difference || (difference.keep > 0 && !previous)) return undefined;
  const { keep, add, fields } = difference;
  const messages = (previous?.messages.slice(0, keep) ?? []).concat(add as WireMessage[]);
  return { ...(keep > 0 && previous), ...fields, messages } as WireRequest;
}

/** The request as it is sent, with each image's bytes in the place of its address. */
export function withImageData(request: WireRequest, blobs: Blobs): WireRequest {
  function filled(part: WirePart): WirePart {
    if (part.type === 'text') return part;
    const url = dataUrlOf(blobs, imageAt(part.image_url.url));
    return url ? { ...part, image_url: { url } } : { type: 'text', text: '[An image that is no longer stored.]' };
  }
  const messages = request.messages.map((message) =>
    message.role === 'assistant' || typeof message.content === 'string'
      ? message
      : { ...message, content: message.content.map(filled) },
  );
  return { ...request, messages };
}

/** Compares two values as the log would hold them. */
export function isStoredAlike(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}

/** How many messages two requests start with alike. */
export function sharedMessages(previous: WireRequest, { messages }: WireRequest): number {
  const differs = messages.findIndex((message, at) => !isSame(message, previous.messages[at]));
  return differs < 0 ? messages.length : differs;
}

/** Whether two values would be the same JSON, the order of keys included. Writing it out would copy the whole context. */
function isSame(a: unknown, b: unknown): boolean {
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return a === b;
  const [left, right] = [Object.entries(a), Object.entries(b)];
  const alike = left.length === right.length && Array.isArray(a) === Array.isArray(b);
  return alike && left.every(([key, value], at) => key === right[at]?.[0] && isSame(value, right[at][1]));
}
