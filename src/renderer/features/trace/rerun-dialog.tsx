import { type ReactNode, useState } from 'react';
import type { Span } from '../../../protocol/traces.ts';
import { call } from '../../connection/index.ts';
import { Field, FormDialog, InputField, TextArea } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';

type RerunDialogProps = { chat: string; span: Span; request: string; onClose(): void };

export function RerunDialog({ chat, span, request, onClose }: RerunDialogProps): ReactNode {
  const [text, setText] = useState(request);
  const [model, setModel] = useState('');
  const [baseUrl, setBaseUrl] = useState('');

  async function start(): Promise<void> {
    const fork = await call('trace/rerun', {
      chat,
      span: span.id,
      text: text === request ? undefined : text,
      model: model.trim(),
      baseUrl: baseUrl.trim(),
    });
    openChat(fork);
  }

  return (
    <FormDialog
      title="Run again from here"
      action="Run again"
      disabled={text.trim() === ''}
      onClose={onClose}
      onSubmit={start}
    >
      <p className="muted">
        A new chat goes on from the model call “{span.name}”, on a private copy of the files as they were just before
        it.
      </p>
      <Field label="Request">
        <TextArea value={text} onChange={setText} />
      </Field>
      <InputField label="Model" hint="Empty uses the chosen model." value={model} onChange={setModel} />
      <InputField
        label="Server"
        hint="Empty uses the chosen server."
        value={baseUrl}
        placeholder="http://localhost:8000/v1"
        onChange={setBaseUrl}
      />
    </FormDialog>
  );
}
