import './harness.css';
import { ListChecks, ScanSearch } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { CheckLevel } from '../../../protocol/checks.ts';
import { LEVEL_NAMES } from '../../../protocol/harness.ts';
import type { ChecksView } from '../../../protocol/timeline.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { attempt, Button, Callout, Disclosure, Empty, ErrorNote, Loading, plural } from '../../kit/index.ts';
import { go, openFile } from '../../state/navigation.ts';
import { RunRow } from './check-runs.tsx';

/** Where the latest task's checks stand. */
export default function ChecksTab({ chat }: { chat: ChatView }): ReactNode {
  const { data, error } = useRequest('chat/checks', { chat: chat.id });
  if (!data) return <Loading error={error} />;
  const { runs: latest, earlier, changedFiles, review } = data;
  if (!latest.length && !changedFiles) {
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
        const runs = latest.filter((run) => run.level === level);
        return (
          runs.length > 0 && (
            <section key={level} aria-label={LEVEL_NAMES[level]}>
              <h3 className="small muted">{LEVEL_NAMES[level]}</h3>
              <ul className="plain-list">
                {runs.map((run) => (
                  <RunRow key={`${run.sensor} ${run.path}`} run={run} />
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
      <ReviewPart chat={chat} review={review} />
    </div>
  );
}

function ReviewPart({ chat, review }: { chat: ChatView; review: ChecksView['review'] }): ReactNode {
  const action = useAction();
  const idle = chat.status === 'idle';
  const findings = review && review.state !== 'dismissed' ? review.findings : [];
  return (
    <section className="stack" aria-label="Review">
      <div className="row">
        <h3 className="small muted grow">Independent review</h3>
        {action.busy && (
          <Button small onClick={() => attempt(call('task/stop', { chat: chat.id }))}>
            Stop
          </Button>
        )}
        <Button
          small
          icon={ScanSearch}
          disabled={!idle || action.busy}
          onClick={() => action.run(() => call('review/run', { chat: chat.id }))}
        >
          Review now
        </Button>
      </div>
      <ErrorNote error={action.error} />
      {review?.failure !== undefined && <Callout tone="warn">{review.failure}</Callout>}
      {review && review.failure === undefined && !review.findings.length && (
        <Callout tone="good">The reviewer found nothing.</Callout>
      )}
      {findings.map(({ path, line, text }) => (
        <div key={`${path}:${line}:${text}`} className="breakable">
          <button type="button" className="mono accent" onClick={() => openFile(chat.id, path, line)}>
            {`${path}:${line}`}
          </button>
          <p>{text}</p>
        </div>
      ))}
      {idle && review?.state === 'open' && findings.length > 0 && (
        <div className="row">
          <Button
            small
            variant="primary"
            onClick={() => action.run(() => call('review/fix', { chat: chat.id, findings }))}
          >
            Send for a fix
          </Button>
          <Button small variant="ghost" onClick={() => action.run(() => call('review/dismiss', { chat: chat.id }))}>
            Dismiss
          </Button>
        </div>
      )}
    </section>
  );
}
