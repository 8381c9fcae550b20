import { Activity } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { RESULT_NAMES } from '../../../protocol/results.ts';
import type { TaskTotals, Trace } from '../../../protocol/traces.ts';
import { visibleLine } from '../../../protocol/visible.ts';
import { useRequest } from '../../connection/index.ts';
import { Button, Empty, formatCount, formatDuration, Loading, plural, Select, Table } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';
import { ContextChart } from './context-chart.tsx';
import { FrameView } from './frame-view.tsx';
import { Waterfall } from './waterfall.tsx';
import './trace.css';

export default function TraceTab({ chat }: { chat: Pick<ChatView, 'id' | 'listed'> }): ReactNode {
  const [task, setTask] = useState<number>();
  const { data, error } = useRequest('trace/get', { chat: chat.id, task });
  if (!data) return <Loading error={error} />;
  const { tasks, trace } = data;
  if (!trace?.spans.length) {
    return (
      <Empty icon={Activity} title="No trace yet">
        Ask for something. Every model call, tool, check and approval will show here.
      </Empty>
    );
  }
  return (
    <div className="trace stack">
      {tasks.length > 1 && (
        <Select
          label="Task"
          value={String(trace.task)}
          options={tasks.map(({ id, title }) => ({ value: String(id), label: visibleLine(title) }))}
          onChange={(id) => setTask(Number(id))}
        />
      )}
      <TaskTrace key={`${chat.id} ${trace.task}`} chat={chat.id} trace={trace} canRerun={chat.listed} />
    </div>
  );
}

function TaskTrace({ chat, trace, canRerun }: { chat: string; trace: Trace; canRerun: boolean }): ReactNode {
  // Until a frame is picked, the view follows the latest.
  const [picked, pick] = useState<number>();
  const { spans, totals, overridden, original } = trace;
  const index = Math.min(picked ?? Infinity, spans.length - 1);
  const span = spans[index];
  const turns = spans.filter(({ model }) => model && !model.aside);
  const turn = turns.findLast(({ id }) => span && id <= span.id) ?? turns[0];
  return (
    <>
      <p className="small muted">
        {totals.result && `${RESULT_NAMES[totals.result]} · `}
        {plural(totals.modelCalls, 'model call')} · {plural(totals.toolCalls, 'tool call')} ·{' '}
        {formatCount(totals.tokens)} tokens · {formatDuration(totals.ms)} ·{' '}
        {overridden.length > 0 ? `reworded prompts: ${overridden.join(', ')}` : 'built-in prompts'}
      </p>
      {original && <Comparison original={original} rerun={totals} />}
      <ContextChart trace={trace} />
      <Waterfall spans={spans} index={index} onPick={pick} />
      <label className="row small">
        <span className="muted">
          Frame {index + 1} of {spans.length}
        </span>
        <input
          className="grow"
          type="range"
          min={0}
          max={spans.length - 1}
          value={index}
          onChange={(event) => pick(event.target.valueAsNumber)}
        />
      </label>
      {span && <FrameView chat={chat} span={span} turn={canRerun ? turn : undefined} request={trace.title} />}
    </>
  );
}

const ROWS: [string, (totals: TaskTotals) => ReactNode][] = [
  ['Model', ({ model }) => model],
  [
    'Outcome',
    ({ outcome, failing }) => (failing ? <span className="bad">{outcome}, with failing checks</span> : outcome),
  ],
  ['Result', ({ result }) => (result ? RESULT_NAMES[result] : 'none')],
  ['Checks', ({ checks }) => visibleLine(checks.join(', ')) || 'none ran'],
  ['Model calls', ({ modelCalls }) => modelCalls],
  ['Tool calls', ({ toolCalls }) => toolCalls],
  ['Tokens', ({ tokens }) => formatCount(tokens)],
  ['Time', ({ ms }) => formatDuration(ms)],
  ['Files', ({ files }) => visibleLine(files.join(', '))],
  ['Answer', ({ answer }) => visibleLine(answer)],
];

type ComparisonProps = { original: NonNullable<Trace['original']>; rerun: TaskTotals };

export function Comparison({ original, rerun }: ComparisonProps): ReactNode {
  return (
    <div className="stack tight">
      <Table
        label="The first run and this one"
        rows={ROWS}
        columns={[
          { title: 'Measure', hideTitle: true, cell: ([title]) => <span className="muted">{title}</span> },
          { title: 'First run', cell: ([, of]) => of(original.totals) },
          { title: 'This run', cell: ([, of]) => of(rerun) },
        ]}
      />
      <div>
        <Button small onClick={() => openChat(original.chat)}>
          Open the first run
        </Button>
      </div>
    </div>
  );
}
