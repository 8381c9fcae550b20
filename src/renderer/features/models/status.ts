import type { ServingState, ServingStatus } from '../../../protocol/serving.ts';
import { useRequest } from '../../connection/index.ts';
import type { Tone } from '../../kit/index.ts';

export function useServing(): ServingStatus | undefined {
  return useRequest('models/status', {}, 'models').data;
}

export const STATES: Record<ServingState['state'], { word: string; tone: Tone }> = {
  stopped: { word: 'Stopped', tone: 'neutral' },
  starting: { word: 'Starting', tone: 'accent' },
  ready: { word: 'Ready', tone: 'good' },
  failed: { word: 'Failed', tone: 'bad' },
};
