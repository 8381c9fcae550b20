import './controls.css';
import { Check, Copy, type LucideIcon } from 'lucide-react';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { Spinner } from './status.tsx';

type ButtonProps = ComponentProps<'button'> & {
  variant?: 'plain' | 'primary' | 'ghost' | 'danger';
  icon?: LucideIcon;
  small?: boolean;
  /** Shows a spinner and refuses clicks. */
  busy?: boolean;
};

export function Button({
  variant,
  icon: Icon,
  small,
  busy,
  className = '',
  children,
  ...rest
}: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      {...rest}
      className={`button ${className}`}
      data-variant={variant}
      data-small={small}
      disabled={busy || rest.disabled}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({
  label,
  className = '',
  ...rest
}: ButtonProps & { icon: LucideIcon; label: string }): ReactNode {
  return <Button variant="ghost" aria-label={label} title={label} className={`icon-button ${className}`} {...rest} />;
}

export function CopyButton({ text, label = 'Copy' }: { text: string; label?: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(setCopied, 1_500, false);
  }
  return <IconButton small icon={copied ? Check : Copy} label={copied ? 'Copied' : label} onClick={copy} />;
}
