/** Stored runs. A run is its settings and its finished rounds; all else is worked out from those. */
import { EvalRun, Round } from '../protocol/evals.ts';
import { Problem } from '../protocol/problem.ts';
import type { RecordTable } from '../protocol/storage.ts';
import type { Store } from '../store/store.ts';

export const runsIn = (store: Store): RecordTable<EvalRun> => store.records('eval-run', EvalRun);
export const roundsOf = (store: Store, id: string): RecordTable<Round> => store.records(`eval-round:${id}`, Round);
export const roundKey = (name: string, round: number): string => `${round}:${name}`;
export const leaseOf = (id: string): string => `eval-${id}`;

/** A unit case has no model, so a second round could tell nothing new. */
export function roundsWanted(run: Pick<EvalRun, 'rounds'>, { level }: EvalRun['cases'][number]): number {
  return level === 'unit' ? 1 : run.rounds;
}

/** By its id, or a start of it that fits only one. */
export function findRun(store: Store, given: string): EvalRun {
  const runs = runsIn(store);
  const exact = runs.get(given);
  const [run, other] = exact ? [exact] : runs.list().filter(({ id }) => given && id.startsWith(given));
  if (!run) throw new Problem(`There is no eval run ${given}. "junior eval --runs" shows the runs.`);
  if (other) throw new Problem(`More than one run's id starts with ${given}. Give more of it.`);
  return run;
}

/** Returns the function that releases the run. */
export function holdRun(store: Store, id: string): () => void {
  const lease = store.leases.take(leaseOf(id));
  if (!lease) throw new Problem(`Eval run ${id} is in progress. Stop it, or wait for it.`);
  return lease.release;
}

export function forgetChat(store: Store, chat: string): void {
  store.removeChat(chat);
  store.leases.forget(chat);
}

/** Deletes the run with its traces. */
export function deleteRun(store: Store, id: string): void {
  const release = holdRun(store, id);
  try {
    const rounds = roundsOf(store, id);
    store.transaction(() => {
      for (const round of rounds.list()) {
        if (round.chat) forgetChat(store, round.chat);
        rounds.delete(roundKey(round.case, round.round));
      }
      runsIn(store).delete(id);
    });
  } finally {
    release();
  }
  store.leases.forget(leaseOf(id));
  store.collectBlobs();
}
