import { compacted, digestOf, plainNotes, planFold, summaryPrompt } from '../agent/compaction.ts';
import { windowOf } from '../agent/context.ts';
import { type Message, message } from '../agent/messages.ts';
import { renderConversation } from '../agent/render.ts';
import { liveText } from '../agent/reply/live.ts';
import { streamReply } from '../model/client.ts';
import { ModelFailure } from '../model/failure.ts';
import { observe } from './observers.ts';
import type { Run } from './run.ts';

/** Fewer messages than this are told as well by the list of their calls. */
const WORTH_SUMMARISING = 4;
const CALLS_AFTER_SUMMARY = 8;

export async function compact(run: Run): Promise<void> {
  if (!(await observe(run, 'compacting'))) return;
  const state = run.chat.working;
  const { kept, loose } = planFold(state);
  const summary = loose.length >= WORTH_SUMMARISING && state.compactions === 0 ? await summarise(run, loose) : '';
  // A small model's summary may miss where the work has got to, so the latest calls follow it.
  const notes = summary
    ? plainNotes(summary, loose.slice(-2 * CALLS_AFTER_SUMMARY))
    : plainNotes(state.task.notes, loose);
  run.chat.append(compacted(state, kept, notes));
}

/** Empty when the model cannot give one. */
async function summarise(run: Run, loose: Message[]): Promise<string> {
  const state = run.chat.working;
  const { model, setup } = state;
  run.show({ doing: 'thinking', label: 'Making room in the context' });
  const request = renderConversation({
    model,
    system: summaryPrompt(state),
    prompts: setup.prompts,
    tools: [],
    messages: [message({ role: 'user', text: digestOf(state, loose) })],
    maxTokens: Math.floor(Math.min(state.limits.outputTokens, windowOf(state) / 8)),
  });
  try {
    const raw = await streamReply(await run.endpoint(), request, { signal: run.signal, limits: state.limits });
    const { blobs } = run.services.store;
    const stored = { request: blobs.put(JSON.stringify(request)), raw: blobs.put(JSON.stringify(raw)) };
    run.chat.append({ type: 'model.consulted', purpose: 'summary', ...stored, usage: raw.usage, timing: raw.timing });
    return raw.finish === 'stop' ? liveText(raw.content, 'native').text.trim() : '';
  } catch (error) {
    if (error instanceof ModelFailure) return '';
    throw error;
  }
}
