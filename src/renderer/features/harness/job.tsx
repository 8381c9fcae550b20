import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { JobKind } from '../../../protocol/harness.ts';
import { call } from '../../connection/index.ts';
import { attempt, Button, ErrorNote, Progress } from '../../kit/index.ts';
import type { HarnessProps } from './coverage.tsx';

type Props = HarnessProps & { kind: JobKind };

/** Starts a job, or cancels it while it runs. A folder has one job at a time. */
export function JobButton({ folder, view, kind, icon, label }: Props & { icon: LucideIcon; label: string }): ReactNode {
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

export function JobState({ view: { job }, kind }: Omit<Props, 'folder'>): ReactNode {
  if (job?.kind !== kind) return null;
  if (!job.running) return <ErrorNote error={job.label} />;
  return (
    <div className="stack tight" role="status">
      <span className="small muted truncate">{job.label}</span>
      <Progress label={job.label} />
    </div>
  );
}
