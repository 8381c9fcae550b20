import type { ReactNode } from 'react';

import { go } from '../../state/navigation.ts';
import './models.css';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Choice, FoundServer, ServingState, ServingStatus } from '../../../protocol/serving.ts';
import { useRequest } from '../../connection/index.ts';
import { Dot, type Tone } from '../../kit/index.ts';

/** The first item of the status bar: a dot and the model's name. */
export function ModelState({ chat }: { chat: ChatView | null }): ReactNode {
  const status = useServing();
  const own = useOwnModel(chat);
  const reach = useReach(own ? undefined : status?.choice);
  if (own) return <span className="model-state truncate">{own}</span>;
  if (!status) return null;
  const { now, choice } = status;
  const { word, tone } = stateOf(status, reach);
  const bytes = now.state === 'starting' ? now.progress.bytes : undefined;
  const share = bytes?.total ? ` ${Math.floor((bytes.done / bytes.total) * 100)}%` : '';
  const doing = now.state === 'starting' ? now.progress.label + share : word;
  return (
    <button
      type="button"
      className="model-state row"
      title="Open the model’s page"
      onClick={() => go({ screen: 'models' })}
    >
      <Dot tone={tone} />
      <span className="truncate">
        {status.title ?? 'No model'}
        {choice && tone !== 'good' && ` · ${doing}`}
      </span>
    </button>
  );
}

/** A server dies with no notice. */
const POLL_MS = 10_000;

type Reach = { data: FoundServer | undefined; error: unknown };

export function useServing(): ServingStatus | undefined {
  return useRequest('models/status', {}).data;
}

/** What the chosen server of the user's own says now, or why it says nothing. */
export function useReach(choice: Choice | null | undefined): Reach {
  const server = choice?.kind === 'server' ? { baseUrl: choice.baseUrl, model: choice.model } : null;
  return useRequest('models/probe', server, { pollMs: POLL_MS });
}

export function stateOf({ choice, now, needsDownload }: ServingStatus, reach: Reach): { word: string; tone: Tone } {
  if (choice?.kind === 'server' && now.state === 'ready' && !reach.data)
    return reach.error ? { word: 'Not available', tone: 'bad' } : { word: 'Checking', tone: 'neutral' };
  return needsDownload ? { word: 'Not downloaded', tone: 'warn' } : STATES[now.state];
}

/** The name of a rerun's own model. Any other chat uses the chosen one. */
export function useOwnModel(chat: ChatView | null): string | undefined {
  const own = useRequest('chat/has-own-model', chat && { chat: chat.id }).data;
  return own ? chat?.model?.name : undefined;
}

const STATES: Record<ServingState['state'], { word: string; tone: Tone }> = {
  stopped: { word: 'Stopped', tone: 'neutral' },
  starting: { word: 'Starting', tone: 'accent' },
  'starting-elsewhere': { word: 'Starting', tone: 'accent' },
  ready: { word: 'Ready', tone: 'good' },
  failed: { word: 'Failed', tone: 'bad' },
};
