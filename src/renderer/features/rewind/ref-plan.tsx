import type { ReactNode } from 'react';
import { refMoveText } from '../../../protocol/files.ts';
import type { RefPlan } from '../../../protocol/rewind.ts';
import { Callout, Switch } from '../../kit/index.ts';

type Props = { plan: RefPlan; checked: boolean; onChange(checked: boolean): void };

/** The offer to put git's branches, tags and stashes back. */
export function RefPlanView({ plan: { moves, kept, warning }, checked, onChange }: Props): ReactNode {
  return (
    <>
      {warning && <Callout tone="warn">{warning}</Callout>}
      {moves.length > 0 && (
        <div className="stack tight">
          <Switch label="Also put git’s branches back" checked={checked} onChange={onChange} />
          <ul className="plain-list small muted mono">
            {moves.map(refMoveText).map((text) => (
              <li key={text}>{text}</li>
            ))}
          </ul>
        </div>
      )}
      {kept.map(({ move, why }) => (
        <Callout key={refMoveText(move)} tone="warn">
          Cannot {refMoveText(move)}. {why}
        </Callout>
      ))}
    </>
  );
}
