import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';

/** A small icon button in the timeline's gutter. */
export function CheckpointMenu(_props: { chat: ChatView; event: EventOf<'task.started' | 'step.started'> }): ReactNode {
  return null;
}
