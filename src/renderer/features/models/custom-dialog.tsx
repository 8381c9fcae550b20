import { type ReactNode, useState } from 'react';
import type { ManagedChoice, Runner, VllmChoice } from '../../../protocol/serving.ts';
import { Field, type Fields, FormDialog, Input, openDialog, Select } from '../../kit/index.ts';
import { ContextField } from './connect-dialog.tsx';
import { joinFlags, splitFlags } from './flags.ts';
import { startModel } from './start.tsx';

const RUNNERS = [
  { value: 'llama.cpp', label: 'llama.cpp' },
  { value: 'vllm', label: 'vLLM, in a container' },
] as const;

const HINTS: Record<Runner, string> = {
  'llama.cpp': 'A hub id such as owner/name-GGUF:Q4_K_M, or the full path of a GGUF file or a folder.',
  vllm: 'A hub id such as owner/name, or the full path of a folder.',
};

export function openCustom(earlier?: ManagedChoice): void {
  openDialog((close) => <CustomDialog earlier={earlier} onClose={close} />);
}

function CustomDialog({ earlier, onClose }: { earlier?: ManagedChoice; onClose(): void }): ReactNode {
  const [kind, setKind] = useState(earlier?.kind ?? 'llama.cpp');
  const before = earlier?.kind === 'vllm' ? earlier : undefined;

  function start({ text, count }: Fields): Promise<boolean> {
    const shared = { model: text('model') ?? '', context: count('context'), flags: splitFlags(text('flags') ?? '') };
    if (kind === 'llama.cpp') return startModel({ kind, ...shared });
    const host = text('host');
    return startModel({
      kind,
      ...shared,
      tensorParallel: count('tensor'),
      pipelineParallel: count('pipeline'),
      image: text('image'),
      port: count('port'),
      host,
      hostKey: host === before?.host ? before?.hostKey : undefined,
    });
  }

  return (
    <FormDialog
      title={earlier ? 'Model settings' : 'Run another model'}
      action="Start"
      onClose={onClose}
      onSubmit={start}
    >
      <Field label="Model" hint={HINTS[kind]}>
        <Input name="model" required defaultValue={earlier?.model} />
      </Field>
      <div className="model-pair">
        <Field label="Run with">
          <Select<Runner> value={kind} options={RUNNERS} onChange={setKind} />
        </Field>
        <ContextField value={earlier?.context} fallback="As much as fits" />
      </div>
      {kind === 'vllm' && <VllmFields before={before} />}
      <Field label="Extra flags" hint="Given to the server after Junior’s own, so they win.">
        <Input name="flags" className="mono" defaultValue={joinFlags(earlier?.flags ?? [])} />
      </Field>
    </FormDialog>
  );
}

function VllmFields({ before }: { before: VllmChoice | undefined }): ReactNode {
  return (
    <div className="model-pair">
      <Field label="Tensor parallel">
        <Input
          name="tensor"
          type="number"
          min={1}
          max={64}
          defaultValue={before?.tensorParallel}
          placeholder="Automatic"
        />
      </Field>
      <Field label="Pipeline parallel">
        <Input name="pipeline" type="number" min={1} max={64} defaultValue={before?.pipelineParallel} placeholder="1" />
      </Field>
      <Field label="Remote Docker host">
        <Input name="host" defaultValue={before?.host} placeholder="ssh://user@host" />
      </Field>
      <Field label="Port on loopback">
        <Input name="port" type="number" min={1} max={65_535} defaultValue={before?.port} placeholder="A free one" />
      </Field>
      <Field label="Image">
        <Input name="image" defaultValue={before?.image} placeholder="The catalogue’s" />
      </Field>
    </div>
  );
}
