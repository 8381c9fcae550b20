import type { CaseResult, Comparison, Contrast, EvalRun, Figures } from '../protocol/evals.ts';
import type { Store } from '../store/store.ts';
import { wordingOf } from './runner.ts';
import { figuresOf, figuresOver, reportOf, summarise } from './runs.ts';
import { pairedP, SIGNIFICANCE, type Table } from './statistics.ts';

type Pair = { first: CaseResult; second: CaseResult };

/** Only cases that both runs judged, in the same version, are compared. */
export function compareRuns(store: Store, firstRun: EvalRun, secondRun: EvalRun): Comparison {
  const [first, second] = [reportOf(store, firstRun), reportOf(store, secondRun)];
  const pairs: Pair[] = [];
  const leftOut: Comparison['leftOut'] = [];
  for (const name of new Set([...first.cases, ...second.cases].map((one) => one.name))) {
    const named = (one: { name: string }): boolean => one.name === name;
    const [a, b] = [first.cases.find(named), second.cases.find(named)];
    if (!a || !b) leftOut.push({ name, why: `only in the ${a ? 'first' : 'second'} run` });
    else if (firstRun.cases.find(named)?.blob !== secondRun.cases.find(named)?.blob)
      leftOut.push({ name, why: 'the case changed between the runs' });
    else if (a.rate === null || b.rate === null) leftOut.push({ name, why: 'a run has no judged round of it' });
    else pairs.push({ first: a, second: b });
  }
  const withModel = pairs.filter((pair) => pair.first.level !== 'unit');
  const counted = withModel.length > 0 ? withModel : pairs;
  return {
    first: summarise(first),
    second: summarise(second),
    changes: changesBetween(firstRun, secondRun),
    cases: pairs.map((pair) => ({
      name: pair.first.name,
      ...contrast(figuresOf(pair.first.rounds), figuresOf(pair.second.rounds), [pair]),
    })),
    overall: contrast(
      figuresOver(counted.map((pair) => pair.first)),
      figuresOver(counted.map((pair) => pair.second)),
      counted,
    ),
    leftOut,
  };
}

function contrast(first: Figures, second: Figures, pairs: Pair[]): Contrast {
  const row = ({ passed, failed }: Figures): Table['first'] => ({ passed, of: passed + failed });
  const p = pairedP(pairs.map((pair) => ({ first: row(pair.first), second: row(pair.second) })));
  return { first, second, difference: (second.rate ?? 0) - (first.rate ?? 0), p, significant: p < SIGNIFICANCE };
}

function changesBetween(first: EvalRun, second: EvalRun): Comparison['changes'] {
  const [a, b] = [setupOf(first), setupOf(second)];
  const settings = Object.keys({ ...a, ...b })
    .map((what) => ({ what, first: String(a[what] ?? 'none'), second: String(b[what] ?? 'none') }))
    .filter(({ what }) => what !== 'prompts' || first.wording !== second.wording);
  const prompts = Object.keys({ ...first.prompts, ...second.prompts }).map((name) => ({
    what: `the ${name} prompt`,
    first: first.prompts[name] ?? 'built-in',
    second: second.prompts[name] ?? 'built-in',
  }));
  return [...settings, ...prompts].filter((change) => change.first !== change.second);
}

function setupOf(run: EvalRun): Record<string, unknown> {
  const { model, planning, review, effort, wording, prompts, rounds, seed, limits } = run;
  const reworded = Object.keys(prompts).join(', ');
  const began = new Date(run.started).toLocaleString('sv').slice(0, 16);
  const builtIn = wording === wordingOf(prompts) ? 'built-in' : `built-in as of ${began}`;
  return {
    model: model?.name,
    calls: model?.calls,
    context: model?.context,
    sampling: model && JSON.stringify(model.sampling),
    planning: planning ? 'on' : 'off',
    review: review ? 'on' : 'off',
    effort,
    prompts: reworded ? `${builtIn}, with ${reworded} reworded` : builtIn,
    rounds,
    seed,
    ...limits,
  };
}
