import type { ReactNode } from 'react';
import { Field, Input } from '../../kit/index.ts';

export function ContextField({ value, fallback }: { value: number | undefined; fallback: string }): ReactNode {
  return (
    <Field label="Context, in tokens">
      <Input name="context" type="number" min={512} max={2 ** 24} defaultValue={value} placeholder={fallback} />
    </Field>
  );
}
