import { type ReactNode, useId, useState } from 'react';
import type { ReviewTarget } from '../../../protocol/review.ts';
import { call } from '../../connection/index.ts';
import { attempt, Choices, FormDialog, InputField, openDialog } from '../../kit/index.ts';
import { openChat, showPanel } from '../../state/navigation.ts';

const KINDS = [
  { value: 'uncommitted', label: 'Uncommitted work', hint: 'All that differs from the last commit, with new files' },
  { value: 'staged', label: 'Staged changes', hint: 'What the next commit would hold' },
  { value: 'range', label: 'A branch or commits', hint: 'What a branch adds, one commit, or a range' },
] as const;

/** Starts a review in a new chat, and shows its diff. */
export async function startReview(folder: string, target: ReviewTarget): Promise<void> {
  openChat(await call('review/start', { folder, target }));
  showPanel('changes');
}

export async function askForReview(folder: string): Promise<void> {
  const branches = await attempt(call('review/branches', { folder }));
  if (branches) openDialog((close) => <ReviewDialog folder={folder} branches={branches} close={close} />);
}

function ReviewDialog({ folder, branches, close }: { folder: string; branches: string[]; close(): void }): ReactNode {
  const [kind, setKind] = useState<ReviewTarget['kind']>('uncommitted');
  const [range, setRange] = useState('');
  const list = useId();
  return (
    <FormDialog
      title="Review changes"
      action="Review"
      disabled={kind === 'range' && range.trim() === ''}
      onClose={close}
      onSubmit={() => startReview(folder, kind === 'range' ? { kind, range } : { kind })}
    >
      <Choices label="What to review" value={kind} options={KINDS} onChange={setKind} />
      {kind === 'range' && (
        <>
          <InputField
            label="Branch, commit or range"
            hint="For example feature, HEAD or main..feature. It need not be checked out."
            list={list}
            value={range}
            onChange={setRange}
          />
          <datalist id={list}>
            {branches.map((name) => (
              <option key={name} value={name} />
            ))}
          </datalist>
        </>
      )}
    </FormDialog>
  );
}
