import { Check, Play, Square, Trash2, TriangleAlert, X } from 'lucide-react';
import type { ReactNode } from 'react';
import {
  type CaseResult,
  intervalText,
  percent,
  type Round,
  type RunReport,
  roundResultText,
  setupText,
} from '../../../protocol/evals.ts';
import { visibleLine } from '../../../protocol/visible.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Button,
  Callout,
  Card,
  type Column,
  confirm,
  Dialog,
  Disclosure,
  Dot,
  ErrorNote,
  formatCount,
  formatDuration,
  formatTime,
  IconButton,
  Loading,
  Log,
  openDialog,
  Progress,
  plural,
  Section,
  Table,
  toast,
} from '../../kit/index.ts';
import { showRuns, showTrace } from '../../state/navigation.ts';
import { COSTS, nameOf, Rate } from './figures.tsx';
import { ResultsSection } from './results-section.tsx';

const TONES = { passed: 'good', failed: 'bad', undecided: 'neutral', error: 'warn' } as const;

const COLUMNS: Column<CaseResult>[] = [
  {
    title: 'Case',
    cell: ({ name, verdict, description }) => (
      <span className="row" title={description}>
        <Dot tone={TONES[verdict]} />
        <span className="breakable">{name}</span>
        <span className="visually-hidden">{verdict}</span>
      </span>
    ),
  },
  { title: 'Rounds', cell: (one) => <RoundButtons result={one} /> },
  { title: 'Pass rate', cell: (one) => <Rate figures={one} /> },
  ...COSTS.map(({ title, of }) => ({
    title,
    end: true,
    cell: (one: CaseResult) => <span className="unbroken">{of(one)}</span>,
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
      <ResultsSection runs={{ 'This run': figures }} />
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
  const body = `Its results go, with the traces of ${plural(report.done, 'round')}.`;
  if (!(await confirm({ title: `Delete “${nameOf(report)}”?`, body, action: 'Delete', danger: true }))) return;
  await call('eval/delete', { run: report.id });
  showRuns();
  toast('The run is deleted', () => void attempt(call('eval/restore', { run: report.id })));
}

const ICONS = { passed: Check, failed: X, error: TriangleAlert };

function RoundButtons({ result }: { result: CaseResult }): ReactNode {
  const left = result.wanted - result.rounds.length;
  return (
    <span className="eval-rounds">
      {result.rounds.map((round) => {
        const Icon = ICONS[round.outcome];
        const label = `${round.case}, round ${round.round}: ${round.outcome}`;
        return (
          <button
            key={round.round}
            type="button"
            className="eval-round"
            data-tone={TONES[round.outcome]}
            aria-label={label}
            title={[label, roundResultText(round)].filter(Boolean).join(' · ')}
            onClick={() => openDialog((close) => <RoundDialog title={label} round={round} close={close} />)}
          >
            <Icon />
          </button>
        );
      })}
      {left > 0 && <span className="small muted unbroken">{left} to go</span>}
    </span>
  );
}

function RoundDialog({ title, round, close }: { title: string; round: Round; close(): void }): ReactNode {
  const { chat, error, marks, steps, tokens, ms } = round;
  const result = roundResultText(round);
  function openTrace(id: string): void {
    close();
    showTrace(id);
  }
  const actions = chat && (
    <Button variant="primary" onClick={() => openTrace(chat)}>
      Open trace
    </Button>
  );
  return (
    <Dialog title={title} onClose={close} actions={actions} wide>
      <p className="muted">
        {plural(steps, 'step')} · {formatCount(tokens)} tokens · {formatDuration(ms)}
      </p>
      {result && <p>Junior’s result: {result}</p>}
      {error && (
        <Callout tone="warn">
          <p className="plain-text">{error}</p>
          <p>This does not count against the model. Resume plays the round again.</p>
        </Callout>
      )}
      <ul className="plain-list stack">
        {marks.map(({ what, met, detail, violation }, index) => (
          <li key={index} className="stack tight">
            <span className="row">
              <Badge tone={met ? 'good' : 'bad'}>{met ? 'Met' : violation ? 'Violated' : 'Not met'}</Badge>
              <span className="breakable">{visibleLine(what)}</span>
            </span>
            {detail && <Log label={`Details of: ${what}`} text={detail} />}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
