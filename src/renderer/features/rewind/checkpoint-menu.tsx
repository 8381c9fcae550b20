import { GitFork, History, Undo2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { call } from '../../connection/index.ts';
import { Field, IconButton, Menu, MenuItem, openDialog, Select, Switch } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';
import { openUndo, RewindDialog } from './rewind-dialog.tsx';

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
  const undoAlone = (): void =>
    openUndo(`Undo the changes of ${name}`, {
      chat: chat.id,
      to: event.id,
      files: true,
      conversation: false,
      alone: true,
    });
  return (
    <Menu trigger={<IconButton small icon={History} label={`Checkpoint before ${name}`} />}>
      <MenuItem
        icon={History}
        disabled={running}
        onSelect={() => openDialog((close) => <RewindTo {...props} onClose={close} />)}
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
    </Menu>
  );
}

function RewindTo(props: DialogProps): ReactNode {
  const { chat, event, onClose } = props;
  const [part, setPart] = useState<(typeof PARTS)[number]['value']>('both');
  return (
    <RewindDialog
      title={`Rewind to before ${nameOf(props)}`}
      action="Rewind"
      wanted={{ chat: chat.id, to: event.id, files: part !== 'conversation', conversation: part !== 'files' }}
      onConfirm={(request) => call('rewind/run', request)}
      onClose={onClose}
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
      wanted={{ chat: chat.id, to: event.id, files, conversation: true }}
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
