import { readdirSync } from 'node:fs';
import { clip } from '../agent/clip.ts';
import { windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { inRepository } from '../workspace/listing.ts';
import { observe } from './observers.ts';
import type { Run } from './run.ts';

const ENTRIES_NAMED = 40;
const ATTACHMENTS_SHARE = 0.3;

/** Words the user's request for the model. */
export async function brief(run: Run): Promise<void> {
  const heard = await observe(run, 'briefing');
  if (heard?.refused)
    run.chat.append({ type: 'task.finished', outcome: 'rejected', answer: '', files: [], commits: [], checks: [] });
  if (!heard || heard.refused) return;
  const state = run.chat.working;
  const { prompts } = state.setup;
  const { text, attachments, planning } = state.task.request;
  const room = (windowOf(state) * ATTACHMENTS_SHARE) / attachments.length;
  const parts = [
    run.place && state.messages.length === 0 && listTopLevel(run.place.workspace.root, prompts),
    ...heard.added,
    text,
    ...attachments.map(({ name, text }) => fillPrompt(prompts, 'attachment', { name, text: clip(text, room) })),
    planning && fillPrompt(prompts, 'planning'),
  ];
  const noGit = run.place && !inRepository(run.place.workspace.root);
  run.chat.append({ type: 'task.briefed', text: parts.filter(Boolean).join('\n\n'), noGit });
}

/** Passes on a message that was typed during the task. */
export async function deliver(run: Run, text: string): Promise<void> {
  const heard = await observe(run, 'hearing', text);
  if (heard)
    run.chat.append({
      type: 'message.delivered',
      added: heard.added.join('\n\n') || undefined,
      refused: heard.refused,
    });
}

/** The folder's top level. It saves a call, and a small model that sees real paths invents fewer. */
function listTopLevel(root: string, prompts: Record<string, string>): string {
  const names = readdirSync(root, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
    .sort();
  const more = names.length > ENTRIES_NAMED ? [`and ${names.length - ENTRIES_NAMED} more`] : [];
  return fillPrompt(prompts, names.length > 0 ? 'files' : 'files-none', {
    files: [...names.slice(0, ENTRIES_NAMED), ...more].join(', '),
  });
}
