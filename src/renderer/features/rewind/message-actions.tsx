import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';

/** Small icon buttons beside a message: retry, and edit and send again. */
export function MessageActions(_props: { chat: ChatView; event: EventOf<'task.started'> }): ReactNode {
  return null;
}
