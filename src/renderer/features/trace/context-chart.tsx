import type { ReactNode } from 'react';
import { Area, AreaChart, Tooltip, XAxis, YAxis } from 'recharts';
import type { Trace } from '../../../protocol/traces.ts';
import { formatCount } from '../../kit/index.ts';

const AXIS = { tick: { fill: 'var(--text-muted)', fontSize: 11 }, tickLine: false, axisLine: false };
const TIP = {
  background: 'var(--bg-raised)',
  border: '1px solid var(--border)',
  borderRadius: 'var(--radius)',
  fontSize: 12,
};

export function ContextChart({ trace }: { trace: Trace }): ReactNode {
  const points = trace.spans
    .flatMap(({ model }) => (model?.usage && !model.aside ? [model.usage] : []))
    .map(({ prompt, cached = 0 }, index) => ({ call: index + 1, prompt, cached }));
  if (points.length < 2) return null;
  return (
    <figure>
      <figcaption className="small muted">
        <span className="accent">Prompt</span> and <span className="good">cached</span> tokens by model call, in a
        window of {formatCount(trace.context)}
      </figcaption>
      <AreaChart
        responsive
        width="100%"
        height={110}
        data={points}
        title="Context growth"
        margin={{ top: 8, right: 8, bottom: 0, left: 0 }}
      >
        <XAxis dataKey="call" height={20} {...AXIS} />
        <YAxis width={40} tickCount={3} tickFormatter={(tokens: number) => formatCount(tokens)} {...AXIS} />
        <Tooltip contentStyle={TIP} labelFormatter={(call) => `Model call ${call}`} isAnimationActive={false} />
        <Area
          dataKey="prompt"
          name="Prompt"
          stroke="var(--accent)"
          fill="var(--accent-soft)"
          isAnimationActive={false}
        />
        <Area dataKey="cached" name="Cached" stroke="var(--good)" fill="var(--good-soft)" isAnimationActive={false} />
      </AreaChart>
    </figure>
  );
}
