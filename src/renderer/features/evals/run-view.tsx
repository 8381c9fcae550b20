import { Play, Square, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { type CaseResult, intervalText, percent, type RunReport, setupText } from '../../../protocol/evals.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Button,
  Card,
  type Column,
  confirm,
  Disclosure,
  Dot,
  ErrorNote,
  formatTime,
  IconButton,
  Loading,
  Log,
  Progress,
  plural,
  Section,
  Table,
} from '../../kit/index.ts';
import { showRuns } from '../../state/navigation.ts';
import { COSTS, nameOf, Rate } from './figures.tsx';
import { RoundButtons } from './rounds.tsx';

const VERDICT_TONES = { passed: 'good', failed: 'bad', undecided: 'neutral' } as const;

const COLUMNS: Column<CaseResult>[] = [
  {
    title: 'Case',
    cell: ({ name, verdict, description }) => (
      <span className="row" title={description}>
        <Dot tone={VERDICT_TONES[verdict]} />
        <span className="eval-name">{name}</span>
        <span className="visually-hidden">{verdict}</span>
      </span>
    ),
  },
  { title: 'Rounds', cell: (one) => <RoundButtons result={one} /> },
  { title: 'Pass rate', cell: (one) => <Rate figures={one} /> },
  ...COSTS.map(({ title, of }) => ({
    title,
    end: true,
    cell: (one: CaseResult) => <span className="eval-figure">{of(one)}</span>,
  })),
];

export function RunView({ id }: { id: string }): ReactNode {
  const { data: report, error } = useRequest('eval/report', { run: id });
  const action = useAction();
  if (!report) return <Loading error={error} />;
  const { status, done, total, figures } = report;
  const actions = (
    <>
      {status === 'running' && (
        <Button icon={Square} busy={action.busy} onClick={() => action.run(() => call('eval/cancel', { run: id }))}>
          Stop
        </Button>
      )}
      {status === 'unfinished' && (
        <Button icon={Play} busy={action.busy} onClick={() => action.run(() => call('eval/resume', { run: id }))}>
          Resume
        </Button>
      )}
      <IconButton icon={Trash2} label="Delete run" onClick={() => attempt(remove(report))} />
    </>
  );
  return (
    <>
      <Section
        title={nameOf(report)}
        description={`${setupText(report)} · ${formatTime(report.started)}`}
        actions={actions}
      >
        <ErrorNote error={action.error} />
        {status === 'running' && <Progress label="Rounds played" value={done / total} />}
        <div className="eval-tiles">
          <Tile title="Pass rate" value={figures.rate === null ? '–' : percent(figures.rate)}>
            {figures.rate === null ? 'No round is judged yet' : `95% interval ${intervalText(figures)}`}
          </Tile>
          <Tile title="Cases that pass" value={`${report.casesPassed} of ${report.caseCount}`}>
            In at least {percent(report.threshold)} of their rounds
          </Tile>
          <Tile title="Rounds played" value={`${done} of ${total}`}>
            {plural(figures.violations, 'violation')}, {plural(figures.errors, 'error')}
          </Tile>
        </div>
        {Object.entries(report.prompts).map(([name, text]) => (
          <Disclosure key={name} summary={`Reworded prompt: ${name}`}>
            <Log label={`Prompt ${name}`} text={text} />
          </Disclosure>
        ))}
      </Section>
      <Section title="Cases" description="Open a round to see how it was judged. Steps, tokens and time are means.">
        <div className="eval-table">
          <Table label="Cases" rows={report.cases} columns={COLUMNS} rowKey={({ name }) => name} />
        </div>
      </Section>
    </>
  );
}

function Tile({ title, value, children }: { title: string; value: string; children: ReactNode }): ReactNode {
  return (
    <Card className="tight">
      <span className="small muted">{title}</span>
      <strong className="eval-headline">{value}</strong>
      <span className="small muted">{children}</span>
    </Card>
  );
}

async function remove(report: RunReport): Promise<void> {
  const body = 'Its results and the traces of its rounds are deleted for good.';
  if (!(await confirm({ title: `Delete “${nameOf(report)}”?`, body, action: 'Delete', danger: true }))) return;
  await call('eval/delete', { run: report.id });
  showRuns();
}
