import { type ReactNode, useState } from 'react';
import type { Span } from '../../../protocol/traces.ts';
import { call, useAction } from '../../connection/index.ts';
import { Button, Dialog, ErrorNote, Field, Input, TextArea } from '../../kit/index.ts';
import { openChat } from '../../shell/navigation.ts';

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
  const { run, busy, error } = useAction();

  async function start(): Promise<void> {
    const fork = await call('trace/rerun', {
      chat,
      span: span.id,
      text: text === request ? undefined : text,
      model: model.trim(),
      baseUrl: baseUrl.trim(),
    });
    onClose();
    openChat(fork);
  }

  return (
    <Dialog
      title="Run again from here"
      onClose={onClose}
      actions={
        <Button variant="primary" busy={busy} disabled={text.trim() === ''} onClick={() => run(start)}>
          Run again
        </Button>
      }
    >
      <div className="stack">
        <p className="muted">
          A new chat goes on from this model call, on a private copy of the files as they were then.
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
        <ErrorNote error={error} />
      </div>
    </Dialog>
  );
}
