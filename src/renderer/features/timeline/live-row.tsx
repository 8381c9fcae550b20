import type { ReactNode } from 'react';
import { Log, Spinner } from '../../kit/index.ts';
import { ActivityText } from '../chat/activity.tsx';
import { useActivity } from '../chat/open-chat.ts';

const THOUGHT_TAIL = 2_000;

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
