import { call } from '../../connection/index.ts';
import { openDialog } from '../../kit/index.ts';
import { RewindDialog, type Wanted } from './rewind-dialog.tsx';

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
