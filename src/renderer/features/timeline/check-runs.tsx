import type { ReactNode } from 'react';
import type { CheckRun } from '../../../protocol/checks.ts';
import { Badge, BlobLog, Disclosure, Log } from '../../kit/index.ts';
import { STATUSES } from '../harness/run-row.tsx';

/** A badge for each sensor and outcome, and the output of the runs that failed. */
export function CheckRuns({ runs, open = true }: { runs: CheckRun[]; open?: boolean }): ReactNode {
  if (runs.length === 0) return null;
  const badges = new Map(runs.map(({ sensor, status }) => [`${sensor} ${STATUSES[status].label}`, STATUSES[status]]));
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
            <Log label={`${run.sensor} output`} text={run.summary} />
            <FullOutput hash={run.full} />
          </Disclosure>
        ))}
    </div>
  );
}

export function FullOutput({ hash }: { hash: string | undefined }): ReactNode {
  if (!hash) return null;
  return (
    <Disclosure summary="Full output">
      <BlobLog label="Full output" hash={hash} />
    </Disclosure>
  );
}
