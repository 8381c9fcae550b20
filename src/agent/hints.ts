/** What the harness adds to a result that would leave a small model none the wiser. */
import type { EventOf } from '../protocol/events.ts';
import { gist } from './clip.ts';
import { isRepeating, type Progress } from './progress.ts';
import { fillPrompt } from './prompts.ts';
import { needsOnlyAnswer } from './request.ts';
import type { Task, Working } from './state.ts';

type Finished = EventOf<'tool.finished'>;

/** These succeed in silence when their pattern matches nothing. */
const EDITS_IN_PLACE = /^(?:sed|perl) (?:-\w+ )*-\w*i\b/;
const REQUEST_QUOTED = 300;

export function isFailedChange(task: Task, finished: Finished): boolean {
  const { call, outcome, result } = finished;
  const writes = call.name === 'edit_file' || call.name === 'write_file';
  return writes ? outcome === 'ran' && result.failed === true : isIdleEdit(task, finished);
}

/** `progress` has taken this call in. */
export function withHint({ task, setup }: Working, finished: Finished, progress: Progress): string {
  const { text } = finished.result;
  if (isIdleEdit(task, finished)) return `${text}\n${fillPrompt(setup.prompts, 'no-change')}`;
  const firstRepeat = isRepeating(progress) && !isRepeating(task.tally.progress);
  const read = finished.outcome === 'ran' || finished.outcome === 'cached';
  if (!read || !firstRepeat) return text;
  const request = gist(task.request.text, REQUEST_QUOTED);
  if (needsOnlyAnswer(task)) {
    // Given the line that stands for an unchanged result, a small model makes that line its answer.
    if (finished.outcome === 'cached') return fillPrompt(setup.prompts, 'answer-now', { request });
    return `${text}\n${fillPrompt(setup.prompts, 'answer-next')}`;
  }
  return task.role === 'planner' ? `${text}\n${fillPrompt(setup.prompts, 'plan-next', { request })}` : text;
}

function isIdleEdit({ journalled }: Task, { call, outcome, result }: Finished): boolean {
  const inPlace = call.name === 'run_command' && EDITS_IN_PLACE.test(String(call.args.command));
  return inPlace && outcome === 'ran' && !result.failed && !journalled;
}
