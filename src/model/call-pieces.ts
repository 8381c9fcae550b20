/** Joins streamed pieces into tool calls. Servers omit, repeat and reuse both ids and indexes, so neither is trusted. */

export type CallPiece = {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
};

export type StreamedCall = { index?: number; id?: string; name: string; arguments: string };

/** Adds a piece to the call that it belongs to, and returns the argument text that it brought. */
export function addPiece(calls: StreamedCall[], piece: CallPiece, offered: string[]): string {
  const given = piece.function?.arguments ?? '';
  const next: StreamedCall = {
    index: piece.index ?? undefined,
    id: piece.id || undefined,
    name: piece.function?.name ?? '',
    arguments: typeof given === 'string' ? given : JSON.stringify(given),
  };
  const call = likeliestOwner(calls, next);
  const restOfName = call !== undefined && continuesName(call, next, offered);
  if (!call || (!restOfName && startsAnother(call, next))) {
    calls.push(next);
  } else {
    call.name = restOfName ? call.name + next.name : call.name || next.name;
    call.id ??= next.id;
    call.arguments += next.arguments;
  }
  return next.arguments;
}

/** The calls, less the empty pieces and closing echoes that some servers send. */
export function finishedCalls(calls: StreamedCall[]): { id?: string; name: string; arguments: string }[] {
  const isEcho = (call: StreamedCall, before?: StreamedCall): boolean =>
    !call.name || (call.name === before?.name && call.id === before.id && call.index === before.index);
  return calls
    .filter((call, at) => call.arguments !== '' || !isEcho(call, calls[at - 1]))
    .map(({ id, name, arguments: text }) => ({ ...(id && { id }), name, arguments: text }));
}

function likeliestOwner(calls: StreamedCall[], { id, index }: StreamedCall): StreamedCall | undefined {
  const sameId = (call: StreamedCall): boolean => id !== undefined && call.id === id;
  const sameIndex = (call: StreamedCall): boolean => index !== undefined && call.index === index;
  return (
    calls.findLast((call) => sameId(call) && sameIndex(call)) ??
    calls.findLast(sameId) ??
    calls.findLast(sameIndex) ??
    calls.at(-1)
  );
}

function continuesName(call: StreamedCall, next: StreamedCall, offered: string[]): boolean {
  if (!next.name || call.arguments || offered.includes(call.name) || differ(call.index, next.index)) return false;
  return offered.some((name) => name.startsWith(call.name + next.name));
}

function startsAnother(call: StreamedCall, next: StreamedCall): boolean {
  const moved = differ(call.index, next.index);
  if (!next.name) return moved && isClosed(call.arguments);
  if (!call.name) return moved;
  if (moved || call.name !== next.name || isClosed(call.arguments)) return true;
  return differ(call.id, next.id) && /^\s*(\{|$)/.test(next.arguments);
}

function differ<Value>(one: Value | undefined, other: Value | undefined): boolean {
  return one !== undefined && other !== undefined && one !== other;
}

/** Whether the text is a whole object, judged by its braces alone, since it may be slightly wrong JSON. */
function isClosed(text: string): boolean {
  if (!text.trimEnd().endsWith('}')) return false;
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '\\') at++;
    else if (char === '"') quoted = !quoted;
    else if (!quoted && char === '{') depth++;
    else if (!quoted && char === '}') depth--;
  }
  return depth <= 0 && !quoted;
}
