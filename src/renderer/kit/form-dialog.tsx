import { type ReactNode, type SubmitEvent, useId } from 'react';
import { useAction } from '../connection/index.ts';
import { Button } from './button.tsx';
import { Dialog } from './dialog.tsx';
import { ErrorNote } from './status.tsx';

/** Reads a field by its name; an empty one is undefined. */
export type Fields = { text(name: string): string | undefined; count(name: string): number | undefined };

type Props = {
  title: string;
  action: string;
  disabled?: boolean;
  onClose(): void;
  /** The dialog stays open, with what was typed, when this fails or resolves to false. */
  onSubmit(fields: Fields): Promise<unknown>;
  children: ReactNode;
};

export function FormDialog({ title, action, disabled, onClose, onSubmit, children }: Props): ReactNode {
  const id = useId();
  const { run, busy, error, dismiss } = useAction();
  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    event.stopPropagation();
    const data = new FormData(event.currentTarget);
    const text = (name: string): string | undefined => String(data.get(name) ?? '').trim() || undefined;
    void run(
      async () => (await onSubmit({ text, count: (name) => Number(text(name)) || undefined })) !== false && onClose(),
    );
  }
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" form={id} variant="primary" busy={busy} disabled={disabled}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      <form id={id} className="stack" onSubmit={submit} onInput={error ? dismiss : undefined}>
        {children}
        <ErrorNote error={error} />
      </form>
    </Dialog>
  );
}
