import type { ChatView } from '../../../protocol/chats.ts';
import type { ServingState, ServingStatus } from '../../../protocol/serving.ts';
import { useRequest } from '../../connection/index.ts';
import type { Tone } from '../../kit/index.ts';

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
