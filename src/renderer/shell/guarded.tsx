import { type ReactNode, Suspense } from 'react';
import { Boundary } from '../kit/boundary.tsx';
import { Button, ErrorNote, Loading } from '../kit/index.ts';

function failed(error: unknown): ReactNode {
  return (
    <div className="app-notice">
      <ErrorNote
        error="This part of the window failed to draw. Your chats and files are safe."
        detail={error instanceof Error ? error.stack : String(error)}
        actions={<Button onClick={() => location.reload()}>Reload</Button>}
      />
    </div>
  );
}

/** A part of the window that loads on first use, and fails alone. */
export function Guarded({ children }: { children: ReactNode }): ReactNode {
  return (
    <Boundary fallback={failed}>
      <Suspense fallback={<Loading />}>{children}</Suspense>
    </Boundary>
  );
}
