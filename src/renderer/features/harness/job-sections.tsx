/** The two sections whose work runs as a job: planted faults, and health checks. */
import { Bug, type LucideIcon, Play } from 'lucide-react';
import { lazy, type ReactNode, Suspense } from 'react';
import type { HarnessView, JobKind, PlantedFault } from '../../../protocol/harness.ts';
import { call } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Button,
  Callout,
  Card,
  type Column,
  ErrorNote,
  formatTime,
  Progress,
  plural,
  Section,
  Select,
  Table,
} from '../../kit/index.ts';
import { startTask } from '../../state/navigation.ts';
import { RunOutput, StatusBadge } from './check-runs.tsx';
import type { HarnessProps } from './coverage.tsx';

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
          <Table label="Planted faults" rows={drill.faults} columns={COLUMNS} />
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

const Trend = lazy(() => import('./trend.tsx'));
const SCHEDULES: Record<string, string> = { 0: 'On demand', 24: 'Daily, while idle', 168: 'Weekly, while idle' };

export function HealthSection({ folder, view }: HarnessProps): ReactNode {
  const { file, health } = view;
  const hours = String(file?.healthEveryHours ?? 0);
  const schedules = Object.entries({ [hours]: `Every ${hours} h, while idle`, ...SCHEDULES });
  function schedule(value: string): void {
    const healthEveryHours = Number(value) || undefined;
    if (file) void attempt(call('sensors/save', { folder, file: { ...file, healthEveryHours }, seen: file }));
  }
  const actions = file && health.length > 0 && (
    <>
      <Select
        label="Schedule"
        value={hours}
        options={schedules.map(([value, label]) => ({ value, label }))}
        onChange={schedule}
      />
      <JobButton folder={folder} view={view} kind="health" icon={Play} label="Run now" />
    </>
  );
  return (
    <Section
      title="Health"
      description="Slow checks: dead code, dependency drift, coverage, mutation tests."
      actions={actions}
    >
      <JobState view={view} kind="health" />
      {!health.length && <p className="muted">None yet. Add a sensor and set "When" to Health.</p>}
      {health.map((check) => (
        <HealthCard key={check.sensor} folder={folder} check={check} />
      ))}
    </Section>
  );
}

function HealthCard({ folder, check }: { folder: string; check: HarnessView['health'][number] }): ReactNode {
  const { sensor, points, task } = check;
  const last = points.at(-1);
  const values = points.flatMap(({ value }) => value ?? []);
  return (
    <Card role="group" aria-label={sensor}>
      <div className="row">
        <div className="grow">
          <strong>{sensor}</strong>
          <p className="small muted">{last ? formatTime(last.at) : 'Not run yet'}</p>
        </div>
        <Suspense>{values.length > 1 && <Trend values={values} />}</Suspense>
        {last?.value !== undefined && <span className="unbroken">{values.slice(-2).join(' → ')}</span>}
        {last && <StatusBadge {...last.run} />}
        {task && (
          <Button small onClick={() => startTask(folder, task)}>
            Fix this
          </Button>
        )}
      </div>
      {last && <RunOutput run={last.run} />}
    </Card>
  );
}

type JobProps = HarnessProps & { kind: JobKind };

/** Starts a job, or cancels it while it runs. A folder has one job at a time. */
function JobButton({ folder, view, kind, icon, label }: JobProps & { icon: LucideIcon; label: string }): ReactNode {
  const running = view.job?.running ? view.job.kind : undefined;
  if (running === kind) return <Button onClick={() => attempt(call('harness/cancel', { folder }))}>Cancel</Button>;
  return (
    <Button
      icon={icon}
      disabled={running !== undefined}
      onClick={() => attempt(call('harness/start', { folder, job: kind }))}
    >
      {label}
    </Button>
  );
}

function JobState({ view: { job }, kind }: Omit<JobProps, 'folder'>): ReactNode {
  if (job?.kind !== kind) return null;
  if (!job.running) return <ErrorNote error={job.label} />;
  return (
    <div className="stack tight" role="status">
      <span className="small muted truncate">{job.label}</span>
      <Progress label={job.label} />
    </div>
  );
}
