import type { ReactNode } from 'react';
import type { TaskTotals, Trace } from '../../../protocol/traces.ts';
import { Button, formatCount, formatDuration, Table } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';

const ROWS: [string, (totals: TaskTotals) => ReactNode][] = [
  ['Model', ({ model }) => model],
  ['Outcome', ({ outcome }) => outcome],
  ['Model calls', ({ modelCalls }) => modelCalls],
  ['Tool calls', ({ toolCalls }) => toolCalls],
  ['Tokens', ({ tokens }) => formatCount(tokens)],
  ['Time', ({ ms }) => formatDuration(ms)],
  ['Files', ({ files }) => files.join(', ')],
  ['Answer', ({ answer }) => answer],
];

export function Comparison({
  original,
  rerun,
}: {
  original: NonNullable<Trace['original']>;
  rerun: TaskTotals;
}): ReactNode {
  return (
    <div className="stack tight">
      <Table
        label="The first run and this one"
        rows={ROWS}
        rowKey={([title]) => title}
        columns={[
          { title: 'Measure', hideTitle: true, cell: ([title]) => <span className="muted">{title}</span> },
          { title: 'First run', cell: ([, of]) => of(original.totals) },
          { title: 'This run', cell: ([, of]) => of(rerun) },
        ]}
      />
      <div>
        <Button small onClick={() => openChat(original.chat)}>
          Open the first run
        </Button>
      </div>
    </div>
  );
}
