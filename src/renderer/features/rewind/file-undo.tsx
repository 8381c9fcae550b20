import { Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { FileChange } from '../../../protocol/files.ts';
import { IconButton } from '../../kit/index.ts';
import { openUndo } from './rewind-dialog.tsx';

/** A small icon button in the head of a diff in the Changes tab. */
export function FileUndo({
  chat,
  change,
  checkpoint,
}: {
  chat: ChatView;
  change: FileChange;
  checkpoint?: number;
}): ReactNode {
  const label = `Undo the changes to ${change.path}`;
  const wanted = {
    chat: chat.id,
    to: checkpoint,
    alone: checkpoint !== undefined,
    paths: [change.path],
    files: true,
    conversation: false,
  };
  return (
    <IconButton
      small
      icon={Undo2}
      label={label}
      disabled={chat.status === 'running'}
      onClick={() => openUndo(label, wanted)}
    />
  );
}
