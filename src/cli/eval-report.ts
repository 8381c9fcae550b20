/** Evals as the terminal shows them. */

import {
  type CaseSummary,
  type Comparison,
  type Contrast,
  conclusionOf,
  costsOf,
  type Figures,
  faultsOf,
  pText,
  type Round,
  type RunReport,
  type RunSummary,
  rateText,
  resultRows,
  roundResultText,
  setupText,
} from '../protocol/evals.ts';
import { visibleLine } from '../protocol/visible.ts';
import { timeText } from './terminal.ts';

function table(rows: (string | number)[][]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => String(row[column] ?? '').length));
  const widths = rows[0]?.map((_, column) => width(column)) ?? [];
  const line = (row: (string | number)[]): string =>
    row.map((cell, column) => String(cell).padEnd(widths[column] ?? 0)).join('  ');
  return rows.map((row) => visibleLine(line(row).trimEnd())).join('\n');
}

/** With the empty line that follows it, or nothing where no round has a result. */
function resultsTable(head: string[][], ...runs: Figures[]): string[] {
  const rows = resultRows(...runs);
  return rows.length === 0 ? [] : [table([...head, ...rows]), ''];
}

export function casesText(cases: CaseSummary[]): string {
  return table(cases.map(({ name, level, tags, description }) => [name, level, tags.join(','), description]));
}

export function roundText(round: Round, done: number, total: number): string {
  const trace = round.chat && round.outcome !== 'passed' ? `, chat ${round.chat}` : '';
  const result = roundResultText(round);
  const ending = `${round.outcome} in ${(round.ms / 1000).toFixed(1)} s${result ? ` (${result})` : ''}`;
  const head = `[${done}/${total}] ${round.case}, round ${round.round}: ${ending}${trace}`;
  return [head, ...faultsOf(round).map((fault) => `  ${fault.split('\n').slice(0, 2).join(' · ')}`)].join('\n');
}

export function reportText(report: RunReport): string {
  const cells = (figures: Figures): (string | number)[] => [
    `${figures.passed}/${figures.passed + figures.failed}`,
    rateText(figures),
    figures.errors,
    figures.violations,
    figures.falseSuccesses ?? '–',
    ...Object.values(costsOf(figures)),
  ];
  const rows = table([
    [
      'case',
      'verdict',
      'rounds',
      'pass rate (95%)',
      'errors',
      'violations',
      'false successes',
      'steps',
      'tokens',
      'time',
    ],
    ...report.cases.map((one) => [one.name, one.verdict, ...cells(one)]),
    [report.model ? 'all with a model' : 'all', '', ...cells(report.figures)],
  ]);
  const total = `${report.casesPassed} of ${report.caseCount} cases reach the threshold of ${report.threshold}.`;
  const rest = report.status === 'unfinished' ? [`To play the missing rounds: junior eval --resume ${report.id}`] : [];
  return [
    `Run ${report.id}: ${setupText(report)}`,
    '',
    rows,
    '',
    ...resultsTable([], report.figures),
    total,
    ...rest,
  ].join('\n');
}

export function runsText(runs: RunSummary[]): string {
  if (runs.length === 0) return 'There are no eval runs yet. "junior eval" starts one.';
  return table(
    runs.map((run) => [
      run.id,
      timeText(run.started),
      run.status === 'finished' ? run.status : `${run.status} ${run.done}/${run.total}`,
      rateText(run.figures),
      [run.label, setupText(run)].filter(Boolean).join(': '),
    ]),
  );
}

export function comparisonText(comparison: Comparison): string {
  const ids = [comparison.first.id, comparison.second.id];
  const row = (name: string, { first, second, p, significant }: Contrast): string[] => {
    const [a, b] = [costsOf(first), costsOf(second)];
    return [
      name,
      rateText(first),
      rateText(second),
      pText(p) + (significant ? ' *' : ''),
      `${first.violations} → ${second.violations}`,
      `${first.falseSuccesses ?? '–'} → ${second.falseSuccesses ?? '–'}`,
      ...(['steps', 'tokens', 'time'] as const).map((cost) => `${a[cost]} → ${b[cost]}`),
    ];
  };
  return [
    ...comparison.changes.map(({ what, first, second }) => `${what}: ${first} → ${second}`),
    '',
    table([
      ['case', ...ids, 'noise?', 'violations', 'false successes', 'steps', 'tokens', 'time'],
      ...comparison.cases.map((one) => row(one.name, one)),
      row('all', comparison.overall),
    ]),
    '',
    ...resultsTable([['', ...ids]], comparison.overall.first, comparison.overall.second),
    ...comparison.leftOut.map(({ name, why }) => `Left out ${name}: ${why}.`),
    conclusionOf(comparison),
  ]
    .join('\n')
    .trimStart();
}
