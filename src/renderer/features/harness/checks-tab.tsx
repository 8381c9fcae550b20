import './harness.css';
import { ListChecks } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { CheckLevel, latestRuns } from '../../../protocol/checks.ts';
import type { ChatEvent } from '../../../protocol/events.ts';
import { LEVEL_NAMES } from '../../../protocol/harness.ts';
import { Button, Disclosure, Empty, plural } from '../../kit/index.ts';
import { go } from '../../shell/navigation.ts';
import { ReviewPart } from './review-part.tsx';
import { RunRow } from './run-row.tsx';

const EARLIER_SHOWN = 50;

/** Where the latest task's checks stand. `events` are the pages loaded so far. */
export function ChecksTab({ chat, events }: { chat: ChatView; events: ChatEvent[] }): ReactNode {
  const task = events.slice(
    Math.max(
      0,
      events.findLastIndex(({ type }) => type === 'task.started'),
    ),
  );
  const ran = task.filter((event) => event.type === 'check.ran');
  const finished = task.find((event) => event.type === 'task.finished');
  const latest = latestRuns(ran.map(({ run }) => run));
  // A long task's first checks may lie on a page that is not loaded; its last event holds them all.
  const now = finished ? latestRuns(finished.checks) : latest;
  const earlier = ran.filter(({ run }) => run.status === 'failed' && !latest.includes(run)).slice(-EARLIER_SHOWN);
  const review = task.filter((event) => event.type === 'review.finished').findLast(({ skipped }) => !skipped);
  // Findings raised during the task were put to the user there and then.
  const open = review !== undefined && finished !== undefined && review.id > finished.id;
  const dismissed = open && task.some((event) => event.id > review.id && event.type === 'review.dismissed');
  const changed = Boolean(finished?.files.length) || task.some(({ type }) => type === 'files.changed');

  if (!now.length && !changed) {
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
        const runs = now.filter((run) => run.level === level);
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
      <ReviewPart chat={chat} review={review} open={open} dismissed={dismissed} />
    </div>
  );
}
