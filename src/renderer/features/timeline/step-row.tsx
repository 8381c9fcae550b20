import { ChevronRight, Circle, CircleCheck, CircleDot, CircleX } from 'lucide-react';
import type { ReactNode } from 'react';
import { DiffStat } from '../../kit/index.ts';
import type { Step } from './rows.ts';

const STATUS = {
  todo: <Circle className="muted" role="img" aria-label="To do" />,
  running: <CircleDot className="accent" role="img" aria-label="Started" />,
  done: <CircleCheck className="good" role="img" aria-label="Done" />,
  failing: <CircleX className="bad" role="img" aria-label="Failing" />,
};

export function StepRow({ step, open, onToggle }: { step: Step; open?: boolean; onToggle?(): void }): ReactNode {
  const heading = (
    <>
      {STATUS[step.status]}
      <span className="muted">{step.index + 1}</span>
      <span className={open ? 'grow' : 'grow truncate'}>{step.text || `Step ${step.index + 1}`}</span>
      <DiffStat added={step.added} removed={step.removed} />
    </>
  );
  if (!onToggle) return <p className="step muted">{heading}</p>;
  return (
    <button type="button" className="step" aria-expanded={open} onClick={onToggle}>
      {heading}
      <ChevronRight className="step-chevron muted" />
    </button>
  );
}
