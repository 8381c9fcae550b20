import { type ComponentProps, type ReactNode, useState } from 'react';
import type { CallStyle } from '../../../protocol/model.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Button,
  Callout,
  Dialog,
  ErrorNote,
  Field,
  Form,
  Input,
  plural,
  Select,
  Switch,
} from '../../kit/index.ts';
import { showRuns } from '../../state/navigation.ts';
import { useCasePicker } from './case-picker.tsx';

const CALLS = [
  { value: '', label: 'As usual' },
  { value: 'native', label: 'Native' },
  { value: 'constrained', label: 'Constrained' },
] as const;

export function StartDialog({ close }: { close(): void }): ReactNode {
  const { data: listing, error } = useRequest('eval/cases', {});
  const usual = useRequest('settings/get', {}).data?.planning;
  const { chosen, view } = useCasePicker(listing?.cases ?? []);
  const [typed, setTyped] = useState({ label: '', rounds: '5', threshold: '80', concurrency: '2' });
  const [calls, setCalls] = useState<CallStyle | ''>('');
  const [planning, setPlanning] = useState<boolean>();
  const action = useAction();

  const bound = (name: keyof typeof typed): ComponentProps<'input'> => ({
    value: typed[name],
    onChange: ({ target }) => setTyped({ ...typed, [name]: target.value }),
  });
  async function start(): Promise<void> {
    const options = {
      label: typed.label,
      rounds: Number(typed.rounds),
      threshold: Number(typed.threshold) / 100,
      concurrency: Number(typed.concurrency),
      calls: calls || undefined,
      planning,
    };
    showRuns(await call('eval/start', { cases: chosen, options }));
    close();
  }
  function cancel(): void {
    if (action.busy) void attempt(call('eval/cancel', {}));
    close();
  }

  const actions = (
    <>
      <span className="grow muted" role="status">
        {action.busy && 'Waiting for the model…'}
      </span>
      <Button onClick={cancel}>Cancel</Button>
      <Button type="submit" form="eval-start" variant="primary" busy={action.busy} disabled={chosen.length === 0}>
        Run {plural(chosen.length, 'case')}
      </Button>
    </>
  );
  return (
    <Dialog title="New eval run" onClose={cancel} actions={actions} wide>
      <Form id="eval-start" className="stack" onSubmit={() => action.run(start)}>
        {listing && view}
        {listing && <p className="small muted eval-name">Your own cases go in {listing.folder}</p>}
        {listing && listing.problems.length > 0 && (
          <Callout tone="warn">
            <p className="plain-text eval-name">{listing.problems.join('\n')}</p>
          </Callout>
        )}
        <Field label="Name of the run">
          <Input maxLength={200} placeholder="What you are trying" {...bound('label')} />
        </Field>
        <div className="eval-options">
          <Field label="Rounds">
            <Input type="number" required min={1} max={1_000} {...bound('rounds')} />
          </Field>
          <Field label="Threshold, %">
            <Input type="number" required min={0} max={100} {...bound('threshold')} />
          </Field>
          <Field label="Rounds at a time">
            <Input type="number" required min={1} max={64} {...bound('concurrency')} />
          </Field>
          <Field label="Tool calls">
            <Select value={calls} options={CALLS} onChange={setCalls} />
          </Field>
        </div>
        <Switch label="Plan first" checked={planning ?? usual ?? true} onChange={setPlanning} />
      </Form>
      <ErrorNote error={error ?? action.error} />
    </Dialog>
  );
}
