import { go, openChat, showPanel } from '../../state/navigation.ts';

/** No run shows the list, one its report, and two their comparison. */
export function showRuns(...ids: string[]): void {
  go({ screen: 'evals', section: ids.join('+') });
}

export function showTrace(chat: string): void {
  openChat(chat);
  showPanel('trace');
}
