import type { ReactNode } from 'react';
import type { Offer } from '../../../protocol/serving.ts';
import { fitText } from '../../../protocol/serving-words.ts';
import { sizeOf } from '../../../protocol/sizes.ts';
import { Badge } from '../../kit/index.ts';
import { StartButton } from './start.tsx';

type Props = { offers: Offer[]; inUse?: string; onStarted?(): void };

export function OfferList({ offers, inUse, onStarted }: Props): ReactNode {
  return (
    <ul className="model-list plain-list">
      {offers
        .toSorted((a, b) => Number(b.recommended) - Number(a.recommended))
        .map(({ row, fit, recommended, downloaded }) => (
          <li key={row.name} className="row">
            <div className="grow">
              <div className="row wrap">
                <strong>{row.title}</strong>
                {recommended && <Badge tone="accent">Recommended</Badge>}
                {row.starter && <Badge tone="warn">Starter</Badge>}
              </div>
              <p className="muted">{row.note}</p>
              <p className={fit.fits ? 'small muted' : 'small warn'}>{fitText(fit)}</p>
            </div>
            <div className="model-size small muted">
              <p>{downloaded ? 'Downloaded' : sizeOf(row.downloadGb * 1e9)}</p>
              <p>{row.runner === 'vllm' ? 'vLLM' : row.runner}</p>
            </div>
            <StartButton
              className="model-action"
              aria-label={row.name === inUse ? undefined : `Start ${row.title}`}
              variant={recommended && !inUse ? 'primary' : undefined}
              disabled={row.name === inUse}
              choice={{ kind: row.runner, model: row.name, flags: [] }}
              onStarted={onStarted}
            >
              {row.name === inUse ? 'Chosen' : 'Start'}
            </StartButton>
          </li>
        ))}
    </ul>
  );
}
