import { Pencil, RotateCcw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { call } from '../../connection/index.ts';
import { attempt, Field, IconButton, openDialog, TextArea } from '../../kit/index.ts';
import { RewindDialog, touchesFiles, type Wanted } from './rewind-dialog.tsx';

type Props = { chat: ChatView; event: EventOf<'task.started'> };

const toBefore = ({ chat, event }: Props): Wanted => ({ chat: chat.id, to: event.id, files: true, conversation: true });

async function sendAgain({ chat, event }: Props, rewind: Wanted, text: string): Promise<void> {
  const { attachments, planning, effort } = event;
  await call('rewind/run', rewind);
  await call('chat/send', { chat: chat.id, text, attachments, planning, effort });
}

/** Small icon buttons beside a message: retry, and edit and send again. */
export function MessageActions(props: Props): ReactNode {
  const disabled = props.chat.status === 'running';
  const edit = (): void => openDialog((close) => <SendAgain {...props} onClose={close} />);

  async function retry(): Promise<void> {
    if (touchesFiles(await call('rewind/preview', toBefore(props)))) edit();
    else await sendAgain(props, toBefore(props), props.event.text);
  }

  return (
    <>
      <IconButton small icon={RotateCcw} label="Retry" disabled={disabled} onClick={() => attempt(retry())} />
      <IconButton small icon={Pencil} label="Edit and send again" disabled={disabled} onClick={edit} />
    </>
  );
}

function SendAgain({ onClose, ...props }: Props & { onClose(): void }): ReactNode {
  const [text, setText] = useState(props.event.text);
  return (
    <RewindDialog
      title="Send again"
      action="Rewind and send"
      wanted={toBefore(props)}
      incomplete={text.trim() === ''}
      onConfirm={(request) => sendAgain(props, request, text)}
      onClose={onClose}
    >
      <Field label="Message" hint="The chat and its files first go back to before this message. That can be undone.">
        <TextArea value={text} onChange={(event) => setText(event.target.value)} />
      </Field>
    </RewindDialog>
  );
}
