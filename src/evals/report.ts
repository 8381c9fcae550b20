import type { CaseResult, EvalRun, Figures, Round, RunReport, RunSummary } from '../protocol/evals.ts';
import type { Store } from '../store/store.ts';
import { leaseOf, roundsOf, roundsWanted, runsIn } from './runs.ts';
import { wilson } from './statistics.ts';

const mean = (values: number[]): number | null =>
  values.length === 0 ? null : values.reduce((sum, value) => sum + value, 0) / values.length;

function figuresOf(rounds: Round[]): Figures {
  const judged = rounds.filter(({ outcome }) => outcome !== 'error');
  const passed = judged.filter(({ outcome }) => outcome === 'passed').length;
  const rate = judged.length === 0 ? null : passed / judged.length;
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
    .reverse()
    .map((run) => summarise(reportOf(store, run)));
}
