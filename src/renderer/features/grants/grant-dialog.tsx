import { type ReactNode, useState } from 'react';
import type { Access, Grant } from '../../../protocol/files.ts';
import { call, desktop, useAction } from '../../connection/index.ts';
import { attempt, Button, Choices, Dialog, ErrorNote, openDialog } from '../../kit/index.ts';
import { focusComposer } from '../../state/drafts.ts';
import { newChat } from '../../state/navigation.ts';
import { FolderBrowser, useFolderBrowser } from './folder-browser.tsx';

export const ACCESS_LEVELS: { value: Access; label: string; hint: string }[] = [
  { value: 'read', label: 'Read', hint: 'Junior reads and answers, and changes nothing.' },
  { value: 'sandbox', label: 'Sandbox', hint: 'Junior works on a private copy, and you apply the result.' },
  { value: 'write', label: 'Write', hint: 'Junior edits the folder itself. You can rewind.' },
];

type Done = (grant?: Grant) => void;

/** Asks for a folder, unless one is named, and for its access level. Undefined if the user backs out. */
export async function askForGrant(named?: string): Promise<Grant | undefined> {
  const folder = named ?? (await desktop?.chooseFolder());
  if (folder === null) return undefined;
  return new Promise((resolve) =>
    openDialog((close) => {
      const done: Done = (grant) => {
        close();
        resolve(grant);
      };
      if (folder === undefined) return <BrowsingDialog done={done} />;
      return (
        <GrantDialog folder={folder} done={done}>
          <code className="verbatim">{folder}</code>
        </GrantDialog>
      );
    }),
  );
}

/** Starts a chat in a folder, asking for a grant first where there is none. */
export async function grantAndChat(folder?: string): Promise<void> {
  const grants = folder === undefined ? [] : await attempt(call('grant/list', {}));
  const grant = grants?.find((known) => known.folder === folder) ?? (await askForGrant(folder));
  if (!grant) return;
  newChat(grant.folder);
  requestAnimationFrame(focusComposer);
}

function BrowsingDialog({ done }: { done: Done }): ReactNode {
  const browser = useFolderBrowser();
  return (
    <GrantDialog folder={browser.typed ?? browser.listing?.path ?? ''} done={done}>
      <FolderBrowser {...browser} />
    </GrantDialog>
  );
}

function GrantDialog({ folder, done, children }: { folder: string; done: Done; children: ReactNode }): ReactNode {
  const [access, setAccess] = useState<Access>('write');
  const [tried, setTried] = useState(folder);
  const { run, busy, error } = useAction();
  function grant(): void {
    setTried(folder);
    void run(async () => done(await call('grant/set', { folder, access })));
  }
  const actions = (
    <>
      <Button onClick={() => done()}>Cancel</Button>
      <Button variant="primary" busy={busy} disabled={folder.trim() === ''} onClick={grant}>
        Grant access
      </Button>
    </>
  );
  return (
    <Dialog title="Grant a folder" onClose={() => done()} actions={actions}>
      {children}
      <Choices label="Access" value={access} options={ACCESS_LEVELS} onChange={setAccess} />
      <ErrorNote error={tried === folder && error} />
    </Dialog>
  );
}
