import { compacted, digestOf, plainNotes, planFold, summaryPrompt, transcriptOf } from '../agent/compaction.ts';
import { windowOf } from '../agent/context.ts';
import type { Message } from '../agent/messages.ts';
import { ModelFailure } from '../model/failure.ts';
import { consult } from './consult.ts';
import { observe } from './observers.ts';
import type { Run } from './run.ts';

/** How far a request for notes shrinks, by halves, while the server finds it too long. */
const LEAST_SHARE = 1 / 8;
const CALLS_AFTER_SUMMARY = 8;
const NO_NOTES =
  'The context was full, and the model gave no notes on some of its earlier work. It may have to read files again.';

export async function compact(run: Run): Promise<void> {
  if (!(await observe(run, 'compacting'))) return;
  const state = run.chat.working;
  const { kept, folded, loose } = planFold(state);
  const summary = folded.some(({ role }) => role === 'assistant') ? await summarise(run, folded) : '';
  // A small model's summary may miss where the work has got to, so the latest calls follow it.
  const notes = summary
    ? plainNotes(summary, loose.slice(-2 * CALLS_AFTER_SUMMARY))
    : plainNotes(state.task.notes, loose);
  run.chat.append(compacted(state, kept, notes));
}

/** A transcript that is too long for one request goes in parts, each with the notes so far. Empty when the model gives none. */
async function summarise(run: Run, folded: Message[]): Promise<string> {
  let [notes, unseen, share, whole] = ['', transcriptOf(folded), 1, true];
  while (unseen) {
    const { digest, rest } = digestOf(run.chat.working, notes, unseen, share);
    try {
      const newer = await askForNotes(run, digest);
      notes = newer || notes;
      whole &&= newer !== '';
      unseen = rest;
    } catch (error) {
      if (!(error instanceof ModelFailure)) throw error;
      share /= 2;
      if (error.failure.kind !== 'overflow' || share < LEAST_SHARE) break;
    }
  }
  if ((unseen || !whole) && run.isFirstTime('no-notes')) run.chat.append({ type: 'notice.raised', text: NO_NOTES });
  return notes;
}

function askForNotes(run: Run, text: string): Promise<string> {
  const state = run.chat.working;
  const maxTokens = Math.floor(Math.min(state.limits.outputTokens, windowOf(state) / 8));
  const label = 'Making room in the context';
  return consult(run, { purpose: 'summary', label, system: summaryPrompt(state), text, maxTokens });
}
