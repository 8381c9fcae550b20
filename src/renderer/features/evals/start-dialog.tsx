import { type ComponentProps, type ReactNode, useState } from 'react';
import { type CaseSummary, Level, PROGRAMS_WARNING } from '../../../protocol/evals.ts';
import { type CallStyle, Effort } from '../../../protocol/model.ts';
import { MOST_ATTEMPTS } from '../../../protocol/results.ts';
import { visibleLine } from '../../../protocol/visible.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Button,
  Callout,
  Dialog,
  ErrorNote,
  Field,
  Form,
  Input,
  InputField,
  plural,
  Select,
  Switch,
} from '../../kit/index.ts';
import { showRuns } from '../../state/navigation.ts';

const CALLS = [
  { value: '', label: 'As usual' },
  { value: 'native', label: 'Native' },
  { value: 'constrained', label: 'Constrained' },
] as const;

const EFFORTS = Effort.options.map((value) => ({ value, label: value }));

export function StartDialog({ close }: { close(): void }): ReactNode {
  const { data: listing, error } = useRequest('eval/cases', {});
  const usual = useRequest('settings/get', {}).data;
  const { chosen, view } = useCasePicker(listing?.cases ?? []);
  const [typed, setTyped] = useState({ label: '', rounds: '5', threshold: '80', concurrency: '2' });
  const [calls, setCalls] = useState<CallStyle | ''>('');
  const [planning, setPlanning] = useState<boolean>();
  const [effort, setEffort] = useState<Effort>();
  const [attempts, setAttempts] = useState<string>();
  const action = useAction();
  const programs = [...new Set(listing?.cases.flatMap((one) => (chosen.includes(one.name) ? one.programs : [])))];

  const bound = (name: keyof typeof typed): ComponentProps<typeof Input> => ({
    value: typed[name],
    onChange: (text) => setTyped({ ...typed, [name]: text }),
  });
  async function start(): Promise<void> {
    const options = {
      label: typed.label,
      rounds: Number(typed.rounds),
      threshold: Number(typed.threshold) / 100,
      concurrency: Number(typed.concurrency),
      calls: calls || undefined,
      planning,
      effort,
      attempts: attempts === undefined ? undefined : Number(attempts),
    };
    showRuns(await call('eval/start', { cases: chosen, options, programs }));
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
        {listing && <p className="small muted breakable">Your own cases go in {listing.folder}</p>}
        {listing && listing.problems.length > 0 && (
          <Callout tone="warn">
            <p className="plain-text breakable">{listing.problems.join('\n')}</p>
          </Callout>
        )}
        {programs.length > 0 && (
          <Callout tone="warn">
            <p className="plain-text breakable">{[PROGRAMS_WARNING, ...programs.map(visibleLine)].join('\n')}</p>
          </Callout>
        )}
        <InputField label="Name of the run" maxLength={200} placeholder="What you are trying" {...bound('label')} />
        <div className="eval-options">
          <InputField label="Rounds" type="number" required min={1} max={1_000} {...bound('rounds')} />
          <InputField label="Threshold, %" type="number" required min={0} max={100} {...bound('threshold')} />
          <InputField label="Rounds at a time" type="number" required min={1} max={64} {...bound('concurrency')} />
          <Field label="Tool calls">
            <Select value={calls} options={CALLS} onChange={setCalls} />
          </Field>
          <Field label="Effort">
            <Select value={effort ?? usual?.effort ?? 'medium'} options={EFFORTS} onChange={setEffort} />
          </Field>
          <InputField
            label="Attempts"
            type="number"
            required
            min={1}
            max={MOST_ATTEMPTS}
            value={attempts ?? String(usual?.limits.attempts ?? '')}
            onChange={setAttempts}
          />
        </div>
        <Switch label="Plan first" checked={planning ?? usual?.planning ?? true} onChange={setPlanning} />
      </Form>
      <ErrorNote error={error ?? action.error} />
    </Dialog>
  );
}

type Picking = { chosen: string[]; view: ReactNode };

/** The chosen cases are those that the filters show and that are still ticked. */
function useCasePicker(cases: CaseSummary[]): Picking {
  const [level, setLevel] = useState('');
  const [tag, setTag] = useState('');
  const [query, setQuery] = useState('');
  const [unticked, setUnticked] = useState<string[]>([]);
  const shown = cases.filter(
    (one) =>
      (level === '' || one.level === level) &&
      (tag === '' || one.tags.includes(tag)) &&
      one.name.toLowerCase().includes(query.trim().toLowerCase()),
  );
  const chosen = shown.map(({ name }) => name).filter((name) => !unticked.includes(name));
  const options = (all: string, values: string[]): { value: string; label: string }[] => [
    { value: '', label: all },
    ...values.map((value) => ({ value, label: value })),
  ];
  const toggle = (name: string): void =>
    setUnticked(unticked.includes(name) ? unticked.filter((other) => other !== name) : [...unticked, name]);
  const tags = [...new Set(cases.flatMap((one) => one.tags))].sort();
  const view = (
    <>
      <div className="eval-filters">
        <Input aria-label="Case name" placeholder="Filter by name" value={query} onChange={setQuery} />
        <Select label="Level" value={level} options={options('All levels', Level.options)} onChange={setLevel} />
        <Select label="Tag" value={tag} options={options('All tags', tags)} onChange={setTag} />
      </div>
      <fieldset className="eval-cases framed" aria-label="Cases">
        {shown.length === 0 && <p className="muted">No case fits these filters.</p>}
        {shown.map((one) => (
          <label key={one.name} className="row">
            <input type="checkbox" checked={chosen.includes(one.name)} onChange={() => toggle(one.name)} />
            <span className="rigid">{visibleLine(one.name)}</span>
            <span className="grow truncate small muted">{visibleLine(one.description)}</span>
            <Badge>{one.level}</Badge>
          </label>
        ))}
      </fieldset>
    </>
  );
  return { chosen, view };
}
