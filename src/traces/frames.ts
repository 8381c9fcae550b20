import type { ChatEvent, EventOf } from '../protocol/events.ts';
import { RawReply, type WireRequest } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { Frame, Span } from '../protocol/traces.ts';
import { sharedMessages } from '../store/requests.ts';
import type { Store } from '../store/store.ts';
import { isExact } from './replay.ts';

const pretty = (value: unknown): string => JSON.stringify(value, null, 2);

/** It reads the span's own events and request, so its cost does not grow with the chat. */
export function frameOf({ log, blobs }: Store, span: Pick<Span, 'id' | 'last'>): Frame {
  const stored = (hash: string | undefined): string | undefined => {
    const bytes = hash === undefined ? undefined : blobs.get(hash);
    return bytes && new TextDecoder().decode(bytes);
  };
  const rawIn = (hash: string): RawReply | undefined => RawReply.safeParse(JSON.parse(stored(hash) ?? 'null')).data;

  function turn(event: EventOf<'model.requested'>, ending: ChatEvent): Frame {
    const request = log.requestAt(event.id);
    const replied = ending.type === 'model.replied' ? { raw: rawIn(ending.raw), reply: ending.reply } : undefined;
    const output = pretty(
      replied?.reply ?? ('failure' in ending ? ending.failure : 'pause' in ending ? ending.pause : null),
    );
    if (!request) return { input: '', output };
    const keep = event.difference?.keep ?? 0;
    const before = keep > 0 ? undefined : log.requestAt(event.parent);
    const counts = {
      shared: before ? sharedMessages(before, request) : keep,
      previous: before?.messages.length ?? keep,
    };
    return {
      input: pretty(request),
      output,
      call: { request, exact: isExact({ event, request }), ...counts, ...replied },
    };
  }

  const [first, ending] = [log.get(span.id), log.get(span.last)];
  if (!ending) throw new Problem('That frame is no longer part of this chat.');
  if (first?.type === 'model.requested') return turn(first, ending);
  if (ending.type === 'model.consulted') {
    const [request, raw] = [JSON.parse(stored(ending.request) ?? 'null') as WireRequest | null, rawIn(ending.raw)];
    const call = request ? { request, exact: true, shared: 0, previous: 0, raw } : undefined;
    return { input: pretty(request), output: pretty(raw ?? null), call };
  }
  if (ending.type === 'tool.finished')
    return { input: pretty(ending.call.args), output: stored(ending.result.full) ?? ending.result.text };
  if (ending.type === 'check.ran') {
    const { command, path = '', full, summary, status } = ending.run;
    return { input: command ?? path, output: stored(full) ?? (summary || status) };
  }
  if (ending.type === 'hook.ran') return { input: ending.run.command, output: ending.run.output || ending.run.status };
  return {
    input: pretty(first?.type === 'approval.requested' ? first.approval : null),
    output: pretty(ending.type === 'approval.decided' ? ending.decision : null),
  };
}
