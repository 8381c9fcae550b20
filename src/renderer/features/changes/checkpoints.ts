import type { ChatEvent } from '../../../protocol/events.ts';
import { timelineRows } from '../timeline/rows.ts';

const LABEL_LENGTH = 60;

/** The tasks and steps whose changes can be shown, as options of a select. */
export function checkpointOptions(events: ChatEvent[]): { value: string; label: string }[] {
  const option = (id: number, label: string): { value: string; label: string } => ({
    value: String(id),
    label: label.length > LABEL_LENGTH ? `${label.slice(0, LABEL_LENGTH)}…` : label,
  });
  const checkpoints = timelineRows(events).flatMap((row) => {
    if (row.kind === 'request') return option(row.event.id, `Task: ${row.event.text}`);
    return row.kind === 'step' && row.step.event
      ? option(row.step.event.id, `Step ${row.step.index + 1}: ${row.step.text}`)
      : [];
  });
  return [{ value: '', label: 'Whole chat' }, ...checkpoints];
}
