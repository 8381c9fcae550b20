import type { ReactNode } from 'react';
import { GIT_HOOKS, SYNTAX } from '../../../protocol/checks.ts';
import { type HarnessView, LEVEL_NAMES } from '../../../protocol/harness.ts';
import { useRequest } from '../../connection/index.ts';
import { Badge, Button, Callout, Card, formatCount, plural, Section } from '../../kit/index.ts';
import { go, startTask } from '../../state/navigation.ts';

export type HarnessProps = { folder: string; view: HarnessView };

const WRITE_GUIDE =
  'Write a short AGENTS.md for this project: how to build and test it, its layout, and the conventions that its code follows.';
const WRITE_GENERATOR =
  'Find the kind of file that this project adds most often. Write a skill under .agents/skills with a script that generates one in the right shape.';

type Item = { name: string; note: string };

/** Guides and sensors, each either computational or inferential. */
export function Coverage({ folder, view }: HarnessProps): ReactNode {
  const hooks = useRequest('hook/list', { folder }).data?.hooks ?? [];
  const hooksAt = (events: RegExp): Item[] =>
    hooks
      .filter(({ event, trust }) => trust === 'trusted' && events.test(event))
      .map(({ command, event }) => ({ name: command, note: `${event} hook` }));
  const generators = view.guides
    .filter(({ scripted }) => scripted)
    .map(({ name }) => ({ name, note: 'skill with scripts' }));
  const guides = view.guides
    .filter(({ scripted }) => !scripted)
    .map(({ name, kind, tokens }) => ({ name, note: kind === 'skill' ? 'skill' : `${formatCount(tokens)} tokens` }));
  const sensors = [
    ...(view.file?.sensors ?? []).map(({ name, level }) => ({ name, note: LEVEL_NAMES[level] })),
    ...(view.gitHooks.length ? [{ name: GIT_HOOKS, note: LEVEL_NAMES.commit }] : []),
    ...hooksAt(/^(PostToolUse|Stop)/),
  ];
  const rules = view.review.rules.length;
  const reviewer = {
    name: 'independent reviewer',
    note: rules ? `the request and ${plural(rules, 'rule')}` : 'the request',
  };
  const task = (label: string, text: string): ReactNode => (
    <Button small onClick={() => startTask(folder, text)}>
      {label}
    </Button>
  );

  return (
    <Section title="Guides and sensors" description="Guides steer before an action. Sensors check after it.">
      <div className="quarters">
        <Quarter title="Computational guides" items={[...generators, ...hooksAt(/^(?!PostToolUse|Stop)/)]}>
          <p>No generator or hook puts the agent on the right path.</p>
          {task('Write a generator', WRITE_GENERATOR)}
        </Quarter>
        <Quarter title="Inferential guides" items={guides}>
          <p>Nothing tells the model how this project works.</p>
          {task('Write AGENTS.md', WRITE_GUIDE)}
        </Quarter>
        <Quarter
          title="Computational sensors"
          items={sensors.length ? [{ name: SYNTAX, note: LEVEL_NAMES.edit }, ...sensors] : []}
        >
          <p>Only syntax is checked. Add the project's linter and tests below.</p>
        </Quarter>
        <Quarter title="Inferential sensors" items={view.review.on ? [reviewer] : []}>
          <p>The reviewer is off, so nothing compares a change with what you asked for.</p>
          <Button small onClick={() => go({ screen: 'settings' })}>
            Open settings
          </Button>
        </Quarter>
      </div>
      {view.offers.map(({ language, tool, task: text }) => (
        <Callout key={tool} aside={task(`Add ${tool}`, text)}>
          The {language} code has no static analyser, so a wrong type or a misspelt name shows only when it runs.
        </Callout>
      ))}
    </Section>
  );
}

/** The children stand in where there are no items. */
function Quarter({ title, items, children }: { title: string; items: Item[]; children: ReactNode }): ReactNode {
  return (
    <Card className="quarter" role="group" aria-label={title} data-empty={!items.length}>
      <div className="row">
        <h3 className="grow">{title}</h3>
        {!items.length && <Badge tone="warn">empty</Badge>}
      </div>
      {items.length ? (
        <ul className="plain-list stack tight">
          {[...new Map(items.map((item) => [item.name + item.note, item]))].map(([key, { name, note }]) => (
            <li key={key} className="row">
              <span className="grow truncate" title={name}>
                {name}
              </span>
              <span className="small muted">{note}</span>
            </li>
          ))}
        </ul>
      ) : (
        <div className="quarter-advice stack muted">{children}</div>
      )}
    </Card>
  );
}
