import { RawReply, type WireMessage } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import { goalLine } from '../protocol/results.ts';
import type { Frame, SentRequest, Span, WholeFrame } from '../protocol/traces.ts';
import { sharedMessages } from '../store/requests.ts';
import type { Store } from '../store/store.ts';
import { isExact } from './replay.ts';

const pretty = (value: unknown): string => JSON.stringify(value, null, 2);

type SpanEvents = Pick<Span, 'id' | 'last'>;

function textIn({ blobs }: Store, hash: string | undefined): string | undefined {
  const bytes = hash === undefined ? undefined : blobs.get(hash);
  return bytes && new TextDecoder().decode(bytes);
}

export function requestOf(store: Store, id: number): SentRequest | undefined {
  const event = store.log.get(id);
  if (event?.type === 'model.consulted') {
    const text = textIn(store, event.request);
    return text ? { request: JSON.parse(text), exact: true, shared: 0, previous: 0 } : undefined;
  }
  const request = event?.type === 'model.requested' && store.log.requestAt(id);
  if (!request) return undefined;
  const keep = event.difference?.keep ?? 0;
  const before = keep > 0 ? undefined : store.log.requestAt(event.parent);
  const [shared, previous] = before ? [sharedMessages(before, request), before.messages.length] : [keep, keep];
  return { request, exact: isExact({ event, request }), shared, previous };
}

export function wholeFrameOf(store: Store, span: SpanEvents): WholeFrame {
  const { call, ...frame } = frameOf(store, span);
  const sent = requestOf(store, span.id);
  return sent
    ? { ...frame, input: pretty(sent.request), call: { ...sent, raw: call?.raw, reply: call?.reply } }
    : frame;
}

/** It reads the span's own two events, so its cost does not grow with the chat. */
export function frameOf(store: Store, span: SpanEvents): Frame {
  const [first, ending] = [store.log.get(span.id), store.log.get(span.last)];
  if (!ending) throw new Problem('That frame is no longer part of this chat.');
  const stored = (hash: string | undefined): string | undefined => textIn(store, hash);
  const raw = 'raw' in ending ? RawReply.safeParse(JSON.parse(stored(ending.raw) ?? 'null')).data : undefined;
  if (first?.type === 'model.requested') {
    const { keep = 0, add = [] } = first.difference ?? {};
    const reply = 'reply' in ending ? ending.reply : undefined;
    const output = pretty(reply ?? ('failure' in ending ? ending.failure : 'pause' in ending ? ending.pause : null));
    return { input: '', output, call: { kept: keep, added: add as WireMessage[], raw, reply } };
  }
  if (ending.type === 'model.consulted') {
    const added = requestOf(store, ending.id)?.request.messages ?? [];
    return { input: '', output: pretty(raw ?? null), call: { kept: 0, added, raw } };
  }
  if (ending.type === 'tool.finished')
    return { input: pretty(ending.call.args), output: stored(ending.result.full) ?? ending.result.text };
  if (ending.type === 'check.ran') {
    const { command, path = '', full, summary, status } = ending.run;
    return { input: command ?? path, output: stored(full) ?? (summary || status) };
  }
  if (ending.type === 'goal.ran') {
    const { runs } = ending.run;
    const outputs = runs.map(({ full, summary }) => stored(full) ?? summary);
    return {
      input: runs.map(({ command }) => command).join('\n'),
      output: [goalLine(ending.run), ...outputs].join('\n'),
    };
  }
  if (ending.type === 'hook.ran') return { input: ending.run.command, output: ending.run.output || ending.run.status };
  return {
    input: pretty(first?.type === 'approval.requested' ? first.approval : null),
    output: pretty(ending.type === 'approval.decided' ? ending.decision : null),
  };
}
