import type { ReactNode } from 'react';
import { type Figures, resultRows } from '../../../protocol/evals.ts';
import { type Column, Section, Table } from '../../kit/index.ts';

const DESCRIPTION =
  'What Junior said of each task. A false success is one that the files or the hidden tests contradict. A finished task is a round that passed, and bears the cost of those that failed.';

/** One column for each of `runs`, under its key. */
export function ResultsSection({ runs }: { runs: Record<string, Figures> }): ReactNode {
  const rows = resultRows(...Object.values(runs));
  if (rows.length === 0) return null;
  const columns = ['Result', ...Object.keys(runs)].map(
    (title, index): Column<string[]> => ({ title, end: index > 0, cell: (row) => row[index] }),
  );
  return (
    <Section title="Results" description={DESCRIPTION}>
      <Table label="Results" rows={rows} columns={columns} />
    </Section>
  );
}
