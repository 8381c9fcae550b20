import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { ChatEvent } from '../../../protocol/events.ts';

/** A tab of the side panel. `events` are the pages loaded so far. */
export function TraceTab(_props: { chat: ChatView; events: ChatEvent[] }): ReactNode {
  return null;
}
