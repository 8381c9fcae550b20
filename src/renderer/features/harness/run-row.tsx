import { Check, type LucideIcon, Minus, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { CheckRun } from '../../../protocol/checks.ts';
import { Badge, BlobLog, Disclosure, formatDuration, Log, type Tone } from '../../kit/index.ts';

export const STATUSES: Record<CheckRun['status'], { tone: Tone; icon: LucideIcon; label: string }> = {
  passed: { tone: 'good', icon: Check, label: 'passed' },
  failed: { tone: 'bad', icon: X, label: 'failed' },
  inherited: { tone: 'warn', icon: Minus, label: 'failed before the task' },
  skipped: { tone: 'neutral', icon: Minus, label: 'skipped' },
};

export function StatusBadge({ status }: Pick<CheckRun, 'status'>): ReactNode {
  return <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>;
}

export function RunOutput({ run }: { run: CheckRun }): ReactNode {
  return (
    <>
      {run.status === 'failed' && <Log label={`What ${run.sensor} found`} text={run.summary} />}
      {run.status === 'skipped' && <p className="small muted breakable">{run.summary}</p>}
      {run.full && (
        <Disclosure summary="Full output">
          {run.command && <code className="muted breakable">{run.command}</code>}
          <BlobLog label={`Output of ${run.sensor}`} hash={run.full} />
        </Disclosure>
      )}
    </>
  );
}

export function RunRow({ run }: { run: CheckRun }): ReactNode {
  return (
    <li className="run-row stack tight">
      <div className="row">
        <span className="grow truncate" title={run.command}>
          {run.sensor} <span className="mono muted">{run.path}</span>
        </span>
        {run.status !== 'skipped' && <span className="small muted unbroken">{formatDuration(run.ms)}</span>}
        <StatusBadge status={run.status} />
      </div>
      <RunOutput run={run} />
    </li>
  );
}
