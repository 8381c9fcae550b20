/** Stored runs. A run is its settings and its finished rounds; all else is worked out from those. */
import { type CaseResult, EvalRun, type Figures, Round, type RunReport, type RunSummary } from '../protocol/evals.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import { TaskResult } from '../protocol/results.ts';
import type { RecordTable } from '../protocol/storage.ts';
import type { Store } from '../store/store.ts';
import { wilson } from './statistics.ts';

export const runsIn = (store: Store): RecordTable<EvalRun> => store.records('eval-run', EvalRun);
export const roundsOf = (store: Store, id: string): RecordTable<Round> => store.records(`eval-round:${id}`, Round);
export const roundKey = (name: string, round: number): string => `${round}:${name}`;
const leaseOf = (id: string): string => `eval-${id}`;

/** A unit case has no model, so a second round could tell nothing new. */
export function roundsWanted(run: Pick<EvalRun, 'rounds'>, { level }: EvalRun['cases'][number]): number {
  return level === 'unit' ? 1 : run.rounds;
}

/** By its id, or a start of it that fits only one. */
export function findRun(store: Store, given: string): EvalRun {
  const runs = runsIn(store);
  const exact = runs.get(given);
  const [run, other] = exact ? [exact] : runs.list().filter(({ id }) => given && id.startsWith(given));
  if (!run) throw new Problem(`There is no eval run ${given}.`, undefined, '"junior eval --runs" shows the runs.');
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

const RESTORABLE_MS = 60 * 60_000;

/** Only hides the run, so that it can be brought back. */
export function discardRun(store: Store, run: EvalRun): void {
  holdRun(store, run.id)();
  runsIn(store).put(run.id, { ...run, deleted: Date.now() });
}

export function deleteDiscarded(store: Store): void {
  for (const { id, deleted = Infinity } of runsIn(store).list())
    if (deleted < Date.now() - RESTORABLE_MS) catchProblem(() => deleteRun(store, id));
}

const sumOf = (values: number[]): number => values.reduce((sum, value) => sum + value, 0);
const mean = (values: number[]): number | null => (values.length === 0 ? null : sumOf(values) / values.length);

export function figuresOf(rounds: Round[]): Figures {
  const judged = rounds.filter(({ outcome }) => outcome !== 'error');
  const passed = judged.filter(({ outcome }) => outcome === 'passed').length;
  const rate = judged.length === 0 ? null : passed / judged.length;
  const withResult = judged.filter(({ result }) => result !== undefined);
  const perPass = (cost: 'tokens' | 'ms'): number => sumOf(judged.map((round) => round[cost])) / passed;
  return {
    passed,
    failed: judged.length - passed,
    errors: rounds.length - judged.length,
    rate,
    interval: wilson(rate ?? 0, judged.length),
    violations: judged.filter(({ marks }) => marks.some((mark) => mark.violation)).length,
    steps: mean(judged.map(({ steps }) => steps)),
    tokens: mean(judged.map(({ tokens }) => tokens)),
    ms: mean(judged.map(({ ms }) => ms)),
    results: [...TaskResult.options, null].flatMap((result) => {
      const rounds = withResult.filter((round) => round.result === result).length;
      return rounds === 0 ? [] : { result, rounds, share: rounds / withResult.length };
    }),
    falseSuccesses: withResult.length === 0 ? null : withResult.filter((round) => round.falseSuccess).length,
    perFinished: passed === 0 ? null : { tokens: perPass('tokens'), ms: perPass('ms') },
  };
}

/** Each case weighs the same. Rounds of one case are not independent trials, so the interval counts cases. */
export function figuresOver(cases: CaseResult[]): Figures {
  const rates = cases.flatMap(({ rate }) => rate ?? []);
  const rate = mean(rates);
  return { ...figuresOf(cases.flatMap(({ rounds }) => rounds)), rate, interval: wilson(rate ?? 0, rates.length) };
}

export function reportOf(store: Store, run: EvalRun): RunReport {
  const played = roundsOf(store, run.id).list();
  const byCase = Map.groupBy(played, (round) => round.case);
  const cases = run.cases.map((one): CaseResult => {
    const { blob: _, ...summary } = one;
    const rounds = (byCase.get(one.name) ?? []).sort((a, b) => a.round - b.round);
    const figures = figuresOf(rounds);
    const wanted = roundsWanted(run, one);
    const reaches = (passes: number): boolean => passes / wanted >= run.threshold;
    const open = reaches(wanted - figures.failed) ? 'undecided' : 'failed';
    const verdict = figures.rate !== null && reaches(figures.passed) ? 'passed' : open;
    return { ...summary, ...figures, verdict, wanted, rounds };
  });
  const total = cases.reduce((sum, { wanted }) => sum + wanted, 0);
  // Unit cases would flatter the model, which has no part in them.
  const figures = figuresOver(run.model ? cases.filter(({ level }) => level !== 'unit') : cases);
  const whole = played.length === total && played.every(({ outcome }) => outcome !== 'error');
  return {
    ...run,
    status: store.leases.isHeld(leaseOf(run.id)) ? 'running' : whole ? 'finished' : 'unfinished',
    done: played.length,
    total,
    caseCount: cases.length,
    casesPassed: cases.filter(({ verdict }) => verdict === 'passed').length,
    figures,
    cases,
  };
}

export function summarise({ cases: _, ...summary }: RunReport): RunSummary {
  return summary;
}

/** Newest first. */
export function listRuns(store: Store): RunSummary[] {
  return runsIn(store)
    .list()
    .filter(({ deleted }) => deleted === undefined)
    .reverse()
    .map((run) => summarise(reportOf(store, run)));
}
