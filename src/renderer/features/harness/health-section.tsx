import { Play } from 'lucide-react';
import { lazy, type ReactNode, Suspense } from 'react';
import type { HarnessView } from '../../../protocol/harness.ts';
import { call } from '../../connection/index.ts';
import { attempt, Button, Card, formatTime, Section, Select } from '../../kit/index.ts';
import { startTask } from '../../state/navigation.ts';
import { RunOutput, StatusBadge } from './check-runs.tsx';
import type { HarnessProps } from './coverage.tsx';
import { JobButton, JobState } from './job.tsx';

const Trend = lazy(() => import('./trend.tsx'));
const SCHEDULES: Record<string, string> = { 0: 'On demand', 24: 'Daily, while idle', 168: 'Weekly, while idle' };

export function HealthSection({ folder, view }: HarnessProps): ReactNode {
  const { file, health } = view;
  const hours = String(file?.healthEveryHours ?? 0);
  const schedules = Object.entries({ [hours]: `Every ${hours} h, while idle`, ...SCHEDULES });
  const actions = file && health.length > 0 && (
    <>
      <Select
        label="Schedule"
        value={hours}
        options={schedules.map(([value, label]) => ({ value, label }))}
        onChange={(value) =>
          attempt(
            call('sensors/save', {
              folder,
              file: { ...file, healthEveryHours: Number(value) || undefined },
              seen: file,
            }),
          )
        }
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
        {last && <StatusBadge status={last.run.status} />}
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
