import type { ChatEvent } from '../protocol/events.ts';
import { RawReply, type WireRequest } from '../protocol/model.ts';
import type { Blobs } from '../protocol/storage.ts';
import type { Frame, Span } from '../protocol/traces.ts';
import { isExact, requestsIn, type Sent } from './replay.ts';

const pretty = (value: unknown): string => JSON.stringify(value, null, 2);

/** Returns the function that gives the frame of any span in `line`. */
export function framesOf(line: ChatEvent[], blobs: Blobs): (span: Pick<Span, 'id' | 'last'>) => Frame {
  const events = new Map(line.map((event) => [event.id, event]));
  let sent: Sent[] | undefined;
  const stored = (hash: string | undefined): string | undefined => {
    const bytes = hash === undefined ? undefined : blobs.get(hash);
    return bytes && new TextDecoder().decode(bytes);
  };
  const rawIn = (hash: string): RawReply | undefined => RawReply.safeParse(JSON.parse(stored(hash) ?? 'null')).data;

  function turn(id: number, ending: ChatEvent): Frame {
    sent ??= [...requestsIn(line)];
    const at = sent.findIndex(({ event }) => event.id === id);
    const [own, request, previous] = [sent[at], sent[at]?.rebuild(), sent[at - 1]?.rebuild()];
    const replied = ending.type === 'model.replied' ? { raw: rawIn(ending.raw), reply: ending.reply } : undefined;
    const output = pretty(
      replied?.reply ?? ('failure' in ending ? ending.failure : 'pause' in ending ? ending.pause : null),
    );
    if (!own || !request) return { input: '', output };
    const counts = { shared: sharedMessages(request, previous), previous: previous?.messages.length ?? 0 };
    return { input: pretty(request), output, call: { request, exact: isExact(own, request), ...counts, ...replied } };
  }

  return ({ id, last }) => {
    const [first, ending] = [events.get(id), events.get(last)];
    if (first?.type === 'model.requested' && ending) return turn(id, ending);
    switch (ending?.type) {
      case 'model.consulted': {
        const [request, raw] = [JSON.parse(stored(ending.request) ?? 'null') as WireRequest | null, rawIn(ending.raw)];
        return {
          input: pretty(request),
          output: pretty(raw ?? null),
          call: request ? { request, exact: true, shared: 0, previous: 0, raw } : undefined,
        };
      }
      case 'tool.finished':
        return { input: pretty(ending.call.args), output: stored(ending.result.full) ?? ending.result.text };
      case 'check.ran':
        return {
          input: ending.run.command ?? ending.run.path ?? '',
          output: stored(ending.run.full) ?? (ending.run.summary || ending.run.status),
        };
      case 'hook.ran':
        return { input: ending.run.command, output: ending.run.output || ending.run.status };
      case 'approval.decided':
        return {
          input: pretty(first?.type === 'approval.requested' ? first.approval : null),
          output: pretty(ending.decision),
        };
      default:
        return { input: '', output: '' };
    }
  };
}

function sharedMessages({ messages }: WireRequest, previous: WireRequest | undefined): number {
  const differs = messages.findIndex(
    (message, at) => JSON.stringify(message) !== JSON.stringify(previous?.messages[at]),
  );
  return differs < 0 ? messages.length : differs;
}
