import type { ReactNode } from 'react';
import { Bar, BarChart, CartesianGrid, ErrorBar, XAxis, YAxis } from 'recharts';
import { percent, type RunSummary, rateText } from '../../../protocol/evals.ts';
import { nameOf } from './figures.tsx';

const TICK = { fill: 'var(--text-muted)', fontSize: 12 };
const LABEL_CHARS = 18;

/** `runs` are oldest first. */
export default function HistoryChart({ runs }: { runs: RunSummary[] }): ReactNode {
  const data = runs.map(({ figures: { rate, interval } }, index) => ({
    index,
    rate,
    spread: [(rate ?? 0) - interval.low, interval.high - (rate ?? 0)],
  }));
  const names = runs.map(nameOf).map((name) => (name.length > LABEL_CHARS ? `${name.slice(0, LABEL_CHARS)}…` : name));
  const label = runs.map((run) => `${nameOf(run)}: ${rateText(run.figures)}`).join('; ');
  return (
    <div role="img" aria-label={`Pass rates. ${label}`}>
      <BarChart responsive width="100%" height={200} data={data} accessibilityLayer={false} margin={{ top: 8 }}>
        <CartesianGrid vertical={false} stroke="var(--border)" />
        <XAxis
          dataKey="index"
          tickFormatter={(index) => names[index] ?? ''}
          tick={TICK}
          tickLine={false}
          stroke="var(--border-strong)"
        />
        <YAxis domain={[0, 1]} tickFormatter={percent} tick={TICK} tickLine={false} axisLine={false} width={44} />
        <Bar
          dataKey="rate"
          fill="var(--accent-fill)"
          maxBarSize={40}
          minPointSize={2}
          radius={[3, 3, 0, 0]}
          isAnimationActive={false}
        >
          <ErrorBar dataKey="spread" stroke="var(--text)" strokeWidth={1} width={5} isAnimationActive={false} />
        </Bar>
      </BarChart>
    </div>
  );
}
