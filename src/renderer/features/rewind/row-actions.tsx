/** What the timeline's rows offer for going back: a checkpoint's menu, a message's buttons, and a rewind's undo. */
import { GitFork, History, Pencil, RotateCcw, Undo2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Button,
  Callout,
  ErrorNote,
  Field,
  IconButton,
  Menu,
  MenuItem,
  openDialog,
  plural,
  Select,
  Switch,
  TextArea,
} from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';
import { openUndo, RewindDialog, touchesFiles, type Wanted } from './rewind-dialog.tsx';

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

type MessageProps = { chat: ChatView; event: EventOf<'task.started'> };

const toBefore = ({ chat, event }: MessageProps): Wanted => ({
  chat: chat.id,
  to: event.id,
  files: true,
  conversation: true,
});

async function sendAgain({ chat, event }: MessageProps, rewind: Wanted, text: string): Promise<void> {
  const { attachments, planning, effort } = event;
  await call('rewind/run', rewind);
  await call('chat/send', { chat: chat.id, text, attachments, planning, effort });
}

/** Small icon buttons beside a message: retry, and edit and send again. */
export function MessageActions(props: MessageProps): ReactNode {
  const disabled = props.chat.status === 'running';
  const edit = (): void => openDialog((close) => <SendAgain {...props} onClose={close} />);

  async function retry(): Promise<void> {
    const preview = await call('rewind/preview', toBefore(props));
    if (touchesFiles(preview) || preview.refs.moves.length > 0) edit();
    else await sendAgain(props, toBefore(props), props.event.text);
  }

  return (
    <>
      <IconButton small icon={RotateCcw} label="Retry" disabled={disabled} onClick={() => attempt(retry())} />
      <IconButton small icon={Pencil} label="Edit and send again" disabled={disabled} onClick={edit} />
    </>
  );
}

function SendAgain({ onClose, ...props }: MessageProps & { onClose(): void }): ReactNode {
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
        <TextArea value={text} onChange={setText} />
      </Field>
    </RewindDialog>
  );
}

type RewoundProps = { chat: ChatView; event: EventOf<'chat.rewound'> };

/** The timeline's row for a rewind, with its undo. */
export function RewoundRow(props: RewoundProps): ReactNode {
  if (props.event.to !== props.event.undo) return <Rewound {...props} />;
  return (
    <p className="row small muted">
      <GitFork /> Forked here
    </p>
  );
}

function Rewound({ chat, event: { id, files, conversation } }: RewoundProps): ReactNode {
  const { data: outcome, reload } = useRequest('rewind/outcome', files ? { chat: chat.id, rewind: id } : null);
  const { run, busy, error } = useAction();
  const running = chat.status === 'running';
  const paths = outcome?.paths ?? [];
  const changed = paths.length > 1 ? plural(paths.length, 'file') : paths[0];
  const what =
    [conversation && 'the conversation', changed, outcome?.moves.length && 'git’s branches']
      .filter(Boolean)
      .join(' and ') || 'files';
  const undo = (): void =>
    openUndo('Undo the rewind', { chat: chat.id, to: id, files, conversation, alone: !conversation });
  const revert = (commit: string): Promise<void> =>
    run(() => call('commit/revert', { chat: chat.id, commit })).then(reload);
  return (
    <div className="stack tight">
      <div className="row small muted">
        <History /> <span className="truncate">Rewound {what}</span>
        <Button small variant="ghost" disabled={running} onClick={undo}>
          Undo rewind
        </Button>
      </div>
      {outcome?.commits.map((commit) => (
        <Callout
          key={commit.id}
          aside={
            <Button small busy={busy} disabled={running} onClick={() => revert(commit.id)}>
              Revert commit
            </Button>
          }
        >
          Commit <span className="mono">{commit.id.slice(0, 7)}</span> “{commit.subject}” is still in your repository.
        </Callout>
      ))}
      <ErrorNote error={error} />
    </div>
  );
}
