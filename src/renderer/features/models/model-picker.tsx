import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';

/** In the composer's toolbar. It warns when a change loses the cache. */
export function ModelPicker(_props: { chat: ChatView | null }): ReactNode {
  return null;
}
