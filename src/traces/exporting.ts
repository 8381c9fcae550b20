/** Exports a task's new spans whenever it comes to rest. Nothing that a task does waits for this. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { App } from '../app/app.ts';
import { messageOf, Problem } from '../protocol/problem.ts';
import { TraceExport } from '../protocol/traces.ts';

const KEY = 'trace-key';
/** How long closing waits for spans that are on their way. */
const PARTING_MS = 2_000;

export type Exporting = {
  settings(): Promise<TraceExport & { hasKey: boolean; failure?: string }>;
  configure(settings: TraceExport, key: string | undefined): Promise<void>;
  undo(): Promise<void>;
};

export function startExporting(app: App, onFailure: (message: string) => void = () => {}): Exporting {
  const { store, secrets } = app;
  const table = store.records('trace-export', TraceExport);
  const current = (): TraceExport => table.get('user') ?? TraceExport.parse({});
  /** Each chat's first event that has not been exported. */
  const unsent = new Map<string, number>();
  const closing = new AbortController();
  let queue: Promise<void> = Promise.resolve();
  let failure: string | undefined;
  /** Ends what is being sent under settings that no longer hold. */
  let unchanged = new AbortController();
  let previous: { settings: TraceExport; key: string } | undefined;

  async function send(chat: string, since: number, head: number): Promise<void> {
    const [settings, signal] = [current(), AbortSignal.any([closing.signal, unchanged.signal])];
    const [{ sendSpans }, key] = await Promise.all([import('./otlp.ts'), secrets.get(KEY)]);
    // Another process may have changed the address, and the key with it, in the meantime.
    if (!settings.enabled || current().url !== settings.url) return;
    await sendSpans(app, { chat, since, head, settings, key, signal }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    failure = undefined;
  }

  /** A key belongs to its address. At no moment is one address's key stored beside another. */
  async function configure(settings: TraceExport, key: string | undefined): Promise<void> {
    if (settings.enabled && !settings.url) throw new Problem('Give the address to send traces to.');
    if (key && /[^ -~]/.test(key))
      throw new Problem('The key holds a line break or another character that cannot be sent. Enter it again.');
    previous = { settings: current(), key: (await secrets.get(KEY)) ?? '' };
    if (previous.key && (key !== undefined || settings.url !== previous.settings.url)) await secrets.delete(KEY);
    table.put('user', settings);
    unchanged.abort();
    unchanged = new AbortController();
    if (key) await secrets.set(KEY, key);
    failure = undefined;
    app.changed('settings');
  }

  function fail(why: string): void {
    if (closing.signal.aborted) return;
    failure = `Traces could not be sent to ${current().url}: ${why}`;
    onFailure(failure);
    app.changed('settings');
  }

  app.subscribe((notice) => {
    if (notice.notice !== 'chat') return;
    const since = unsent.get(notice.chat) ?? notice.events[0]?.id;
    // A review comes to rest with no event.
    const head = notice.events.at(-1)?.id ?? store.chats.get(notice.chat)?.head;
    if (since === undefined || !head) return;
    unsent.set(notice.chat, since);
    if (notice.view.status === 'running') return;
    unsent.delete(notice.chat);
    if (current().enabled)
      queue = queue.then(() => send(notice.chat, since, head)).catch((error) => fail(messageOf(error) || 'no answer'));
  });

  app.onClose(async () => {
    const late = sleep(PARTING_MS, true, { signal: closing.signal }).catch(() => false);
    if (await Promise.race([queue, late])) fail('no answer');
    closing.abort();
  });

  return {
    settings: async () => ({ ...current(), hasKey: (await secrets.get(KEY)) !== undefined, failure }),
    configure,
    undo: async () => previous && configure(previous.settings, previous.key),
  };
}
