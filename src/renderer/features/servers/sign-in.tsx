import { type ReactNode, useEffect, useState } from 'react';
import type { ServerId } from '../../../protocol/outside-servers.ts';
import { call } from '../../connection/index.ts';
import { attempt, Button, Dialog, ErrorNote, Loading, openDialog, PageLink, toast } from '../../kit/index.ts';

export function SignInButton({
  id,
  signedIn,
  failed,
}: {
  id: ServerId;
  signedIn: boolean;
  failed: boolean;
}): ReactNode {
  return (
    <>
      {(!signedIn || failed) && (
        <Button small onClick={() => openDialog((close) => <SignInDialog id={id} close={close} />)}>
          Sign in
        </Button>
      )}
      {signedIn && (
        <Button small variant="ghost" onClick={() => attempt(call('server/sign-out', id))}>
          Sign out
        </Button>
      )}
    </>
  );
}

function SignInDialog({ id, close }: { id: ServerId; close(): void }): ReactNode {
  const [page, setPage] = useState<string>();
  const [error, setError] = useState<unknown>();
  useEffect(() => {
    call('server/sign-in', id)
      .then(setPage)
      .then(() => call('server/signed-in', id))
      .then(() => {
        toast(`Signed in to ${id.name}.`);
        close();
      }, setError);
  }, [id, close]);
  return (
    <Dialog title={`Sign in to ${id.name}`} onClose={close} actions={<Button onClick={close}>Close</Button>}>
      <ErrorNote error={error} />
      {!page && !error && <Loading />}
      {page && !error && (
        <>
          <p>Sign in on this page, in your browser. Junior goes on by itself, and keeps the sign-in with your keys.</p>
          <PageLink url={page} />
        </>
      )}
    </Dialog>
  );
}
