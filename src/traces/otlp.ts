/** Sends spans through the OpenTelemetry SDK. Loaded only when export is on. */
import { hash } from 'node:crypto';
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, TraceFlags, trace as tracing } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { AlwaysOnSampler, type ReadableSpan, TracerProvider } from '@opentelemetry/sdk-trace';
import type { App } from '../app/app.ts';
import type { TraceExport } from '../protocol/traces.ts';
import { type Described, describeSpan, describeTask, sharedAttributes } from './attributes.ts';
import { wholeFrameOf } from './frames.ts';
import { redactorFor } from './redact.ts';
import { linesOf } from './replay.ts';
import { eventsOf, tasksIn, traceOf } from './spans.ts';

const BATCH = 20;
const TIMEOUT_MS = 5_000;

type Delivery = { chat: string; since: number; head: number; settings: TraceExport; key?: string; signal: AbortSignal };

/**
 * Sends the spans that ended at event `since` or later, and the task's own once it has finished. Ids follow from the
 * events, so the parts that different processes send make one trace.
 */
export async function sendSpans(app: App, delivery: Delivery): Promise<void> {
  const { store } = app;
  const { chat, since, settings, signal } = delivery;
  const line = store.log.line(delivery.head);
  const started = tasksIn(line).at(-1);
  if (!started) return;
  const task = eventsOf(line, started);
  const redactor = await redactorFor(app, [...linesOf(store, chat, line).values()].flat());
  const trace = redactor.clean(traceOf(store, task));
  const idOf = (event: number | 'trace', length: number): string =>
    hash('sha256', `${chat} ${started.at} ${event}`).slice(0, length);
  const traceId = idOf('trace', 32);
  const root = tracing.setSpanContext(ROOT_CONTEXT, {
    traceId,
    spanId: idOf(started.id, 16),
    traceFlags: TraceFlags.SAMPLED,
  });

  const ended: ReadableSpan[] = [];
  let spanId = '';
  const provider = new TracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'junior' }),
    sampler: new AlwaysOnSampler(),
    idGenerator: { generateTraceId: () => traceId, generateSpanId: () => spanId },
    spanProcessors: [
      { onStart() {}, onEnd: (span) => void ended.push(span), forceFlush: async () => {}, shutdown: async () => {} },
    ],
  });
  const exporter = new OTLPTraceExporter({ ...addressOf(delivery), timeoutMillis: TIMEOUT_MS });
  const flush = (): Promise<void> =>
    new Promise((resolve, reject) =>
      exporter.export(ended.splice(0), ({ error }) => (error ? reject(error) : resolve())),
    );

  function record(id: number, { name, attributes }: Described, start: number, ms: number, failed: boolean): void {
    spanId = idOf(id, 16);
    const options = {
      startTime: new Date(start),
      kind: name.startsWith('chat ') ? SpanKind.CLIENT : SpanKind.INTERNAL,
      attributes: { ...sharedAttributes(chat, trace, settings.content), ...attributes },
    };
    const span = provider.getTracer('junior').startSpan(name, options, id === task.started.id ? ROOT_CONTEXT : root);
    if (failed) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(new Date(start + ms));
  }

  try {
    for (const span of trace.spans.filter(({ last }) => last >= since)) {
      signal.throwIfAborted();
      const frame = wholeFrameOf(store, span);
      await redactor.learn(frame.output);
      record(span.id, describeSpan(span, redactor.clean(frame), settings.content), span.start, span.ms, span.failed);
      if (ended.length >= BATCH) await flush();
    }
    const end = started.type === 'task.started' ? 'task.finished' : 'review.finished';
    const finished = task.events.find(({ type }) => type === end);
    if (finished && finished.id >= since)
      record(started.id, describeTask(trace, settings.content), started.at, finished.at - started.at, false);
    signal.throwIfAborted();
    if (ended.length > 0) await flush();
  } finally {
    void exporter.shutdown();
  }
}

function addressOf({ settings: { url, publicKey }, key }: Delivery): { url: string; headers: Record<string, string> } {
  const base = url.replace(/\/+$/, '').replace(/\/v1\/traces$/, '');
  if (!publicKey) return { url: `${base}/v1/traces`, headers: key ? { authorization: key } : {} };
  return {
    url: `${base.replace(/\/api\/public\/otel$/, '')}/api/public/otel/v1/traces`,
    headers: {
      authorization: `Basic ${Buffer.from(`${publicKey}:${key ?? ''}`).toString('base64')}`,
      'x-langfuse-ingestion-version': '4',
    },
  };
}
