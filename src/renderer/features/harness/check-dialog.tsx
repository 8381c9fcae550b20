import { type ReactNode, useState } from 'react';
import { CheckLevel, type Sensor, SensorRole } from '../../../protocol/checks.ts';
import { LEVEL_NAMES } from '../../../protocol/harness.ts';
import { Field, FormDialog, InputField, Select } from '../../kit/index.ts';

const LEVELS = CheckLevel.exclude(['commit']).options.map((value) => ({ value, label: LEVEL_NAMES[value] }));
const ROLE_NAMES = {
  '': 'Other',
  format: 'Formatter',
  lint: 'Linter',
  types: 'Type checker',
  tests: 'Tests',
  build: 'Build',
  e2e: 'End-to-end tests',
};
const ROLES = [...SensorRole.options, '' as const].map((value) => ({ value, label: ROLE_NAMES[value] }));

type Props = { sensor?: Sensor; onSave(sensor: Sensor): Promise<void>; onClose(): void };

export function CheckDialog({ sensor, onSave, onClose }: Props): ReactNode {
  const [draft, setDraft] = useState<Sensor>(sensor ?? { name: '', level: 'step', command: '' });
  const shownGlobs = sensor?.files?.join(' ') ?? '';
  const [globs, setGlobs] = useState(shownGlobs);
  const set = (fields: Partial<Sensor>): void => setDraft({ ...draft, ...fields });

  async function submit(): Promise<void> {
    // A glob written in the file may hold a space, so an untouched list is kept as it was.
    const files = globs === shownGlobs ? sensor?.files : (globs.match(/\S+/g) ?? undefined);
    await onSave({ ...draft, files });
  }

  return (
    <FormDialog
      title={sensor ? `Edit ${sensor.name}` : 'Add a sensor'}
      action="Save"
      onClose={onClose}
      onSubmit={submit}
    >
      <InputField label="Name" required value={draft.name} onChange={(name) => set({ name })} />
      <InputField
        label="Command"
        hint="{file} runs it once for each changed file, and {files} once for all of them."
        required
        className="mono"
        value={draft.command}
        onChange={(command) => set({ command })}
      />
      <Field label="When">
        <Select<CheckLevel> value={draft.level} options={LEVELS} onChange={(level) => set({ level })} />
      </Field>
      <Field label="Kind">
        <Select value={draft.role ?? ''} options={ROLES} onChange={(role) => set({ role: role || undefined })} />
      </Field>
      <InputField
        label="Files"
        hint="Globs with spaces between them, such as *.py. Leave it empty for any file."
        className="mono"
        value={globs}
        onChange={setGlobs}
      />
    </FormDialog>
  );
}
