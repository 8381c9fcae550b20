import { Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { StoredModel } from '../../../protocol/serving.ts';
import { sizeOf } from '../../../protocol/sizes.ts';
import { call, useRequest } from '../../connection/index.ts';
import { attempt, Badge, confirm, IconButton, Section } from '../../kit/index.ts';

async function remove({ id, bytes }: StoredModel): Promise<void> {
  const body = `This frees ${sizeOf(bytes)}. To use ${id} again, Junior has to fetch it again.`;
  if (await confirm({ title: 'Delete this model?', body, action: 'Delete', danger: true })) {
    await attempt(call('models/delete', { id }));
  }
}

export function StoredModels(): ReactNode {
  const { data } = useRequest('models/stored', {});
  if (!data?.length) return null;
  return (
    <Section title="On disk">
      <ul className="model-list plain-list">
        {data.map((model) => (
          <li key={model.id} className="row">
            <span className="grow truncate">{model.id}</span>
            {!model.complete && <Badge>Unfinished</Badge>}
            <span className="model-count muted">{sizeOf(model.bytes)}</span>
            <IconButton small icon={Trash2} label={`Delete ${model.id}`} onClick={() => remove(model)} />
          </li>
        ))}
      </ul>
    </Section>
  );
}
