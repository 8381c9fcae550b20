import type { ReactNode } from 'react';

import { go } from '../../state/navigation.ts';
import './models.css';
import type { ChatView } from '../../../protocol/chats.ts';
import type { ServingState, ServingStatus } from '../../../protocol/serving.ts';
import { useRequest } from '../../connection/index.ts';
import { Dot, type Tone } from '../../kit/index.ts';

/** The first item of the status bar: a dot and the model's name. */
export function ModelState({ chat }: { chat: ChatView | null }): ReactNode {
  const status = useServing();
  const own = useOwnModel(chat);
  if (own) return <span className="model-state truncate">{own}</span>;
  if (!status) return null;
  const { now } = status;
  const bytes = now.state === 'starting' ? now.progress.bytes : undefined;
  const share = bytes?.total ? ` ${Math.floor((bytes.done / bytes.total) * 100)}%` : '';
  const doing = now.state === 'starting' ? now.progress.label + share : STATES[now.state].word;
  return (
    <button
      type="button"
      className="model-state row"
      title="Open the model’s page"
      onClick={() => go({ screen: 'models' })}
    >
      <Dot tone={STATES[now.state].tone} />
      <span className="truncate">
        {status.title ?? chat?.model?.name ?? 'No model'}
        {status.choice && now.state !== 'ready' && ` · ${doing}`}
      </span>
    </button>
  );
}

export function useServing(): ServingStatus | undefined {
  return useRequest('models/status', {}).data;
}

/** The name of a rerun's own model. Any other chat uses the chosen one. */
export function useOwnModel(chat: ChatView | null): string | undefined {
  const own = useRequest('chat/has-own-model', chat && { chat: chat.id }).data;
  return own ? chat?.model?.name : undefined;
}

export const STATES: Record<ServingState['state'], { word: string; tone: Tone }> = {
  stopped: { word: 'Stopped', tone: 'neutral' },
  starting: { word: 'Starting', tone: 'accent' },
  ready: { word: 'Ready', tone: 'good' },
  failed: { word: 'Failed', tone: 'bad' },
};
