import { ArrowLeftRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { type Comparison, conclusionOf, pText } from '../../../protocol/evals.ts';
import { useRequest } from '../../connection/index.ts';
import { Badge, Button, Callout, type Column, Loading, Section, Table } from '../../kit/index.ts';
import { showRuns } from '../../state/navigation.ts';
import { COSTS, nameOf, Rate } from './figures.tsx';
import { ResultsSection } from './results-section.tsx';

type Row = Comparison['cases'][number];

const COLUMNS: Column<Row>[] = [
  { title: 'Case', cell: ({ name }) => <span className="breakable">{name}</span> },
  {
    title: 'Pass rate',
    cell: ({ first, second }) => (
      <span className="eval-both">
        <Rate figures={first} />
        <Rate figures={second} />
      </span>
    ),
  },
  {
    title: 'Difference',
    cell: ({ difference, significant, p }) => (
      <span title={pText(p)} className="unbroken muted">
        {significant && <Badge tone={difference > 0 ? 'good' : 'bad'}>{difference > 0 ? 'Better' : 'Worse'}</Badge>}
        {!significant && (difference === 0 ? 'None' : 'Could be noise')}
      </span>
    ),
  },
  ...COSTS.map(({ title, of }) => ({
    title,
    end: true,
    cell: ({ first, second }: Row) => (
      <span className="eval-both">
        <span>{of(first)}</span>
        <span>{of(second)}</span>
      </span>
    ),
  })),
];

export function ComparisonView({ first, second }: { first: string; second: string }): ReactNode {
  const { data: comparison, error } = useRequest('eval/compare', { first, second });
  if (!comparison) return <Loading error={error} />;
  const { overall, cases, changes, leftOut } = comparison;
  const swap = (
    <Button icon={ArrowLeftRight} onClick={() => showRuns(second, first)}>
      Swap
    </Button>
  );
  const settings: Column<Comparison['changes'][number]>[] = [
    { title: 'Setting', cell: ({ what }) => what },
    { title: 'First run', cell: (change) => <span className="plain-text breakable">{change.first}</span> },
    { title: 'Second run', cell: (change) => <span className="plain-text breakable">{change.second}</span> },
  ];
  return (
    <>
      <Section title={`${nameOf(comparison.first)} → ${nameOf(comparison.second)}`} actions={swap}>
        <Callout tone={!overall.significant ? 'neutral' : overall.difference > 0 ? 'good' : 'warn'}>
          {conclusionOf(comparison)}
        </Callout>
        {changes.length === 0 && <p className="muted">Both runs were set up alike.</p>}
        {changes.length > 0 && <Table label="What differs" rows={changes} columns={settings} />}
      </Section>
      <ResultsSection runs={{ 'First run': overall.first, 'Second run': overall.second }} />
      <Section title="Case by case" description="Each cell has the first run above the second.">
        {cases.length > 0 && (
          <div className="eval-table">
            <Table label="Case by case" rows={[{ name: 'All cases', ...overall }, ...cases]} columns={COLUMNS} />
          </div>
        )}
        {[...Map.groupBy(leftOut, ({ why }) => why)].map(([why, left]) => (
          <p key={why} className="small muted">
            Left out ({why}): {left.map(({ name }) => name).join(', ')}
          </p>
        ))}
      </Section>
    </>
  );
}
