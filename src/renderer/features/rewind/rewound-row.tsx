import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';

/** The timeline's row for a rewind, with its undo. */
export function RewoundRow(_props: { chat: ChatView; event: EventOf<'chat.rewound'> }): ReactNode {
  return null;
}
