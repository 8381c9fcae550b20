import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';

/** The first item of the status bar: a dot and the model's name. */
export function ModelState(_props: { chat: ChatView | null }): ReactNode {
  return null;
}
