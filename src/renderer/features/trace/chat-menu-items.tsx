import type { ReactNode } from 'react';
import type { ChatSummary } from '../../../protocol/chats.ts';

/** Items of a chat's menu. */
export function ExportChatItems(_props: { chat: ChatSummary }): ReactNode {
  return null;
}

/** An item of the sidebar's menu. */
export function ImportChatItem(): ReactNode {
  return null;
}
