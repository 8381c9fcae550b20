import { FlaskConical } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatSummary } from '../../../protocol/chats.ts';
import type { ResultOf } from '../../../protocol/wire.ts';
import { call, useAction } from '../../connection/index.ts';
import {
  Button,
  Choices,
  CopyButton,
  Dialog,
  ErrorNote,
  Field,
  Form,
  Input,
  MenuItem,
  openDialog,
} from '../../kit/index.ts';

const OUTCOMES = [
  { value: 'good', label: 'It went well', hint: 'The case expects the same result.' },
  { value: 'bad', label: 'It went wrong', hint: 'The case fails if the model does the same again.' },
] as const;

export function SaveCaseItem({ chat }: { chat: ChatSummary }): ReactNode {
  return (
    <MenuItem
      icon={FlaskConical}
      disabled={chat.grant === null}
      onSelect={() => openDialog((close) => <SaveCaseDialog chat={chat} close={close} />)}
    >
      Save as eval case…
    </MenuItem>
  );
}

function SaveCaseDialog({ chat, close }: { chat: ChatSummary; close(): void }): ReactNode {
  const [name, setName] = useState(chat.title.slice(0, 60));
  const [outcome, setOutcome] = useState<'good' | 'bad'>('good');
  const [saved, setSaved] = useState<ResultOf<'eval/save-case'>>();
  const { run, busy, error } = useAction();
  const save = async (): Promise<void> =>
    setSaved(await call('eval/save-case', { chat: chat.id, name, good: outcome === 'good' }));

  if (saved) {
    return (
      <Dialog title="The case is saved" onClose={close} actions={<Button onClick={close}>Done</Button>}>
        <div className="row">
          <code className="grow verbatim">{saved.file}</code>
          <CopyButton text={saved.file} label="Copy the path" />
        </div>
        {saved.notes.map((note) => (
          <p key={note}>{note}</p>
        ))}
      </Dialog>
    );
  }
  const submit = (
    <Button type="submit" form="save-case" variant="primary" busy={busy} disabled={name.trim() === ''}>
      Save
    </Button>
  );
  return (
    <Dialog title="Save as eval case" onClose={close} actions={submit}>
      <Form id="save-case" className="stack" onSubmit={() => run(save)}>
        <Field label="Name" hint="The case gets a copy of the folder as it was before this chat.">
          <Input value={name} maxLength={100} onChange={({ target }) => setName(target.value)} />
        </Field>
        <Choices label="How the last task went" value={outcome} options={OUTCOMES} onChange={setOutcome} />
      </Form>
      <ErrorNote error={error} />
    </Dialog>
  );
}
