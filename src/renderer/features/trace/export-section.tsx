import { type ReactNode, useState } from 'react';
import type { ResultOf } from '../../../protocol/wire.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Button, ErrorNote, Form, InputField, Loading, Section, Switch, toast } from '../../kit/index.ts';

export function ExportSection(): ReactNode {
  const { data, error } = useRequest('export/get', {});
  return (
    <Section
      title="Send traces"
      description="To Langfuse or any OTLP collector. Secrets are removed first, and a collector that is down never holds a task up."
    >
      <ErrorNote error={error ?? data?.failure} />
      {data ? <ExportForm stored={data} /> : !error && <Loading />}
    </Section>
  );
}

function ExportForm({ stored }: { stored: ResultOf<'export/get'> }): ReactNode {
  const [draft, setDraft] = useState({ ...stored, key: undefined as string | undefined });
  const change = (fields: Partial<typeof draft>): void => setDraft({ ...draft, ...fields });
  const { run, busy, error } = useAction();

  async function save(): Promise<void> {
    await call('export/set', { ...draft, url: draft.url.trim() });
    change({ key: undefined });
    toast('Saved');
  }

  return (
    <Form className="stack" onSubmit={() => run(save)}>
      <Switch label="Send traces" checked={draft.enabled} onChange={(enabled) => change({ enabled })} />
      <InputField
        label="Address"
        hint="Langfuse's, or a collector's OTLP/HTTP port."
        value={draft.url}
        placeholder="http://localhost:4318"
        onChange={(url) => change({ url })}
      />
      <InputField
        label="Public key"
        hint="For Langfuse only."
        value={draft.publicKey}
        onChange={(publicKey) => change({ publicKey })}
      />
      <InputField
        label={draft.publicKey ? 'Secret key' : 'Authorization header'}
        type="password"
        autoComplete="off"
        value={draft.key ?? ''}
        placeholder={stored.hasKey ? 'Stored' : 'None'}
        onChange={(key) => change({ key })}
      />
      <Switch
        label="Include prompts, replies and tool output"
        checked={draft.content}
        onChange={(content) => change({ content })}
      />
      <ErrorNote error={error} />
      <div>
        <Button type="submit" variant="primary" busy={busy}>
          Save
        </Button>
      </div>
    </Form>
  );
}
