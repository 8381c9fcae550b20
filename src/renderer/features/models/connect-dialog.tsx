import { type ReactNode, useState } from 'react';
import type { CallStyle } from '../../../protocol/model.ts';
import type { ServerChoice } from '../../../protocol/serving.ts';
import { call } from '../../connection/index.ts';
import { Field, type Fields, FormDialog, Input, openDialog, Select } from '../../kit/index.ts';

const CALLS = [
  { value: '', label: 'Automatic' },
  { value: 'native', label: 'Native' },
  { value: 'constrained', label: 'Constrained' },
] as const;

export function openConnect(earlier?: ServerChoice): void {
  openDialog((close) => <ConnectDialog earlier={earlier} onClose={close} />);
}

function ConnectDialog({ earlier, onClose }: { earlier?: ServerChoice; onClose(): void }): ReactNode {
  const [calls, setCalls] = useState<CallStyle | ''>(earlier?.calls ?? '');
  const connect = ({ text, count }: Fields): Promise<unknown> =>
    call('models/connect', {
      baseUrl: text('address') ?? '',
      apiKey: text('key'),
      model: text('model'),
      context: count('context'),
      calls: calls || undefined,
    });
  return (
    <FormDialog title="Connect to a server" action="Connect" onClose={onClose} onSubmit={connect}>
      <Field label="Address" hint="Any OpenAI-compatible server: on this machine, a GPU box or a cluster.">
        <Input name="address" required defaultValue={earlier?.baseUrl} placeholder="http://localhost:8000/v1" />
      </Field>
      <Field label="Key">
        <Input name="key" type="password" placeholder={earlier ? 'Unchanged' : 'If the server asks for one'} />
      </Field>
      <Field label="Model">
        <Input name="model" defaultValue={earlier?.model} placeholder="The server’s first" />
      </Field>
      <div className="model-pair">
        <ContextField value={earlier?.context} fallback="As the server reports" />
        <Field label="Tool calls">
          <Select<CallStyle | ''> value={calls} options={CALLS} onChange={setCalls} />
        </Field>
      </div>
    </FormDialog>
  );
}

export function ContextField({ value, fallback }: { value: number | undefined; fallback: string }): ReactNode {
  return (
    <Field label="Context, in tokens">
      <Input name="context" type="number" min={512} max={2 ** 24} defaultValue={value} placeholder={fallback} />
    </Field>
  );
}
