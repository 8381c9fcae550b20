import type { Activity } from '../protocol/chats.ts';
import { formatDuration } from './format.ts';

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

/** What a task is doing `now`, and for how long. */
export function activityText({ doing, label, since }: Activity, now: number): string {
  const seconds = Math.floor((now - since) / 1_000);
  return [...new Set([DOING[doing], label, seconds > 0 && formatDuration(seconds * 1_000)])]
    .filter(Boolean)
    .join(' · ');
}
