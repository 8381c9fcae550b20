import { Component, type ReactNode, Suspense } from 'react';
import { Button } from './button.tsx';
import { ErrorNote, Loading } from './status.tsx';

type Props = { fallback(error: unknown): ReactNode; children: ReactNode };

/** Keeps a part that fails to draw from blanking the whole window. */
export class Boundary extends Component<Props, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown): { error: unknown } {
    return { error };
  }

  override render(): ReactNode {
    return this.state.error ? this.props.fallback(this.state.error) : this.props.children;
  }
}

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
