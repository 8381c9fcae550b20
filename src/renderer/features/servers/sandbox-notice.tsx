import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';

/** At the top of a chat that has a folder. */
export function SandboxNotice(_props: { chat: ChatView }): ReactNode {
  return null;
}
