import './harness.css';
import { ListChecks, ScanSearch } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView, ChecksAndReview } from '../../../protocol/chats.ts';
import { CheckLevel } from '../../../protocol/checks.ts';
import { LEVEL_NAMES } from '../../../protocol/harness.ts';
import type { FindingView } from '../../../protocol/timeline.ts';
import { isOpen } from '../../../view/findings.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Button, Disclosure, Empty, ErrorNote, Loading, plural } from '../../kit/index.ts';
import { go } from '../../state/navigation.ts';
import { AllFindingsActions, FindingActions } from '../review/finding-actions.tsx';
import { FindingList } from '../review/finding-list.tsx';
import { Outcome } from '../review/review-outcome.tsx';
import { RunRow } from './check-runs.tsx';

/** Where the chat's checks stand. */
export default function ChecksTab({ chat }: { chat: ChatView }): ReactNode {
  const { data, error } = useRequest('chat/checks', { chat: chat.id });
  if (!data) return <Loading error={error} />;
  const { runs: latest, earlier, changedFiles, review } = data;
  if (!latest.length && !changedFiles && !review) {
    const action = <Button onClick={() => go({ screen: 'harness' })}>Set up sensors</Button>;
    return (
      <Empty icon={ListChecks} title="No checks yet" action={action}>
        Checks run once a task changes a file.
      </Empty>
    );
  }
  return (
    <div className="checks-tab stack">
      {CheckLevel.options.map((level) => {
        const runs = latest.filter(({ run }) => run.level === level);
        return (
          runs.length > 0 && (
            <section key={level} aria-label={LEVEL_NAMES[level]}>
              <h3 className="small muted">{LEVEL_NAMES[level]}</h3>
              <ul className="plain-list">
                {runs.map(({ run, ofEarlierTask }) => (
                  <RunRow key={`${run.sensor} ${run.path}`} run={run} ofEarlierTask={ofEarlierTask} />
                ))}
              </ul>
            </section>
          )
        );
      })}
      {earlier.length > 0 && (
        <Disclosure summary={plural(earlier.length, 'earlier failure')}>
          <ul className="plain-list">
            {earlier.map(({ id, run }) => (
              <RunRow key={id} run={run} />
            ))}
          </ul>
        </Disclosure>
      )}
      <ReviewPart chat={chat} view={data} />
    </div>
  );
}

function ReviewPart({ chat, view }: { chat: ChatView; view: ChecksAndReview }): ReactNode {
  const { review, findings, changedFiles } = view;
  const action = useAction();
  const open = findings.filter(isOpen);
  const settled = findings.filter((finding) => !isOpen(finding));
  const actions = (finding: FindingView, number: number): ReactNode => (
    <FindingActions
      chat={chat}
      finding={finding}
      which={isOpen(finding) && open.length === 1 ? '' : `finding ${number}`}
    />
  );
  return (
    <section className="stack" aria-label="Review">
      <div className="row">
        <h3 className="small muted grow">Independent review</h3>
        {changedFiles && (
          <Button
            small
            icon={ScanSearch}
            title="Reviews the last task that changed a file"
            disabled={chat.status !== 'idle' || action.busy}
            onClick={() => action.run(() => call('review/run', { chat: chat.id }))}
          >
            Review now
          </Button>
        )}
      </div>
      <ErrorNote error={action.error} />
      {review && !chat.reviewing && <Outcome outcome={review} />}
      <FindingList findings={open} aside={actions} />
      <AllFindingsActions chat={chat} open={open} />
      {settled.length > 0 && (
        <Disclosure summary={plural(settled.length, 'closed finding')}>
          <FindingList findings={settled} aside={actions} />
        </Disclosure>
      )}
    </section>
  );
}
