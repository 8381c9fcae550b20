import { type ReactNode, useState } from 'react';
import type { ServerKind } from '../../../protocol/model.ts';
import type { FoundServer } from '../../../protocol/serving.ts';
import { countOf } from '../../../protocol/sizes.ts';
import { call, useAction } from '../../connection/index.ts';
import { Button, ErrorNote, Select } from '../../kit/index.ts';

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
    <ul className="model-list plain-list" aria-label="Servers on this machine">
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
