import { Activity } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Trace } from '../../../protocol/traces.ts';
import { useRequest } from '../../connection/index.ts';
import { Empty, formatCount, formatDuration, Loading, plural, Select } from '../../kit/index.ts';
import { Comparison } from './comparison.tsx';
import { ContextChart } from './context-chart.tsx';
import { FrameView } from './frame-view.tsx';
import { Waterfall } from './waterfall.tsx';
import './trace.css';

export function TraceTab({ chat }: { chat: ChatView }): ReactNode {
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
          options={tasks.map(({ id, title }) => ({ value: String(id), label: title }))}
          onChange={(id) => setTask(Number(id))}
        />
      )}
      <TaskTrace key={`${chat.id} ${trace.task}`} chat={chat.id} trace={trace} />
    </div>
  );
}

function TaskTrace({ chat, trace }: { chat: string; trace: Trace }): ReactNode {
  // Until a frame is picked, the view follows the latest.
  const [picked, pick] = useState<number>();
  const { spans, totals, overridden, original } = trace;
  const index = Math.min(picked ?? Number.POSITIVE_INFINITY, spans.length - 1);
  const span = spans[index];
  const turns = spans.filter(({ model }) => model && !model.aside);
  const turn = turns.findLast(({ id }) => span && id <= span.id) ?? turns[0];
  return (
    <>
      <p className="small muted">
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
      {span && <FrameView chat={chat} span={span} turn={turn} request={trace.title} />}
    </>
  );
}
