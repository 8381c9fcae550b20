import { type ReactNode, useState } from 'react';
import type { Span } from '../../../protocol/traces.ts';
import { call } from '../../connection/index.ts';
import { Field, FormDialog, Input, TextArea } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';

export function RerunDialog({
  chat,
  span,
  request,
  onClose,
}: {
  chat: string;
  span: Span;
  request: string;
  onClose(): void;
}): ReactNode {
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
        <TextArea value={text} onChange={(event) => setText(event.target.value)} />
      </Field>
      <Field label="Model" hint="Empty uses the chosen model.">
        <Input value={model} onChange={(event) => setModel(event.target.value)} />
      </Field>
      <Field label="Server" hint="Empty uses the chosen server.">
        <Input
          value={baseUrl}
          placeholder="http://localhost:8000/v1"
          onChange={(event) => setBaseUrl(event.target.value)}
        />
      </Field>
    </FormDialog>
  );
}
