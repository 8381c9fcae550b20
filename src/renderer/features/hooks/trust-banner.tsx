import { ShieldAlert, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { create } from 'zustand';
import { TRUST_WARNING } from '../../../protocol/hooks.ts';
import { useRequest } from '../../connection/index.ts';
import { Button, Callout, Dialog, IconButton, openDialog, plural } from '../../kit/index.ts';
import { HookListing } from './hook-list.tsx';

/** The fingerprints that the user has put off, until the window closes. A hook that changes asks again. */
const usePutOff = create<{ fingerprints: string[] }>(() => ({ fingerprints: [] }));

function review(folder: string): void {
  openDialog((close) => (
    <Dialog wide title="This folder's hooks" onClose={close}>
      <p className="muted">{TRUST_WARNING}</p>
      <HookListing folder={folder} />
    </Dialog>
  ));
}

/** At the top of a chat, new or not, that has a folder. */
export function TrustBanner({ folder }: { folder: string }): ReactNode {
  const putOff = usePutOff(({ fingerprints }) => fingerprints);
  const hooks = useRequest('hook/list', { folder }).data?.hooks ?? [];
  const waiting = hooks.filter((hook) => hook.trust !== 'trusted').map((hook) => hook.fingerprint);
  if (waiting.every((fingerprint) => putOff.includes(fingerprint))) return null;
  const aside = (
    <div className="row">
      <Button small onClick={() => review(folder)}>
        Review hooks
      </Button>
      <IconButton
        small
        icon={X}
        label="Not now"
        onClick={() => usePutOff.setState({ fingerprints: [...putOff, ...waiting] })}
      />
    </div>
  );
  return (
    <Callout tone="warn" icon={ShieldAlert} aside={aside}>
      <p>This folder has {plural(waiting.length, 'hook')} that will not run without your trust.</p>
    </Callout>
  );
}
