import { type ReactNode, useState } from 'react';
import type { OnConflict, Rewind, RewindPreview } from '../../../protocol/rewind.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Button, Callout, Dialog, ErrorNote, Loading, openDialog } from '../../kit/index.ts';
import { FilePlanView, isUndecided } from './file-plan.tsx';
import { RefPlanView } from './ref-plan.tsx';

export type Wanted = Pick<Rewind, 'chat' | 'to' | 'files' | 'conversation'> & Partial<Pick<Rewind, 'alone' | 'paths'>>;

type Props = {
  title: string;
  action: string;
  wanted: Wanted;
  /** Keeps the button off. */
  incomplete?: boolean;
  onConfirm(request: Wanted & Pick<Rewind, 'conflicts' | 'branches'>): Promise<unknown>;
  onClose(): void;
  /** Shown above the preview. */
  children?: ReactNode;
};

export const touchesFiles = ({ changes, conflicts }: RewindPreview): boolean => changes.length + conflicts.length > 0;

/** Every rewind shows what it will do to the files before it does it. */
export function RewindDialog({ title, action, wanted, incomplete, onConfirm, onClose, children }: Props): ReactNode {
  const [conflicts, setConflicts] = useState<OnConflict>('stop');
  const { data: preview, error, reload } = useRequest('rewind/preview', wanted);
  const [chosen, setChosen] = useState<boolean>();
  const confirming = useAction();
  const branches = (chosen ?? preview?.branches ?? false) && (preview?.refs.moves.length ?? 0) > 0;
  const ready =
    preview &&
    !incomplete &&
    !isUndecided(preview, conflicts) &&
    (wanted.conversation || branches || touchesFiles(preview));

  async function confirm(): Promise<void> {
    if (await confirming.run(() => onConfirm({ ...wanted, conflicts, branches }))) onClose();
    else reload();
  }

  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="primary" disabled={!ready} busy={confirming.busy} onClick={confirm}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog wide title={title} onClose={onClose} actions={actions}>
      {children}
      <ErrorNote error={confirming.error ?? error} />
      {!preview && !error && <Loading />}
      {preview && <RefPlanView plan={preview.refs} checked={branches} onChange={setChosen} />}
      {(!branches || Boolean(preview?.refs.kept.length)) &&
        preview?.commits.map(({ id, subject }) => (
          <Callout key={id}>
            Commit <span className="mono">{id.slice(0, 7)}</span> “{subject}” stays in your repository. You can revert
            it afterwards.
          </Callout>
        ))}
      {preview && !touchesFiles(preview) && <p className="muted">No files will change.</p>}
      {preview && (
        <FilePlanView
          plan={preview}
          conflicts={conflicts}
          onConflicts={setConflicts}
          uncovered="These changes were not recorded, and will stay:"
        />
      )}
    </Dialog>
  );
}

/** Previews a rewind that leaves nothing to choose. */
export function openUndo(title: string, wanted: Wanted): void {
  openDialog((close) => (
    <RewindDialog
      title={title}
      action="Undo"
      wanted={wanted}
      onConfirm={(request) => call('rewind/run', request)}
      onClose={close}
    />
  ));
}
