import type { ReactNode } from 'react';
import type { Fact } from '../../../protocol/serving-words.ts';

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
