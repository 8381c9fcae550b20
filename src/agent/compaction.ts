/**
 * Folds old messages into one record. The goal, the user's corrections and the plan come word for word from the
 * state, never from a summary. The model's notes stand for the rest, and it is shown all of that first.
 */

import { headOf } from '../protocol/bytes.ts';
import type { EventBody } from '../protocol/events.ts';
import { imagesOf, withImages } from '../protocol/images.ts';
import { goalText } from '../protocol/results.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { clip, gist } from './clip.ts';
import { BYTES_PER_TOKEN, grown, sizeOf, windowOf } from './context.ts';
import type { Message } from './messages.ts';
import { fillPrompt, numbered, type PromptName } from './prompts.ts';
import type { Step, Working } from './state.ts';
import { stepPrompt } from './wording.ts';

/** The shares of the window that the kept messages, the notes, the user's corrections and a summary's input may take. */
const KEPT_SHARE = 0.3;
const NOTES_SHARE = 0.08;
const CORRECTIONS_SHARE = 0.3;
const DIGEST_SHARE = 0.7;
/** These grow with the window. */
const NOTES_WORDS = 150;
const TASKS_RECALLED = 5;
const FILES_NAMED = 40;

export type Fold = {
  kept: number;
  /** The folded messages that the record will not hold word for word. */
  folded: Message[];
  /** The folded messages that no step's or task's record covers. */
  loose: Message[];
};

export function planFold(state: Working): Fold {
  const { messages, opening } = state;
  if (state.task.request.compact) return { kept: 0, folded: messages, loose: messages };
  // A second compaction in a row means that the first kept too much.
  const room = state.compactions > 0 ? 0 : (Math.min(windowOf(state), sizeOf(state)) * KEPT_SHARE) / state.density;
  let start = messages.length;
  let size = 0;
  for (let at = messages.length - 1; at > opening; at--) {
    size += messages[at]?.tokens ?? 0;
    // The last round is kept whatever its size, or the model would never see the results that it asked for.
    if (size > room && (start < messages.length || state.compactions > 0)) break;
    if (messages[at]?.role === 'assistant') start = at;
  }
  // Until the first reply, the record holds the whole brief.
  const folded = messages.slice(0, state.task.brief === undefined ? start : opening);
  return { kept: messages.length - start, folded, loose: messages.slice(opening + 1, start) };
}

export function summaryPrompt(state: Working): string {
  return fillPrompt(state.setup.prompts, 'summarise', { words: grown(NOTES_WORDS, windowOf(state)) });
}

/** All that was said, called and read, uncut. */
export function transcriptOf(messages: Message[]): string {
  const entries = messages.map((message) =>
    message.role === 'tool'
      ? `- ${message.call.name} ${JSON.stringify(message.call.args)}\n${message.text}`
      : message.text && `${message.role}: ${message.text}`,
  );
  return entries.filter(Boolean).join('\n');
}

/** One request for notes: those made so far, and as much of the transcript as fits in `share` of the usual room. */
export function digestOf(
  state: Working,
  notes: string,
  transcript: string,
  share: number,
): { digest: string; rest: string } {
  const tokens = (windowOf(state) * DIGEST_SHARE * share) / Math.max(1, state.density);
  const opening = [gist(state.task.request.text, 600), clip(notes, tokens / 3)].filter(Boolean).join('\n');
  const fitting = headOf(transcript, Math.max(tokens - estimateTokens(opening), tokens / 2) * BYTES_PER_TOKEN);
  const lines = fitting.lastIndexOf('\n') + 1;
  const part = fitting.length < transcript.length && lines > fitting.length / 2 ? fitting.slice(0, lines) : fitting;
  return { digest: `${opening}\n${part}`, rest: transcript.slice(part.length) };
}

/** Notes that need no model: the calls that were made, newest last. */
export function plainNotes(earlier: string, loose: Message[]): string {
  return [earlier, ...loose.flatMap((message) => (message.role === 'tool' ? [lineOf(message)] : []))]
    .filter(Boolean)
    .join('\n');
}

function lineOf({ call, text }: Message & { role: 'tool' }): string {
  const [subject] = Object.values(call.args);
  return `- ${call.name} ${gist(typeof subject === 'string' ? subject : '', 80)}: ${gist(text, 50)}`;
}

export function compacted(state: Working, kept: number, allNotes: string): EventBody {
  const { task, setup, finished } = state;
  const notes = clip(allNotes, windowOf(state) * NOTES_SHARE);
  const named = grown(FILES_NAMED, windowOf(state));
  const part = (name: PromptName, key: string, value: string): string =>
    value && fillPrompt(setup.prompts, name, { [key]: value });
  const earlier = finished
    .filter(({ briefed }) => briefed)
    .slice(-grown(TASKS_RECALLED, windowOf(state)))
    .map(({ request, outcome, answer }) => `- ${gist(request.text, 200)} (${outcome}) ${gist(answer, 200)}`);
  const attached = task.request.attachments.map(({ name, text }) =>
    fillPrompt(setup.prompts, 'attachment', { name, text: clip(text, 200) }),
  );
  const asked = (state.compactions === 0 && task.brief) || [task.cut ?? task.request.text, ...attached].join('\n\n');
  // Words cannot stand for them, so they go only where the first compaction kept too much.
  const images = withImages(state.compactions === 0 ? imagesOf(task.request.attachments) : []);
  const paths = [...new Set(task.changes.map(({ path }) => path))];
  const files =
    paths.slice(-named).join(', ') + (paths.length > named ? `, and ${paths.length - named} before them` : '');
  const text = [
    fillPrompt(setup.prompts, 'compacted'),
    part('compacted-tasks', 'tasks', earlier.join('\n')),
    part('compacted-goal', 'goal', task.request.compact ? '' : asked),
    part('compacted-corrections', 'corrections', correctionsOf(state)),
    part(
      'compacted-plan',
      'steps',
      numbered(task.steps.map((step, at) => recordOf(step, at < task.step || task.role === 'finalizer'))),
    ),
    part('goal', 'goal', task.goal ? goalText(task.goal) : ''),
    part('compacted-files', 'files', files),
    part('compacted-notes', 'notes', notes),
    instruction(state),
  ];
  return {
    type: 'context.compacted',
    text: text.filter(Boolean).join('\n\n'),
    notes,
    kept,
    before: sizeOf(state),
    ...images,
  };
}

/** Word for word while they fit. Beyond that the longest, which are pasted logs, lose their middles. */
function correctionsOf(state: Working): string {
  const { corrections } = state.task;
  let room = (windowOf(state) * CORRECTIONS_SHARE) / Math.max(1, state.density) / (1 + state.compactions);
  let most = Infinity;
  const sizes = corrections.map(estimateTokens).sort((a, b) => a - b);
  for (const [at, size] of sizes.entries()) {
    most = Math.min(most, size > room / (sizes.length - at) ? room / (sizes.length - at) : Infinity);
    room -= Math.min(size, most);
  }
  return corrections.map((said) => `- ${clip(said, most)}`).join('\n');
}

function recordOf({ text, summary = '' }: Step, done: boolean): string {
  return done ? `${text} [done: ${gist(summary, 200)}]` : text;
}

function instruction(state: Working): string {
  const { task, setup } = state;
  switch (task.role) {
    case 'planner':
      return [task.draft && numbered(task.draft), fillPrompt(setup.prompts, 'planning')].filter(Boolean).join('\n');
    case 'executor':
      return task.steps.length > 0 ? stepPrompt(state, task.step) : '';
    case 'finalizer':
      return fillPrompt(setup.prompts, 'answer');
    case 'reader':
      return '';
    case 'reporter':
      return task.request.report?.prompt ?? '';
  }
}
