import { Check, type LucideIcon, Minus, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { CheckRun } from '../../../protocol/checks.ts';
import { CHECK_STATUSES } from '../../../view/checks.ts';
import { Badge, BlobLog, Disclosure, formatDuration, Log, type Tone } from '../../kit/index.ts';

const STATUSES: Record<CheckRun['status'], { tone: Tone; icon: LucideIcon }> = {
  passed: { tone: 'good', icon: Check },
  failed: { tone: 'bad', icon: X },
  inherited: { tone: 'warn', icon: Minus },
  skipped: { tone: 'neutral', icon: Minus },
};

export function StatusBadge({ status }: Pick<CheckRun, 'status'>): ReactNode {
  return <Badge tone={STATUSES[status].tone}>{CHECK_STATUSES[status]}</Badge>;
}

export function RunOutput({ run }: { run: CheckRun }): ReactNode {
  return (
    <>
      {run.status === 'failed' && <Log label={`What ${run.sensor} found`} text={run.summary} />}
      {run.status === 'skipped' && <p className="small muted breakable">{run.summary}</p>}
      <FullOutput hash={run.full} command={run.command} />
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

/** A badge for each check and outcome, and the output of the runs that failed. */
export function CheckRuns({ runs, open = true }: { runs: CheckRun[]; open?: boolean }): ReactNode {
  if (runs.length === 0) return null;
  const badges = new Map(runs.map(({ sensor, status }) => [`${sensor} ${CHECK_STATUSES[status]}`, STATUSES[status]]));
  return (
    <div className="stack tight">
      <div className="row wrap">
        {[...badges].map(([text, { tone, icon }]) => (
          <Badge key={text} tone={tone} icon={icon}>
            {text}
          </Badge>
        ))}
      </div>
      {[...runs.entries()]
        .filter(([, run]) => run.status === 'failed')
        .map(([key, run]) => (
          <Disclosure key={key} defaultOpen={open} summary={`What ${run.sensor} found`}>
            <RunOutput run={run} />
          </Disclosure>
        ))}
    </div>
  );
}

export function FullOutput({ hash, command }: { hash: string | undefined; command?: string }): ReactNode {
  if (!hash) return null;
  return (
    <Disclosure summary="Full output">
      {command && <code className="muted breakable">{command}</code>}
      <BlobLog label="Full output" hash={hash} />
    </Disclosure>
  );
}
