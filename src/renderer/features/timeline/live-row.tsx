import type { ReactNode } from 'react';
import type { Activity } from '../../../protocol/chats.ts';
import { activityText } from '../../../view/activity.ts';
import { Log, Spinner, useTick } from '../../kit/index.ts';
import { useActivity } from '../../state/open-chat.ts';

const THOUGHT_TAIL = 2_000;

/** What the task is doing, and for how long. Its clock runs only while it is mounted, so an idle window has no timer. */
export function ActivityText({ activity, brief }: { activity: Activity; brief?: boolean }): ReactNode {
  const text = activityText(brief ? { ...activity, label: undefined } : activity, useTick(1_000));
  return <span className="truncate">{text}</span>;
}

/** What a running task is doing now, before any of it is an event. */
export function LiveRow(): ReactNode {
  const { activity } = useActivity();
  return (
    <div className="stack tight">
      <p className="live-status row muted">
        <Spinner />
        {activity ? <ActivityText activity={activity} /> : 'Working'}
      </p>
      {activity?.reasoning && !activity.text && (
        <div className="live-thought fold muted">
          <p className="verbatim">{activity.reasoning.slice(-THOUGHT_TAIL).trim()}</p>
        </div>
      )}
      {activity?.output && <Log label="Command output" text={activity.output} follow />}
    </div>
  );
}
