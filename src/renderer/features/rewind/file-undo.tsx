import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { FileChange } from '../../../protocol/files.ts';

/** A small icon button in the head of a diff in the Changes tab. */
export function FileUndo(_props: { chat: ChatView; change: FileChange; checkpoint?: number }): ReactNode {
  return null;
}
