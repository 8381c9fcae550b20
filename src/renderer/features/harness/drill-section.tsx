import { Bug } from 'lucide-react';
import type { ReactNode } from 'react';
import type { PlantedFault } from '../../../protocol/harness.ts';
import { Badge, Callout, type Column, formatTime, plural, Section, Table } from '../../kit/index.ts';
import type { HarnessProps } from './coverage.tsx';
import { JobButton, JobState } from './job.tsx';

const COLUMNS: Column<PlantedFault>[] = [
  { title: 'Fault', cell: ({ fault }) => <span className="unbroken">{fault}</span> },
  {
    title: 'Planted',
    cell: ({ path, line, planted }) => (
      <>
        <div className="small muted breakable">{`${path}:${line}`}</div>
        <code className="breakable">{planted}</code>
      </>
    ),
  },
  {
    title: 'Caught by',
    end: true,
    cell: ({ caughtBy }) => <Badge tone={caughtBy ? 'good' : 'bad'}>{caughtBy ?? 'went unseen'}</Badge>,
  },
];

export function DrillSection({ folder, view }: HarnessProps): ReactNode {
  const { drill } = view;
  return (
    <Section
      title="Planted faults"
      description="Small faults go into a private copy, to show what a silent sensor is worth."
      actions={<JobButton folder={folder} view={view} kind="drill" icon={Bug} label="Test my sensors" />}
    >
      <JobState view={view} kind="drill" />
      {drill && (
        <>
          <Table label="Planted faults" rows={drill.faults} columns={COLUMNS} rowKey={(_, index) => index} />
          {drill.unable.length > 0 && (
            <Callout tone="warn">Could not run in the copy: {drill.unable.join(', ')}.</Callout>
          )}
          <p className="small muted">
            Caught {drill.faults.filter(({ caughtBy }) => caughtBy).length} of {plural(drill.faults.length, 'fault')} on{' '}
            {formatTime(drill.at)}.
          </p>
        </>
      )}
    </Section>
  );
}
