import type { ReactNode } from 'react';
import type { ChatSummary } from '../../../protocol/chats.ts';

/** An item of a chat's menu. */
export function SaveCaseItem(_props: { chat: ChatSummary }): ReactNode {
  return null;
}
