import type { ChatView } from '../../../protocol/chats.ts';
import type { Row, Step } from './rows.ts';

type Folding = {
  /** The steps that the user opened or closed, by the event that starts them. */
  toggled: Record<number, boolean>;
  /** Where pages meet. A step that spans one was on screen before its heading was, so it must not fold by itself. */
  seams: readonly number[];
};

/** The rows to draw: a step folds once the next one has started, and the steps still to come follow at the end. */
export function visibleRows(rows: Row[], chat: Pick<ChatView, 'steps'>, { toggled, seams }: Folding): Row[] {
  const task = rows.findLastIndex(({ kind }) => kind === 'request');
  const steps = rows.flatMap((row) => (row.kind === 'step' ? row.step : []));
  const folded = new Set<Step>();
  steps.forEach((step, position) => {
    const start = step.event?.id ?? 0;
    const passed = step.status === 'done' && steps[position + 1]?.index === step.index + 1;
    const spansSeam = seams.some((seam) => seam > start && seam <= step.last);
    if (!(toggled[start] ?? (!passed || spansSeam))) folded.add(step);
  });

  return rows.flatMap((row, position): Row | [] => {
    if (row.kind !== 'step') return row.within && folded.has(row.within) ? [] : row;
    // The engine knows the latest task's steps better: it has the plan even when that page is not loaded.
    const known = position > task && steps.findLast(({ index }) => index === row.step.index) === row.step;
    return { ...row, step: { ...row.step, ...(known && chat.steps[row.step.index]) }, open: !folded.has(row.step) };
  });
}

/** The approved steps after the one that `started` last. */
export function stepsToCome({ steps, waiting }: ChatView, started: number): Step[] {
  if (waiting?.approval.kind === 'plan') return [];
  return steps.flatMap((step, index) => (step.status === 'todo' && index > started ? { ...step, index, last: 0 } : []));
}
