import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';

/** Above the composer. */
export function JobsStrip(_props: { chat: ChatView }): ReactNode {
  return null;
}
