import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import {
  contentOf,
  type Entered,
  FORM_WARNING,
  type FormAnswer,
  type FormField,
  fieldsIn,
} from '../../../protocol/forms.ts';
import { call, useAction } from '../../connection/index.ts';
import { Button, ErrorNote, Field, Form, InputField, PageLink, Select } from '../../kit/index.ts';
import { DockFrame } from './question.tsx';

/** What an MCP server asks while it works on a call. */
export function FormCard({ chat, form }: { chat: ChatView; form: NonNullable<ChatView['form']> }): ReactNode {
  const fields = 'schema' in form ? fieldsIn(form.schema) : [];
  const [entered, setEntered] = useState(fields.map(({ initial }) => initial));
  const { run, error, dismiss } = useAction();
  const answer = (given: FormAnswer): Promise<void> =>
    call('form/answer', { chat: chat.id, form: form.id, answer: given });
  const accept = (): void =>
    void run(async () => {
      const content = Object.assign({}, ...fields.map((field, at) => contentOf(field, entered[at] ?? '')));
      await answer({ action: 'accept', ...('schema' in form && { content }) });
    });
  const foot = (
    <>
      <ErrorNote error={error} />
      <div className="row wrap">
        <Button variant="primary" onClick={accept}>
          {'url' in form ? 'I have done that' : 'Send'}
        </Button>
        <Button variant="ghost" onClick={() => run(() => answer({ action: 'decline' }))}>
          Decline
        </Button>
      </div>
    </>
  );
  return (
    <DockFrame title={`The MCP server ${form.server} asks`} foot={foot}>
      <p className="verbatim">{form.message}</p>
      {'url' in form ? (
        <PageLink url={form.url} />
      ) : (
        <Form className="stack" onSubmit={accept}>
          <p className="small muted">{FORM_WARNING}</p>
          {fields.map((field, at) => (
            <Entry
              key={field.name}
              field={field}
              value={entered[at] ?? ''}
              onChange={(value) => {
                setEntered(entered.with(at, value));
                dismiss();
              }}
            />
          ))}
          <button type="submit" hidden />
        </Form>
      )}
    </DockFrame>
  );
}

function Entry({
  field,
  value,
  onChange,
}: {
  field: FormField;
  value: Entered;
  onChange(value: Entered): void;
}): ReactNode {
  const { hint, options, required } = field;
  const label = required ? `${field.label} (needed)` : field.label;
  if (typeof value === 'string') {
    if (!options) return <InputField label={label} hint={hint} value={value} onChange={onChange} />;
    return (
      <Field label={label} hint={hint}>
        <Select value={value} options={[{ value: '', label: 'No answer' }, ...options]} onChange={onChange} />
      </Field>
    );
  }
  const toggle = (one: string): void =>
    onChange(value.includes(one) ? value.filter((other) => other !== one) : [...value, one]);
  return (
    <fieldset className="choices" aria-label={label}>
      <span className="field-label">{label}</span>
      {options?.map((option) => (
        <label key={option.value} className="row">
          <input type="checkbox" checked={value.includes(option.value)} onChange={() => toggle(option.value)} />
          {option.label}
        </label>
      ))}
      {hint && <p className="small muted">{hint}</p>}
    </fieldset>
  );
}
