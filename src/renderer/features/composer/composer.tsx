import { imageTokens } from '../../../protocol/images.ts';
import './composer.css';
import { ArrowUp, FileText, MessageSquare, Paperclip, Square, X } from 'lucide-react';
import { type ClipboardEvent, type ReactNode, useEffect, useRef } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Attachment, EventOf } from '../../../protocol/events.ts';
import { Effort } from '../../../protocol/model.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Button,
  ErrorNote,
  Form,
  IconButton,
  Picture,
  plural,
  Select,
  Switch,
  toast,
} from '../../kit/index.ts';
import { discardComments, useComments } from '../../state/comments.ts';
import { editDraft, focusComposer, readDraft, useDraft } from '../../state/drafts.ts';
import { ModelPicker } from '../models/model-picker.tsx';
import { useSettings } from '../settings/store.ts';
import { MessageBox } from './message-box.tsx';
import { attach, isBulky, readAttachment, send } from './send.ts';

const EFFORTS = Effort.options.map((value) => ({ value, label: `Thinking: ${value}` }));

function placeholderOf(chat: ChatView | null, folder: string | null): string {
  const waiting = chat?.waiting?.approval.kind;
  if (waiting === 'plan' || waiting === 'step') return 'Say what to change, or type “Continue”';
  if (waiting === 'question') return 'Type your answer';
  if (waiting) return 'Answer above, or say what to do instead';
  if (chat?.status === 'running') return 'Add a message; Junior reads it at the next safe point';
  if (chat?.status === 'paused') return 'Send a correction, and the task goes on';
  return folder === null ? 'Ask anything' : 'Ask, or describe a change; @ for files, / for commands';
}

type ComposerProps = { chat: ChatView | null; folder: string | null; lastTask?: EventOf<'task.started'> };

export function Composer({ chat, folder, lastTask }: ComposerProps): ReactNode {
  const id = chat?.id ?? null;
  const settings = useSettings();
  const access = useRequest('chat/access', chat && { chat: chat.id }).data?.now;
  const draft = useDraft(id);
  const comments = useComments(id);
  const { run, error, dismiss } = useAction();
  const picker = useRef<HTMLInputElement>(null);
  const {
    text,
    attachments,
    planning = lastTask?.planFirst ?? settings.planning,
    effort = lastTask?.effort ?? settings.effort,
  } = draft;
  const midTask = chat !== null && chat.status !== 'idle';
  const sendable = text.trim() !== '' || attachments.length > 0 || comments.length > 0;

  const warming = chat === null && text !== '';
  useEffect(() => {
    // Warming only saves time. Whatever is wrong with the model, the first real request reports it.
    if (warming) call('chat/warm', { folder }).catch(() => {});
  }, [warming, folder]);

  const add = (attachment: Attachment): void =>
    editDraft(id, { attachments: attach(readDraft(id).attachments, attachment) });
  const addFiles = ([...files]: Iterable<File>): void =>
    void run(async () => {
      for (const file of files) add(await readAttachment(file));
    });

  function remove(attachment: Attachment): void {
    editDraft(id, { attachments: attachments.filter((other) => other !== attachment) });
    toast(`Removed ${attachment.name}.`, () => add(attachment));
  }

  function onPaste(event: ClipboardEvent): void {
    const pasted = event.clipboardData.getData('text/plain');
    if (isBulky(pasted)) add({ name: 'Pasted text', text: pasted });
    else if (pasted === '' && event.clipboardData.files.length > 0) addFiles(event.clipboardData.files);
    else return;
    event.preventDefault();
  }

  return (
    <>
      <ErrorNote error={error} aside={<IconButton small icon={X} label="Dismiss" onClick={dismiss} />} />
      <Form
        className="composer"
        aria-label="Composer"
        onSubmit={() => sendable && run(() => send(chat, folder, { text, attachments, planning, effort }))}
        onDragOver={(event) => event.dataTransfer.types.includes('Files') && event.preventDefault()}
        onDrop={(event) => {
          if (event.dataTransfer.files.length === 0) return;
          event.preventDefault();
          addFiles(event.dataTransfer.files);
        }}
      >
        <div className="composer-chips row wrap">
          {attachments.map((attachment) => (
            <Chip
              key={attachment.name}
              icon={
                attachment.image ? (
                  <Picture image={attachment.image} name="" size="chip" />
                ) : (
                  <FileText className="muted" />
                )
              }
              name={attachment.name}
              note={sizeNote(attachment)}
              onRemove={() => remove(attachment)}
            />
          ))}
          {id && comments.length > 0 && (
            <Chip
              icon={<MessageSquare className="muted" />}
              name={plural(comments.length, 'line comment')}
              onRemove={() => discardComments(id, comments)}
            />
          )}
        </div>
        <MessageBox
          text={text}
          folder={folder}
          placeholder={placeholderOf(chat, folder)}
          onChange={(typed) => editDraft(id, { text: typed })}
          onPaste={onPaste}
        />
        <div className="composer-bar">
          <div className="composer-options row wrap grow small muted">
            <IconButton
              small
              icon={Paperclip}
              label="Attach a file or an image"
              onClick={() => picker.current?.click()}
            />
            <input
              ref={picker}
              type="file"
              multiple
              hidden
              onChange={({ target }) => {
                addFiles(target.files ?? []);
                target.value = '';
              }}
            />
            {!midTask && folder !== null && access !== 'read' && (
              <Switch label="Plan first" checked={planning} onChange={(on) => editDraft(id, { planning: on })} />
            )}
            {!midTask && (
              <Select
                quiet
                label="Thinking effort"
                value={effort}
                options={EFFORTS}
                onChange={(chosen) => editDraft(id, { effort: chosen })}
              />
            )}
            <ModelPicker chat={chat} />
          </div>
          {chat?.status === 'running' && (
            <Button icon={Square} onClick={() => attempt(call('task/stop', { chat: chat.id })).then(focusComposer)}>
              Stop
            </Button>
          )}
          <IconButton
            type="submit"
            variant={sendable ? 'primary' : 'plain'}
            icon={ArrowUp}
            label="Send"
            disabled={!sendable}
          />
        </div>
        {chat?.model?.sees === false && attachments.some(({ image }) => image) && (
          <p className="composer-warning small warn">
            {chat.model.name} cannot see images. Choose a model with vision.
          </p>
        )}
        {!midTask && lastTask && effort !== lastTask.effort && (
          <p className="composer-warning small warn">
            A new thinking effort can lose the server’s cache: the next reply may read the whole chat again.
          </p>
        )}
      </Form>
    </>
  );
}

function sizeNote({ text, image }: Attachment): string {
  return image ? `about ${plural(imageTokens([image]), 'token')}` : plural(text.trimEnd().split('\n').length, 'line');
}

type ChipProps = { icon: ReactNode; name: string; note?: string; onRemove(): void };

function Chip({ icon, name, note, onRemove }: ChipProps): ReactNode {
  return (
    <span className="chip framed row small">
      {icon}
      <span className="truncate">{name}</span>
      {note && <span className="rigid muted">{note}</span>}
      <IconButton small icon={X} label={`Remove ${name}`} onClick={onRemove} />
    </span>
  );
}
