import './rewind.css';
import type { ReactNode } from 'react';
import type { FileChange } from '../../../protocol/files.ts';
import type { FilePlan, OnConflict } from '../../../protocol/rewind.ts';
import { Callout, ChangeDiff, plural, Select } from '../../kit/index.ts';

type Props = {
  plan: FilePlan;
  conflicts: OnConflict;
  onConflicts(choice: OnConflict): void;
  /** What is said of the files that the journal does not cover. */
  uncovered: string;
  actions?(change: FileChange, conflicting: boolean): ReactNode;
};

const MOST_SHOWN = 200;
const CHOICES = [
  { value: 'stop', label: 'Choose what to do…', disabled: true },
  { value: 'keep', label: 'Leave these files as they are' },
  { value: 'overwrite', label: 'Overwrite these files' },
] as const;

/** Whether the user has still to decide about conflicts. */
export function isUndecided(plan: FilePlan, conflicts: OnConflict): boolean {
  return plan.conflicts.length > 0 && conflicts === 'stop';
}

/** The diffs that a rewind or an apply would make, with whatever stands in their way first. */
export function FilePlanView({ plan, conflicts, onConflicts, uncovered, actions }: Props): ReactNode {
  const few = plan.changes.length + plan.conflicts.length <= 3;
  const choice = <Select<OnConflict> label="Conflicts" value={conflicts} options={CHOICES} onChange={onConflicts} />;
  return (
    <div className="file-plan stack">
      {plan.conflicts.length > 0 && (
        <Callout tone="warn" actions={choice}>
          This would overwrite other changes in {plural(plan.conflicts.length, 'file')}.
        </Callout>
      )}
      {plan.conflicts.slice(0, MOST_SHOWN).map(({ path, why, change }) => (
        <div key={path} className="conflict">
          <p className="small warn">
            <span className="mono">{path}</span>: {why}
          </p>
          {change && <ChangeDiff change={change} defaultOpen={few} actions={actions?.(change, true)} />}
        </div>
      ))}
      {plan.changes.slice(0, MOST_SHOWN).map((change) => (
        <ChangeDiff key={change.path} change={change} defaultOpen={few} actions={actions?.(change, false)} />
      ))}
      {plan.changes.length > MOST_SHOWN && (
        <p className="muted">And {plural(plan.changes.length - MOST_SHOWN, 'more file')}.</p>
      )}
      {plan.uncovered.length > 0 && (
        <Callout>
          <p>{uncovered}</p>
          <ul className="plain-list small muted">
            {plan.uncovered.map(({ path, why }) => (
              <li key={path}>
                <span className="mono">{path}</span>: {why}
              </li>
            ))}
          </ul>
        </Callout>
      )}
    </div>
  );
}
