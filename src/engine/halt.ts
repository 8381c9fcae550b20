import type { State } from '../agent/state.ts';
import { ModelFailure } from '../model/failure.ts';
import type { Pause } from '../protocol/events.ts';
import { messageOf, Problem } from '../protocol/problem.ts';
import type { Store } from '../store/store.ts';

/** A failure that already knows how it pauses the task. */
export class Halt extends Problem {
  readonly pause: Pause;

  constructor(pause: Pause) {
    super(pause.message, pause.detail);
    this.pause = pause;
  }
}

export const STOPPED: Pause = { reason: 'stopped', message: 'You stopped this task.' };
export const INTERRUPTED: Pause = { reason: 'interrupted', message: 'Junior closed while this task was running.' };

export function revoked(folder: string): Pause {
  return { reason: 'folder', message: `Junior's access to ${folder} was revoked. Grant the folder again to go on.` };
}

/** A chat that was opened on a stored grant follows that grant, and halts once it is revoked. */
export function grantInForce(store: Store, { grant, ownGrant }: State): State['grant'] {
  if (!grant || ownGrant) return grant;
  const stored = store.grants.get(grant.folder);
  if (!stored) throw new Halt(revoked(grant.folder));
  return stored;
}

export function pauseFor(error: unknown, store: Store, reason: Pause['reason'] = 'failed'): Pause {
  if (error instanceof Halt) return error.pause;
  if (error instanceof ModelFailure) {
    const { kind, message, detail } = error.failure;
    return { reason: 'model', message, detail, failure: kind };
  }
  const problem = error instanceof Problem ? error : store.explain(error);
  if (problem) return { reason, message: problem.message, detail: problem.detail };
  return {
    reason,
    message: `Junior hit an unexpected error: ${messageOf(error)}`,
    detail: error instanceof Error ? error.stack : undefined,
  };
}
