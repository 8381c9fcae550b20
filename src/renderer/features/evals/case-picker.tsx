import { type ReactNode, useState } from 'react';
import { type CaseSummary, Level } from '../../../protocol/evals.ts';
import { Badge, Input, Select } from '../../kit/index.ts';

export type Picking = { chosen: string[]; view: ReactNode };

/** The chosen cases are those that the filters show and that are still ticked. */
export function useCasePicker(cases: CaseSummary[]): Picking {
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
        <Input
          aria-label="Case name"
          placeholder="Filter by name"
          value={query}
          onChange={({ target }) => setQuery(target.value)}
        />
        <Select label="Level" value={level} options={options('All levels', Level.options)} onChange={setLevel} />
        <Select label="Tag" value={tag} options={options('All tags', tags)} onChange={setTag} />
      </div>
      <fieldset className="eval-cases" aria-label="Cases">
        {shown.length === 0 && <p className="muted">No case fits these filters.</p>}
        {shown.map((one) => (
          <label key={one.name} className="row">
            <input type="checkbox" checked={chosen.includes(one.name)} onChange={() => toggle(one.name)} />
            <span className="rigid">{one.name}</span>
            <span className="grow truncate small muted">{one.description}</span>
            <Badge>{one.level}</Badge>
          </label>
        ))}
      </fieldset>
    </>
  );
  return { chosen, view };
}
