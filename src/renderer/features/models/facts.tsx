import { CircleCheck, CircleHelp, CircleX, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SelfTest } from '../../../protocol/serving.ts';
import type { Fact } from '../../../protocol/serving-words.ts';
import { checkTitles, verdictOf } from '../../../protocol/serving-words.ts';

export function Facts({ facts }: { facts: Fact[] }): ReactNode {
  if (facts.length === 0) return null;
  return (
    <dl className="model-facts">
      {facts.map(({ name, value }) => (
        <div key={name}>
          <dt className="small muted">{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

const MARKS = {
  passed: { Icon: CircleCheck, colour: 'good' },
  warning: { Icon: TriangleAlert, colour: 'warn' },
  failed: { Icon: CircleX, colour: 'bad' },
  unknown: { Icon: CircleHelp, colour: 'muted' },
};

export function SelfTestReport({ test }: { test: SelfTest }): ReactNode {
  return (
    <div className="stack">
      <ul className="model-checks plain-list" aria-label="Self-test">
        {test.checks.map(({ name, outcome, note }) => {
          const { Icon, colour } = MARKS[outcome];
          return (
            <li key={name}>
              <Icon className={colour} role="img" aria-label={outcome} />
              <span>{checkTitles[name]}</span>
              <span className="muted">{note}</span>
            </li>
          );
        })}
      </ul>
      <p className={test.calls ? undefined : 'bad'}>{verdictOf(test)}</p>
    </div>
  );
}
