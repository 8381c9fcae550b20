import './overlays.css';
import { X } from 'lucide-react';
import { Dialog as RadixDialog } from 'radix-ui';
import { Fragment, type ReactNode, useState } from 'react';
import { create } from 'zustand';
import { Button, IconButton } from './button.tsx';

type DialogProps = { title: string; onClose(): void; actions?: ReactNode; wide?: boolean; children: ReactNode };

/** Radix gives the focus back only to a trigger of its own, and these dialogs have none. */
export function useFocusReturn(): (event: Event) => void {
  const [opener] = useState(() => {
    const menu = document.activeElement?.closest('[role=menu]');
    return menu ? document.getElementById(menu.getAttribute('aria-labelledby') ?? '') : document.activeElement;
  });
  return (event) => {
    event.preventDefault();
    if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
  };
}

/** Open for as long as it is mounted. */
export function Dialog({ title, onClose, actions, wide, children }: DialogProps): ReactNode {
  const returnFocus = useFocusReturn();
  return (
    <RadixDialog.Root open onOpenChange={onClose}>
      <RadixDialog.Portal>
        <RadixDialog.Overlay className="dialog-overlay" />
        <RadixDialog.Content
          className="dialog framed-large"
          data-wide={wide}
          aria-describedby={undefined}
          onCloseAutoFocus={returnFocus}
        >
          <RadixDialog.Title className="dialog-title">{title}</RadixDialog.Title>
          <div className="dialog-body stack">{children}</div>
          {actions && <div className="dialog-actions row wrap">{actions}</div>}
          <IconButton className="dialog-close" icon={X} label="Close" onClick={onClose} />
        </RadixDialog.Content>
      </RadixDialog.Portal>
    </RadixDialog.Root>
  );
}

const useDialogs = create<{ id: number; node: ReactNode }[]>(() => []);
let lastId = 0;

/** Shows a dialog that outlives its opener, such as a menu item or a row that scrolls away. */
export function openDialog(render: (close: () => void) => ReactNode): void {
  const id = ++lastId;
  const node = render(() => useDialogs.setState((open) => open.filter((dialog) => dialog.id !== id), true));
  useDialogs.setState((open) => [...open, { id, node }], true);
}

export function DialogHost(): ReactNode {
  return useDialogs().map(({ id, node }) => <Fragment key={id}>{node}</Fragment>);
}

/** Resolves with the answer that closes the dialog. */
export function askInDialog<Answer>(render: (answer: (value: Answer) => void) => ReactNode): Promise<Answer> {
  return new Promise((resolve) =>
    openDialog((close) =>
      render((value) => {
        close();
        resolve(value);
      }),
    ),
  );
}

type Confirmation = { title: string; body: ReactNode; action: string; danger?: boolean };

export function confirm({ title, body, action, danger }: Confirmation): Promise<boolean> {
  return askInDialog((answer) => {
    const actions = (
      <>
        <Button onClick={() => answer(false)}>Cancel</Button>
        <Button variant={danger ? 'danger' : 'primary'} onClick={() => answer(true)}>
          {action}
        </Button>
      </>
    );
    return (
      <Dialog title={title} onClose={() => answer(false)} actions={actions}>
        <div>{body}</div>
      </Dialog>
    );
  });
}
