import './controls.css';
import { ChevronDown } from 'lucide-react';
import { Switch as RadixSwitch } from 'radix-ui';
import { type ComponentProps, type KeyboardEvent, type ReactNode, useId } from 'react';

/** Labels the one control inside it. */
export function Field({ label, hint, children }: { label: string; hint?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <div className="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label>
        <span className="field-label">{label}</span>
        {children}
      </label>
      {hint && <p className="small muted">{hint}</p>}
    </div>
  );
}

type TextProps<Tag extends 'input' | 'textarea'> = Omit<ComponentProps<Tag>, 'onChange'> & {
  onChange?(text: string): void;
};

export function Input({ className = '', onChange, ...rest }: TextProps<'input'>): ReactNode {
  return (
    <input
      spellCheck={false}
      autoComplete="off"
      className={`input ${className}`}
      onChange={({ target }) => onChange?.(target.value)}
      {...rest}
    />
  );
}

export function InputField({ label, hint, ...rest }: TextProps<'input'> & { label: string; hint?: string }): ReactNode {
  return (
    <Field label={label} hint={hint}>
      <Input {...rest} />
    </Field>
  );
}

/** Grows with its text. */
export function TextArea({ className = '', onChange, ...rest }: TextProps<'textarea'>): ReactNode {
  return (
    <textarea
      spellCheck={false}
      className={`input ${className}`}
      onChange={({ target }) => onChange?.(target.value)}
      {...rest}
    />
  );
}

type SelectProps<Value> = {
  value: Value;
  options: readonly { value: Value; label: string; disabled?: boolean }[];
  onChange(value: NoInfer<Value>): void;
  /** Needed outside a `Field`. */
  label?: string;
  /** Small and borderless, for a toolbar. */
  quiet?: boolean;
};

export function Select<Value extends string>({
  value,
  options,
  onChange,
  label,
  quiet,
}: SelectProps<Value>): ReactNode {
  return (
    <span className="select" data-quiet={quiet}>
      <select
        className="input"
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.target.value as Value)}
      >
        {options.map((option) => (
          <option key={option.value} value={option.value} disabled={option.disabled}>
            {option.label}
          </option>
        ))}
      </select>
      <ChevronDown />
    </span>
  );
}

type SwitchProps = { label: string; checked: boolean; onChange(checked: boolean): void; hideLabel?: boolean };

export function Switch({ label, checked, onChange, hideLabel }: SwitchProps): ReactNode {
  const id = useId();
  return (
    <label className="switch-label" htmlFor={id}>
      <RadixSwitch.Root id={id} className="switch" checked={checked} onCheckedChange={onChange}>
        <RadixSwitch.Thumb className="switch-thumb" />
      </RadixSwitch.Root>
      <span className={hideLabel ? 'visually-hidden' : undefined}>{label}</span>
    </label>
  );
}

type ChoicesProps<Value> = {
  label: string;
  value: Value;
  options: readonly { value: Value; label: string; hint: string }[];
  onChange(value: NoInfer<Value>): void;
};

/** A few options, each of which needs a sentence. */
export function Choices<Value extends string>({ label, value, options, onChange }: ChoicesProps<Value>): ReactNode {
  const name = useId();
  return (
    <fieldset className="choices" aria-label={label}>
      {options.map((option) => (
        <label key={option.value} className="choice framed">
          <input type="radio" name={name} checked={option.value === value} onChange={() => onChange(option.value)} />
          <strong>{option.label}</strong>
          <span className="small muted">{option.hint}</span>
        </label>
      ))}
    </fieldset>
  );
}

/** A form that never navigates. */
export function Form({
  onSubmit,
  ...rest
}: Omit<ComponentProps<'form'>, 'onSubmit'> & { onSubmit(): void }): ReactNode {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onSubmit();
      }}
    />
  );
}

export const MODIFIER = /Mac/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

/** Whether the key belongs to an input method. Safari ends the composition first, and leaves only the key code. */
export function isComposing({ nativeEvent }: KeyboardEvent): boolean {
  return nativeEvent.isComposing || nativeEvent.keyCode === 229;
}

/** Enter in a text area submits its form; Shift+Enter breaks the line. */
export function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || isComposing(event)) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
