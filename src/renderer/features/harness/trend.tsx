import type { ReactNode } from 'react';
import { Line, LineChart, YAxis } from 'recharts';

export default function Trend({ values }: { values: number[] }): ReactNode {
  return (
    <div role="img" aria-label={`Trend: ${values.join(', ')}`}>
      <LineChart width={120} height={32} data={values.map((value) => ({ value }))} accessibilityLayer={false}>
        <YAxis hide domain={['dataMin', 'dataMax']} />
        <Line
          dataKey="value"
          stroke="var(--accent)"
          strokeWidth={1.5}
          dot={false}
          activeDot={false}
          isAnimationActive={false}
        />
      </LineChart>
    </div>
  );
}
