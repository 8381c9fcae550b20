import type { ChatView } from '../protocol/chats.ts';
import { linesIn } from '../protocol/files.ts';
import type { StepView } from '../protocol/timeline.ts';
import { sizeOf, windowOf } from './context.ts';
import type { State, Step, Task } from './state.ts';

/** What the window shows of a chat's state. */
export function overviewOf(state: State): Omit<ChatView, 'id' | 'title' | 'updated' | 'listed'> {
  const { task, model, last } = state;
  const writingMs = last && last.timing.totalMs - last.timing.firstTokenMs;
  const asked = task?.waiting && { id: task.waiting.id, approval: task.waiting.approval };
  return {
    grant: state.grant,
    status: !task ? 'idle' : task.pause ? 'paused' : task.waiting ? 'waiting' : 'running',
    waiting: asked && !task.pause ? asked : null,
    ...(asked && task.pause && { suspended: asked }),
    pause: task?.pause ?? null,
    steps: task?.steps.map((step, index) => viewOf(task, step, index)) ?? [],
    queued: state.queued.map(({ text }) => text),
    model: model.name ? { name: model.name, context: windowOf(state), calls: model.calls, sees: model.sees } : null,
    usage: {
      tokens: sizeOf(state),
      cachedShare:
        last?.usage?.cached !== undefined && last.usage.prompt > 0 ? last.usage.cached / last.usage.prompt : undefined,
      tokensPerSecond: last?.usage && writingMs ? (last.usage.output / writingMs) * 1000 : undefined,
    },
  };
}

function viewOf(task: Task, step: Step, index: number): StepView {
  const inHand =
    index === task.step && task.role === 'executor' && (task.node === 'model' || task.node === 'check-step');
  return {
    text: step.text,
    status: inHand ? 'running' : step.summary === undefined ? 'todo' : step.failing ? 'failing' : 'done',
    ...(step.lines ?? linesIn(step.changes)),
  };
}
