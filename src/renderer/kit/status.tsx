import { CircleAlert, CircleCheck, Info, LoaderCircle, type LucideIcon, TriangleAlert } from 'lucide-react';
import { Progress as RadixProgress } from 'radix-ui';
import { type ReactNode, useEffect, useState } from 'react';
import { messageOf, Problem } from '../../protocol/problem.ts';
import { Disclosure, Log } from './layout.tsx';
import './status.css';

export type Tone = 'neutral' | 'accent' | 'good' | 'warn' | 'bad';

const TONE_ICONS: Record<Tone, LucideIcon> = {
  neutral: Info,
  accent: Info,
  good: CircleCheck,
  warn: TriangleAlert,
  bad: CircleAlert,
};

type BadgeProps = { tone?: Tone; icon?: LucideIcon; children: ReactNode };

export function Badge({ tone = 'neutral', icon: Icon, children }: BadgeProps): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

export function Dot({ tone }: { tone: Tone }): ReactNode {
  return <span className="dot" data-tone={tone} />;
}

export function Spinner(): ReactNode {
  return <LoaderCircle className="spinner" />;
}

/** Stands for a result that has not come, or says why it will not. It appears late, so a quick answer does not flicker. */
export function Loading({ error }: { error?: unknown }): ReactNode {
  if (error) return <ErrorNote error={error} />;
  return (
    <p className="loading row muted" role="status">
      <Spinner /> Loading…
    </p>
  );
}

/** `value` runs from 0 to 1; without one, the end is unknown. */
export function Progress({ label, value }: { label: string; value?: number }): ReactNode {
  const percent = value === undefined || Number.isNaN(value) ? null : Math.round(Math.max(0, Math.min(1, value)) * 100);
  return (
    <RadixProgress.Root className="progress" aria-label={label} value={percent}>
      <RadixProgress.Indicator style={percent === null ? undefined : { width: `${percent}%` }} />
    </RadixProgress.Root>
  );
}

type CalloutProps = { tone?: Tone; icon?: LucideIcon; actions?: ReactNode; aside?: ReactNode; children: ReactNode };

export function Callout({ tone = 'neutral', icon, actions, aside, children }: CalloutProps): ReactNode {
  const Icon = icon ?? TONE_ICONS[tone];
  return (
    <div className="callout" data-tone={tone} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon />
      <div className="grow">
        {children}
        {actions && <div className="callout-actions row wrap">{actions}</div>}
      </div>
      {aside}
    </div>
  );
}

type ErrorNoteProps = Pick<CalloutProps, 'actions' | 'aside'> & { error: unknown; detail?: string };

/** A failure's cause, with its raw text one click away. Draws nothing while there is no error. */
export function ErrorNote({ error, detail, ...rest }: ErrorNoteProps): ReactNode {
  if (!error) return null;
  const raw = detail ?? (error instanceof Problem ? error.detail : undefined);
  return (
    <Callout tone="bad" {...rest}>
      <p>{messageOf(error)}</p>
      {raw && (
        <Disclosure summary="Details">
          <Log label="Error details" text={raw} />
        </Disclosure>
      )}
    </Callout>
  );
}

type EmptyProps = { icon: LucideIcon; title: string; action?: ReactNode; children: ReactNode };

/** The children say what to do next. */
export function Empty({ icon: Icon, title, action, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      <p className="muted">{children}</p>
      {action}
    </div>
  );
}

/** The time, renewed every `ms` while the page is in sight. */
export function useTick(ms: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setNow(Date.now()), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return now;
}
