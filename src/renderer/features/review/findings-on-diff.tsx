import './review.css';
import { RotateCw, ScanSearch } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView, ChecksAndReview, PlacedFinding } from '../../../protocol/chats.ts';
import type { ReviewScope } from '../../../protocol/review.ts';
import { isOpen, keyOf, sitsOn } from '../../../view/findings.ts';
import { useAction } from '../../connection/index.ts';
import { Button, Callout, ErrorNote } from '../../kit/index.ts';
import { AllFindingsActions, FindingActions } from './finding-actions.tsx';
import { FindingList } from './finding-list.tsx';
import { startReview } from './review-dialog.tsx';
import { Outcome } from './review-outcome.tsx';

const whichOf = ({ path, line }: PlacedFinding): string => `the finding at ${path}:${line}`;

/** A finding under its line. */
export function LineFinding({ chat, finding }: { chat: ChatView; finding: PlacedFinding }): ReactNode {
  return (
    <div className="line-comment line-finding finding breakable stack" data-state={finding.state}>
      <p className="verbatim">{finding.text}</p>
      <div className="row wrap">
        <span className="row small muted grow">
          <ScanSearch /> Reviewer
        </span>
        <FindingActions chat={chat} finding={finding} which={whichOf(finding)} />
      </div>
    </div>
  );
}

type HeadProps = { chat: ChatView; scope: ReviewScope; view: ChecksAndReview };

/** What stands above the diff of a reviewed change: how the review ended, and the findings that the diff cannot show. */
export function ReviewHead({ chat, scope, view }: HeadProps): ReactNode {
  const { reviewOfScope: outcome } = view;
  const again = useAction();
  const reported = new Set(outcome?.findings.map(keyOf));
  const findings = view.findings.filter((finding) => reported.has(keyOf(finding)));
  const elsewhere = findings.filter((finding) => !scope.changes.some((change) => sitsOn(finding, change)));
  const folder = chat.grant?.folder;
  if (!outcome && chat.reviewing) return null;
  return (
    <section className="stack review-head" aria-label="Review">
      {outcome ? (
        <Outcome outcome={outcome} />
      ) : (
        <Callout tone="warn">This review has not finished. It was cut short, or is running in a terminal.</Callout>
      )}
      <div className="row wrap">
        <AllFindingsActions chat={chat} open={findings.filter(isOpen)} />
        <span className="grow" />
        {folder && (
          <Button
            small
            variant="ghost"
            icon={RotateCw}
            title="Reviews the change as it is now, in a new chat"
            busy={again.busy}
            onClick={() => again.run(() => startReview(folder, scope.target))}
          >
            Review again
          </Button>
        )}
      </div>
      <ErrorNote error={again.error} />
      {elsewhere.length > 0 && (
        <>
          <h3 className="small muted">Outside the diff</h3>
          <FindingList
            findings={elsewhere}
            aside={(finding) => <FindingActions chat={chat} finding={finding} which={whichOf(finding)} />}
          />
        </>
      )}
    </section>
  );
}
