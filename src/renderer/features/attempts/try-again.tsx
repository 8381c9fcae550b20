import { Shuffle } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { call } from '../../connection/index.ts';
import { attempt, Button, Menu, MenuItem } from '../../kit/index.ts';

/** `from` is the time at which the step began. */
type Props = { chat: ChatView; from: number };

const WAYS = [2, 3, 5];

/** The engine says why if it is another step that waits. */
export function canAttempt({ status, waiting, grant, listed }: ChatView): boolean {
  return (
    listed && grant !== null && grant.access !== 'read' && (status === 'idle' || waiting?.approval.kind === 'step')
  );
}

export function startAttempts({ chat, from }: Props, count: number): void {
  void attempt(call('attempts/start', { chat: chat.id, from, count }));
}

export function TryAgainItems(props: Props): ReactNode {
  return WAYS.map((count) => (
    <MenuItem
      key={count}
      icon={Shuffle}
      disabled={!canAttempt(props.chat)}
      onSelect={() => startAttempts(props, count)}
    >
      Try again {count} ways
    </MenuItem>
  ));
}

export function TryAgain(props: Props): ReactNode {
  if (!canAttempt(props.chat)) return null;
  const trigger = (
    <Button small variant="ghost" icon={Shuffle}>
      Try again
    </Button>
  );
  return (
    <Menu trigger={trigger} align="end">
      <TryAgainItems {...props} />
    </Menu>
  );
}
