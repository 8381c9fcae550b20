/** Waits for a server that is loading its model, is busy, or has said when to come back. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ModelFailure } from './failure.ts';

type Waiting = {
  signal: AbortSignal;
  /** The longest wait in all. */
  seconds: number;
  onWait(why: 'loading' | 'busy', label: string): void;
};

const FIRST_WAIT_MS = 500;
/** A model is used as soon as it has loaded, while a busy server is left in peace. */
const LONGEST_WAIT_MS = { loading: 2_000, busy: 15_000 };
/** A server that names no time may be out of credit, or a proxy with nothing behind it. */
const BUSY_SECONDS = 75;

/** Throws the last failure once the time is spent, and at once if the server names a later time than that. */
export async function whenReady<Result>(attempt: () => Promise<Result>, waiting: Waiting): Promise<Result> {
  const { signal, seconds, onWait } = waiting;
  for (let waits = 0, waitedMs = 0; ; waits++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ModelFailure)) throw error;
      const { kind, message } = error.failure;
      if (kind !== 'loading' && kind !== 'busy') throw error;
      const askedMs = retryAfterMs(error.refusal?.retryAfter, Date.now());
      const asked = askedMs === undefined ? '' : `It asks for a wait of ${Math.ceil(askedMs / 1_000)} s.`;
      const backOffMs = Math.min(FIRST_WAIT_MS * 2 ** waits, LONGEST_WAIT_MS[asked ? 'loading' : kind]);
      const ms = Math.max(askedMs ?? 0, backOffMs);
      const limit = kind === 'busy' && !asked ? Math.min(seconds, BUSY_SECONDS) : seconds;
      const said = message.replace(/(?<![.!?])$/, '.');
      if (waitedMs + ms > limit * 1_000) {
        const why = asked || `Junior waited ${Math.round(waitedMs / 1_000)} s.`;
        // A task that paused for a loading server goes on by itself, which could be before the time that was named.
        throw new ModelFailure({
          ...error.failure,
          kind: asked ? 'busy' : kind,
          message: `${said} ${why} Resume later.`,
        });
      }
      onWait(kind, `${said} ${asked || 'Junior waits for it.'}`);
      await sleep(ms, undefined, { signal });
      waitedMs += ms;
    }
  }
}

/** The header holds seconds or a date. Undefined where it holds neither. */
export function retryAfterMs(header: string | null | undefined, now: number): number | undefined {
  const value = header?.trim() ?? '';
  if (/^\d{1,12}(\.\d+)?$/.test(value)) return Math.ceil(Number(value) * 1_000);
  // `Date.parse` makes a date of almost anything, and takes the one form of HTTP that names no zone as local time.
  if (!/\d\d:\d\d:\d\d/.test(value)) return undefined;
  const date = Date.parse(/:\d\d \d{4}$/.test(value) ? `${value} GMT` : value);
  return Number.isNaN(date) ? undefined : Math.max(0, date - now);
}
