import './overlays.css';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { create } from 'zustand';
import { IconButton } from './button.tsx';
import { Callout, ErrorNote } from './status.tsx';

type Toast = { text: string } | { error: unknown };

const useToast = create<{ toast?: Toast }>(() => ({}));

function dismiss(): void {
  useToast.setState({ toast: undefined });
}

/** Confirms something that left no other trace on the screen. */
export function toast(text: string): void {
  const shown = { text };
  useToast.setState({ toast: shown });
  setTimeout(() => useToast.getState().toast === shown && dismiss(), 4_000);
}

/** For work that has no place of its own to show a failure. The error stays until it is dismissed. */
export async function attempt<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    useToast.setState({ toast: { error } });
    return undefined;
  }
}

export function ToastHost(): ReactNode {
  const shown = useToast().toast;
  const close = <IconButton small icon={X} label="Dismiss" onClick={dismiss} />;
  return (
    <div className="toasts" aria-live="polite">
      {shown &&
        ('text' in shown ? (
          <Callout tone="good">{shown.text}</Callout>
        ) : (
          <ErrorNote error={shown.error} aside={close} />
        ))}
    </div>
  );
}
