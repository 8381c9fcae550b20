import './rewind.css';
import { FolderInput } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { OnConflict } from '../../../protocol/rewind.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Badge, Button, baseName, Dialog, ErrorNote, Loading, openDialog, plural, toast } from '../../kit/index.ts';
import { FilePlanView, isUndecided } from './file-plan.tsx';

/** Above the composer, in a chat with `sandbox` access. */
export function ApplyBar({ chat }: { chat: ChatView }): ReactNode {
  const { data: plan } = useRequest('copy/preview', chat.status === 'running' ? null : { chat: chat.id });
  const count = plan ? plan.changes.length + plan.conflicts.length : 0;
  if (!plan || count === 0) return null;
  return (
    <section className="apply-bar framed-large row wrap" aria-label="Private copy">
      <FolderInput className="accent" />
      <span className="grow">{plural(count, 'file')} changed in the private copy</span>
      {plan.conflicts.length > 0 && <Badge tone="warn">{plural(plan.conflicts.length, 'conflict')}</Badge>}
      <Button
        small
        variant="primary"
        onClick={() => openDialog((close) => <ApplyDialog chat={chat} onClose={close} />)}
      >
        Review and apply
      </Button>
    </section>
  );
}

function ApplyDialog({ chat, onClose }: { chat: ChatView; onClose(): void }): ReactNode {
  const [conflicts, setConflicts] = useState<OnConflict>('stop');
  const { data: plan, error, reload } = useRequest('copy/preview', { chat: chat.id });
  const applying = useAction();
  const folder = baseName(chat.grant?.folder ?? '');
  const paths = plan ? [...plan.changes, ...plan.conflicts].map(({ path }) => path) : [];

  async function apply(chosen: string[], choice: OnConflict): Promise<void> {
    const done = await applying.run(() => call('copy/apply', { chat: chat.id, paths: chosen, conflicts: choice }));
    if (!done || chosen.length < paths.length) return reload();
    toast(`Applied to ${folder}.`);
    onClose();
  }

  const actions = (
    <>
      <Button onClick={onClose}>Close</Button>
      <Button
        variant="primary"
        disabled={!plan || isUndecided(plan, conflicts)}
        busy={applying.busy}
        onClick={() => apply(paths, conflicts)}
      >
        Apply all
      </Button>
    </>
  );
  return (
    <Dialog wide title={`Apply to ${folder}`} onClose={onClose} actions={actions}>
      <ErrorNote error={applying.error ?? error} />
      <p className="muted">Only files are applied. A commit that was made in the copy stays there.</p>
      {!plan && !error && <Loading />}
      {plan && (
        <FilePlanView
          plan={plan}
          conflicts={conflicts}
          onConflicts={setConflicts}
          uncovered="These changes were not recorded, and stay in the copy:"
          actions={({ path }, conflicting) => (
            <Button small disabled={applying.busy} onClick={() => apply([path], conflicting ? 'overwrite' : 'stop')}>
              {conflicting ? 'Overwrite' : 'Apply'}
            </Button>
          )}
        />
      )}
    </Dialog>
  );
}
