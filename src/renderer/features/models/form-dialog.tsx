import { type ReactNode, type SubmitEvent, useId } from 'react';
import { useAction } from '../../connection/index.ts';
import { Button, Dialog, ErrorNote, Field, Input } from '../../kit/index.ts';

/** Reads a field by its name; an empty one is undefined. */
export type Fields = { text(name: string): string | undefined; count(name: string): number | undefined };

type Props = {
  title: string;
  action: string;
  onClose(): void;
  /** The dialog stays open, with what was typed, when this fails or resolves to false. */
  onSubmit(fields: Fields): Promise<unknown>;
  children: ReactNode;
};

export function FormDialog({ title, action, onClose, onSubmit, children }: Props): ReactNode {
  const id = useId();
  const { run, busy, error } = useAction();
  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    const text = (name: string): string | undefined => String(data.get(name) ?? '').trim() || undefined;
    void run(
      async () => (await onSubmit({ text, count: (name) => Number(text(name)) || undefined })) !== false && onClose(),
    );
  }
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" form={id} variant="primary" busy={busy}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      <form id={id} className="stack" onSubmit={submit}>
        {children}
        <ErrorNote error={error} />
      </form>
    </Dialog>
  );
}

export function ContextField({ value, fallback }: { value: number | undefined; fallback: string }): ReactNode {
  return (
    <Field label="Context, in tokens">
      <Input name="context" type="number" min={512} max={2 ** 24} defaultValue={value} placeholder={fallback} />
    </Field>
  );
}
