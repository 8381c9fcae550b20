import { type ReactNode, useEffect, useState } from 'react';
import type { Activity } from '../../../protocol/chats.ts';
import { formatDuration } from '../../kit/index.ts';

const DOING: Record<Activity['doing'], string> = {
  connecting: 'Connecting to the model',
  loading: 'Loading the model',
  reading: 'Reading the prompt',
  thinking: 'Thinking',
  writing: 'Writing',
  retrying: 'Waiting to try again',
  tool: 'Running',
  snapshot: 'Taking a snapshot',
  checking: 'Checking',
};

/** What the task is doing, and for how long. Its clock runs only while it is mounted, so an idle window has no timer. */
export function ActivityText({ activity, brief }: { activity: Activity; brief?: boolean }): ReactNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const clock = setInterval(() => setNow(Date.now()), 1_000);
    return () => clearInterval(clock);
  }, []);
  const seconds = Math.floor((now - activity.since) / 1_000);
  const parts = [DOING[activity.doing], !brief && activity.label, seconds > 0 && formatDuration(seconds * 1_000)];
  return <span className="truncate">{[...new Set(parts)].filter(Boolean).join(' · ')}</span>;
}
