import { type ReactNode, useState } from 'react';
import type { CallStyle, ServerKind } from '../../../protocol/model.ts';
import type { FoundServer, ServerChoice } from '../../../protocol/serving.ts';
import { countOf } from '../../../protocol/sizes.ts';
import { call, useAction } from '../../connection/index.ts';
import { Button, ErrorNote, Field, type Fields, FormDialog, InputField, openDialog, Select } from '../../kit/index.ts';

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
      <InputField
        label="Address"
        hint="Any OpenAI-compatible server: on this machine, a GPU box or a cluster."
        name="address"
        required
        defaultValue={earlier?.baseUrl}
        placeholder="http://localhost:8000/v1"
      />
      <InputField
        label="Key"
        name="key"
        type="password"
        placeholder={earlier ? 'Unchanged' : 'If the server asks for one'}
      />
      <InputField label="Model" name="model" defaultValue={earlier?.model} placeholder="The server’s first" />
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
    <InputField
      label="Context, in tokens"
      name="context"
      type="number"
      min={512}
      max={2 ** 24}
      defaultValue={value}
      placeholder={fallback}
    />
  );
}

const NAMES: Record<ServerKind, string> = {
  vllm: 'vLLM',
  'llama.cpp': 'llama.cpp',
  ollama: 'Ollama',
  'lm-studio': 'LM Studio',
  other: 'An OpenAI-compatible server',
};

export function FoundServers({ servers }: { servers: FoundServer[] }): ReactNode {
  if (servers.length === 0) return null;
  return (
    <ul className="model-list framed-large plain-list" aria-label="Servers on this machine">
      {servers.map((server) => (
        <FoundRow key={server.baseUrl} found={server} />
      ))}
    </ul>
  );
}

function FoundRow({ found }: { found: FoundServer }): ReactNode {
  const [{ baseUrl, server, models, model, context, warning }, setShown] = useState(found);
  const { run, busy, error } = useAction();
  // Each model has a context of its own.
  const pick = (name: string): unknown => run(() => call('models/probe', { baseUrl, model: name }).then(setShown));
  return (
    <li className="stack tight">
      <div className="row">
        <div className="grow">
          <strong>{NAMES[server]}</strong> <span className="muted">at {new URL(baseUrl).host}</span>
          <p className="muted">{context ? `${model}, with a context of ${countOf(context)}` : model}</p>
          {warning && <p className="small warn">{warning}</p>}
        </div>
        {models.length > 1 && (
          <Select
            label="Model"
            value={model}
            options={models.map((name) => ({ value: name, label: name }))}
            onChange={pick}
          />
        )}
        <Button
          className="model-action"
          aria-label={`Use ${NAMES[server]}`}
          busy={busy}
          onClick={() => run(() => call('models/connect', { baseUrl, model }))}
        >
          Use
        </Button>
      </div>
      <ErrorNote error={error} />
    </li>
  );
}
