import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';

/** Above the composer, in a chat with `sandbox` access. */
export function ApplyBar(_props: { chat: ChatView }): ReactNode {
  return null;
}
