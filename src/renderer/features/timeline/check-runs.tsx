import { Check, Minus, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { CheckRun } from '../../../protocol/checks.ts';
import { Badge, BlobLog, Disclosure, Log } from '../../kit/index.ts';

const LOOKS = {
  passed: { tone: 'good', icon: Check },
  failed: { tone: 'bad', icon: X },
  inherited: { tone: 'warn', icon: Minus },
  skipped: { tone: 'neutral', icon: Minus },
} as const;

const WORDS = { passed: 'passed', failed: 'failed', inherited: 'failed before this task', skipped: 'skipped' };

/** A badge for each run, and the output of those that failed. */
export function CheckRuns({ runs, open = true }: { runs: CheckRun[]; open?: boolean }): ReactNode {
  if (runs.length === 0) return null;
  const keyed = runs.map((run, key) => ({ run, key }));
  return (
    <div className="stack tight">
      <div className="row wrap">
        {keyed.map(({ run, key }) => (
          <Badge key={key} {...LOOKS[run.status]}>
            {run.sensor} {WORDS[run.status]}
          </Badge>
        ))}
      </div>
      {keyed
        .filter(({ run }) => run.status === 'failed')
        .map(({ run, key }) => (
          <Disclosure key={key} defaultOpen={open} summary={`What ${run.sensor} found`}>
            <Log label={`${run.sensor} output`} text={run.summary} />
            <WholeOutput hash={run.full} />
          </Disclosure>
        ))}
    </div>
  );
}

export function WholeOutput({ hash }: { hash: string | undefined }): ReactNode {
  if (!hash) return null;
  return (
    <Disclosure summary="Whole output">
      <BlobLog label="Whole output" hash={hash} />
    </Disclosure>
  );
}
