import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Finding } from '../../../protocol/checks.ts';
import type { FindingView } from '../../../protocol/timeline.ts';
import { isOpen } from '../../../view/findings.ts';
import { call, useAction } from '../../connection/index.ts';
import { attempt, Badge, Button } from '../../kit/index.ts';

type ButtonProps = {
  chat: ChatView;
  findings: Finding[];
  does: 'review/fix' | 'review/dismiss' | 'review/reopen';
  label: string;
  /** Names a single finding, for a screen reader. */
  which?: string;
};

function FindingButton({ chat, findings, does, label, which = '' }: ButtonProps): ReactNode {
  const action = useAction();
  // A task that waits on its findings takes a fix as its answer.
  const isFree = chat.status === 'idle' || (does === 'review/fix' && chat.waiting?.approval.kind === 'findings');
  return (
    <Button
      small
      variant={does === 'review/fix' ? (which ? 'plain' : 'primary') : 'ghost'}
      aria-label={`${label} ${which}`.trim()}
      disabled={!isFree || action.busy}
      onClick={() => action.run(() => attempt(call(does, { chat: chat.id, findings })))}
    >
      {label}
    </Button>
  );
}

type ActionsProps = { chat: ChatView; finding: FindingView; which: string };

/** What has become of one finding, and what can be done with it. */
export function FindingActions({ chat, finding, which }: ActionsProps): ReactNode {
  const one = { chat, findings: [finding], which };
  if (!isOpen(finding)) {
    return (
      <span className="row">
        <Closed {...finding} />
        <FindingButton {...one} does="review/reopen" label="Reopen" />
      </span>
    );
  }
  return (
    <span className="row">
      {finding.fileChanged && <Badge>file changed since</Badge>}
      <FindingButton {...one} does="review/fix" label="Fix" />
      <FindingButton {...one} does="review/dismiss" label="Dismiss" />
    </span>
  );
}

export function AllFindingsActions({ chat, open }: { chat: ChatView; open: Finding[] }): ReactNode {
  if (open.length < 2) return null;
  return (
    <div className="row">
      <FindingButton chat={chat} findings={open} does="review/fix" label="Fix all" />
      <FindingButton chat={chat} findings={open} does="review/dismiss" label="Dismiss all" />
    </div>
  );
}

/** Only another review can say that a fix is right. */
function Closed({ state, fileChanged }: FindingView): ReactNode {
  if (state === 'dismissed') return <Badge>dismissed</Badge>;
  return fileChanged ? (
    <Badge tone="good">sent for a fix, file changed</Badge>
  ) : (
    <Badge tone="warn">sent for a fix, file unchanged</Badge>
  );
}
