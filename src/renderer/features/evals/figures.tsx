import type { ReactNode } from 'react';
import { type Figures, intervalText, percent, type RunSummary } from '../../../protocol/evals.ts';
import { Badge, formatCount, formatDuration } from '../../kit/index.ts';

export const COSTS: { title: string; of(figures: Figures): string }[] = [
  { title: 'Violations', of: ({ violations }) => String(violations) },
  { title: 'False successes', of: ({ falseSuccesses }) => String(falseSuccesses ?? '–') },
  { title: 'Steps', of: ({ steps }) => (steps === null ? '–' : String(Number(steps.toFixed(1)))) },
  { title: 'Tokens', of: ({ tokens }) => (tokens === null ? '–' : formatCount(Math.round(tokens))) },
  { title: 'Time', of: ({ ms }) => (ms === null ? '–' : formatDuration(ms)) },
];

export const nameOf = ({ label, id }: RunSummary): string => label || `Run ${id}`;

/** The rate as a point, on the band of its confidence interval. */
export function Rate({ figures }: { figures: Figures }): ReactNode {
  const { rate, interval } = figures;
  if (rate === null) return <span className="muted">–</span>;
  const words = `${percent(rate)}, 95% interval ${intervalText(figures)}`;
  return (
    <span className="eval-rate" role="img" aria-label={words} title={words}>
      <span>{percent(rate)}</span>
      <span className="eval-scale">
        <span className="eval-band" style={{ left: percent(interval.low), right: percent(1 - interval.high) }} />
        <span className="eval-point" style={{ left: percent(rate) }} />
      </span>
    </span>
  );
}

export function RunStatus({ run }: { run: RunSummary }): ReactNode {
  if (run.status === 'finished') {
    return (
      <Badge tone={run.casesPassed === run.caseCount ? 'good' : 'bad'}>
        {run.casesPassed} of {run.caseCount} pass
      </Badge>
    );
  }
  if (run.status === 'running') return <Badge tone="accent">Running, {percent(run.done / run.total)}</Badge>;
  return <Badge tone="warn">Unfinished</Badge>;
}
