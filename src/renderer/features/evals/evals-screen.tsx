import './evals.css';
import { ArrowLeft, FlaskConical, GitCompareArrows, Play } from 'lucide-react';
import { lazy, type ReactNode, Suspense, useState } from 'react';
import { type RunSummary, setupText } from '../../../protocol/evals.ts';
import { useRequest } from '../../connection/index.ts';
import {
  Button,
  type Column,
  Empty,
  formatTime,
  Loading,
  openDialog,
  Screen,
  Section,
  Table,
} from '../../kit/index.ts';
import { showRuns, useNavigation } from '../../state/navigation.ts';
import { ComparisonView } from './comparison-view.tsx';
import { nameOf, Rate, RunStatus } from './figures.tsx';
import { RunView } from './run-view.tsx';
import { StartDialog } from './start-dialog.tsx';

export default function EvalsScreen(): ReactNode {
  const section = useNavigation(({ route }) => (route.screen === 'evals' ? route.section : undefined));
  const [first, second] = section?.split('+') ?? [];
  const actions = (
    <>
      {first && (
        <Button variant="ghost" icon={ArrowLeft} onClick={() => showRuns()}>
          All runs
        </Button>
      )}
      <Button variant="primary" icon={Play} onClick={() => openDialog((close) => <StartDialog close={close} />)}>
        New run
      </Button>
    </>
  );
  return (
    <Screen title="Evals" actions={actions}>
      {!first && <RunList />}
      {first && !second && <RunView key={first} id={first} />}
      {first && second && <ComparisonView first={first} second={second} />}
    </Screen>
  );
}

const HistoryChart = lazy(() => import('./history-chart.tsx'));
const RUNS_CHARTED = 12;

function RunList(): ReactNode {
  const { data: runs, error } = useRequest('eval/list', {});
  const [ticked, setTicked] = useState<string[]>([]);
  if (!runs) return <Loading error={error} />;
  if (runs.length === 0) {
    return (
      <Empty icon={FlaskConical} title="No runs yet">
        Press New run to see how often your model gets a task right. Then change the model or a prompt, run again and
        compare.
      </Empty>
    );
  }

  const tick = (id: string): void =>
    setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id].slice(-2));
  const columns: Column<RunSummary>[] = [
    {
      title: 'Compare',
      hideTitle: true,
      cell: (run) => (
        <input
          type="checkbox"
          aria-label={`Compare ${nameOf(run)}`}
          checked={ticked.includes(run.id)}
          onChange={() => tick(run.id)}
        />
      ),
    },
    {
      title: 'Run',
      cell: (run) => (
        <>
          <button type="button" className="eval-link" onClick={() => showRuns(run.id)}>
            {nameOf(run)}
          </button>
          <p className="small muted breakable">{setupText(run)}</p>
        </>
      ),
    },
    { title: 'Started', cell: (run) => <span className="small muted">{formatTime(run.started)}</span> },
    { title: 'Pass rate', cell: (run) => <Rate figures={run.figures} /> },
    { title: 'Cases', end: true, cell: (run) => <RunStatus run={run} /> },
  ];
  const oldestFirst = runs.toReversed();
  const charted = oldestFirst.filter(({ model, figures }) => model && figures.rate !== null).slice(-RUNS_CHARTED);
  const pair = oldestFirst.map(({ id }) => id).filter((id) => ticked.includes(id));
  const compare = (
    <Button icon={GitCompareArrows} disabled={pair.length !== 2} onClick={() => showRuns(...pair)}>
      Compare
    </Button>
  );
  return (
    <>
      {charted.length > 0 && (
        <Section title="Pass rate" description="The latest runs, each with its 95% confidence interval.">
          <Suspense fallback={<Loading />}>
            <HistoryChart runs={charted} />
          </Suspense>
        </Section>
      )}
      <Section title="Runs" description="Tick two to compare them case by case." actions={compare}>
        <Table label="Runs" rows={runs} columns={columns} rowKey={({ id }) => id} />
      </Section>
    </>
  );
}
