import './controls.css';
import { type ReactNode, useId } from 'react';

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
        <label key={option.value} className="choice">
          <input type="radio" name={name} checked={option.value === value} onChange={() => onChange(option.value)} />
          <strong>{option.label}</strong>
          <span className="small muted">{option.hint}</span>
        </label>
      ))}
    </fieldset>
  );
}
