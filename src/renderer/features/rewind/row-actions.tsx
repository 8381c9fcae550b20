/** What the timeline's rows offer for going back: a checkpoint's menu and a message's buttons. */

import { GitFork, History, Pencil, RotateCcw, Undo2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { commandIn } from '../../../protocol/commands.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { type Consent, countFiles } from '../../../protocol/rewind.ts';
import { call } from '../../connection/index.ts';
import { attempt, Field, IconButton, Menu, MenuItem, openDialog, Select, Switch, TextArea } from '../../kit/index.ts';
import { addToDraft } from '../../state/drafts.ts';
import { openChat } from '../../state/navigation.ts';
import { chatKey, useTypedText } from '../../state/typed.ts';
import { TryAgainItems } from '../attempts/try-again.tsx';
import { openUndo, RewindDialog, type Wanted } from './rewind-dialog.tsx';

type Props = { chat: ChatView; event: EventOf<'task.started' | 'step.started'> };
type DialogProps = Props & { onClose(): void };

const PARTS = [
  { value: 'both', label: 'Files and conversation' },
  { value: 'files', label: 'Files only' },
  { value: 'conversation', label: 'Conversation only' },
] as const;

const nameOf = ({ event }: Props): string => (event.type === 'step.started' ? `step ${event.index + 1}` : 'this task');

/** A small icon button in the timeline's gutter. */
export function CheckpointMenu(props: Props): ReactNode {
  const { chat, event } = props;
  const running = chat.status === 'running';
  const name = nameOf(props);
  const alone = { chat: chat.id, to: event.id, files: true, conversation: false, alone: true };
  const undoAlone = (): void => openUndo(`Undo the changes of ${name}`, alone);
  return (
    <Menu trigger={<IconButton small icon={History} label={`Checkpoint before ${name}`} />}>
      <MenuItem
        icon={History}
        disabled={running}
        onSelect={() =>
          openDialog((close) => (
            <RewindTo chat={chat} to={event.id} title={`Rewind to before ${name}`} action="Rewind" onClose={close} />
          ))
        }
      >
        Rewind to here…
      </MenuItem>
      {chat.grant && (
        <MenuItem icon={Undo2} disabled={running} onSelect={undoAlone}>
          Undo only {name}…
        </MenuItem>
      )}
      <MenuItem icon={GitFork} onSelect={() => openDialog((close) => <ForkFrom {...props} onClose={close} />)}>
        Fork from here…
      </MenuItem>
      {event.type === 'step.started' && <TryAgainItems chat={chat} from={event.at} />}
    </Menu>
  );
}

type RewindProps = { chat: ChatView; to: number; title: string; action: string; undoing?: boolean; onClose(): void };

export function RewindTo({ chat, to, undoing, ...dialog }: RewindProps): ReactNode {
  const [part, setPart] = useState<(typeof PARTS)[number]['value']>('both');
  const [files, conversation] = [part !== 'conversation', part !== 'files'];
  return (
    <RewindDialog
      {...dialog}
      wanted={{ chat: chat.id, to, files, conversation, alone: undoing && !conversation }}
      onConfirm={(request) => call('rewind/run', request)}
    >
      {chat.grant && (
        <Field label="What goes back" hint="Nothing is erased: a rewind can be undone.">
          <Select value={part} options={PARTS} onChange={setPart} />
        </Field>
      )}
    </RewindDialog>
  );
}

function ForkFrom(props: DialogProps): ReactNode {
  const { chat, event, onClose } = props;
  const [files, setFiles] = useState(false);
  const access = chat.grant?.access;
  return (
    <RewindDialog
      title={`Fork from before ${nameOf(props)}`}
      action="Fork"
      wanted={{ chat: chat.id, to: event.id, files, conversation: true, fork: true }}
      onConfirm={async (request) => openChat(await call('rewind/fork', request))}
      onClose={onClose}
    >
      <p>
        A new chat goes on from this point{access === 'sandbox' && ', in a private copy of its own'}. This chat keeps
        its conversation.
      </p>
      {access === 'write' && (
        <Switch label="Also rewind the folder, which both chats share" checked={files} onChange={setFiles} />
      )}
    </RewindDialog>
  );
}

type MessageProps = { chat: ChatView; event: EventOf<'task.started'> };

const toBefore = ({ chat, event }: MessageProps): Wanted => ({
  chat: chat.id,
  to: event.id,
  files: true,
  conversation: true,
});

async function sendAgain({ chat, event }: MessageProps, rewind: Wanted & Consent, text: string): Promise<void> {
  const { attachments, planning, planFirst = planning, effort, until } = event;
  await call('rewind/run', rewind);
  if (event.compact && text === event.text)
    return call('chat/compact', { chat: chat.id, keep: commandIn(event.command ?? '')?.args ?? '' });
  await call('chat/send', {
    chat: chat.id,
    text,
    attachments,
    planning: planFirst,
    effort,
    until,
    command: text === event.text ? event.command : undefined,
  }).catch((error) => {
    // The message has left the timeline by now.
    addToDraft(chat.id, text, attachments);
    throw error;
  });
}

/** Small icon buttons beside a message: retry, and edit and send again. */
export function MessageActions(props: MessageProps): ReactNode {
  const disabled = props.chat.status === 'running';
  const edit = (): void => openDialog((close) => <SendAgain {...props} onClose={close} />);

  async function retry(): Promise<void> {
    const preview = await call('rewind/preview', toBefore(props));
    const { digest, messages, refs } = preview;
    if (countFiles(preview) + refs.moves.length > 0 || messages.length > 1) edit();
    else await sendAgain(props, { ...toBefore(props), conflicts: 'stop', digest }, props.event.text);
  }

  return (
    <>
      <IconButton small icon={RotateCcw} label="Retry" disabled={disabled} onClick={() => attempt(retry())} />
      <IconButton small icon={Pencil} label="Edit and send again" disabled={disabled} onClick={edit} />
    </>
  );
}

function SendAgain({ onClose, ...props }: MessageProps & { onClose(): void }): ReactNode {
  const [text = props.event.text, setText] = useTypedText(chatKey(props.chat.id, `again/${props.event.id}`));
  return (
    <RewindDialog
      title="Send again"
      action="Rewind and send"
      wanted={toBefore(props)}
      incomplete={text.trim() === '' && props.event.attachments.length === 0}
      onConfirm={(request) => sendAgain(props, request, text).then(() => setText(undefined))}
      onClose={onClose}
    >
      <Field label="Message" hint="The chat and its files first go back to before this message. That can be undone.">
        <TextArea value={text} onChange={setText} />
      </Field>
    </RewindDialog>
  );
}
