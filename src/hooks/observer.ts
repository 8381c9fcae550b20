/** What a hook's answer does to the task, moment by moment. */

import { fillPrompt } from '../agent/prompts.ts';
import type { Chat } from '../engine/chat.ts';
import { notice } from '../engine/notices.ts';
import type { Observer, Opinion } from '../engine/observer.ts';
import type { Run } from '../engine/run.ts';
import type { Call } from '../protocol/tools.ts';
import { awaitBackground } from './background.ts';
import { fire } from './fire.ts';
import type { Outcome } from './run.ts';
import type { HookedCall } from './tool-view.ts';

/** How often Stop hooks may send the agent back in one step. */
export const STOP_CAP = 8;

/** The chats whose SessionStart has fired in this process, and those where it is owed again after a compaction. */
const started = new WeakSet<Chat>();
const compacted = new WeakSet<Chat>();
/** What hooks had to tell the model at a moment when it had no message coming. The next tool result carries it. */
const untold = new WeakMap<Chat, string>();

function paragraphs(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

function says({ chat }: Run, text: string | undefined): string | undefined {
  return text && fillPrompt(chat.working.setup.prompts, 'hook-says', { text });
}

function keep({ chat }: Run, { context }: Outcome): void {
  if (context) untold.set(chat, paragraphs(untold.get(chat), context));
}

function pause(run: Run, reason: string): void {
  run.chat.append({ type: 'task.paused', pause: { reason: 'hook', message: `A hook stopped the task: ${reason}` } });
}

function hooked({ hub }: Run, call: Call): HookedCall {
  return { ...call, tool: hub.tools().find(({ name }) => name === call.name) };
}

async function opinionAt(run: Run, event: 'PreToolUse' | 'PermissionRequest', call: Call): Promise<Opinion> {
  const outcome = await fire(run, { event, call: hooked(run, call) });
  const { halt, block = halt, permission, args } = outcome;
  keep(run, outcome);
  if (halt) pause(run, halt);
  return {
    deny: block && fillPrompt(run.chat.working.setup.prompts, 'hook-blocked', { reason: block }),
    ask: permission === 'ask' ? 'A hook asks you to approve this call.' : undefined,
    allow: permission === 'allow',
    args,
  };
}

export const hookObserver: Observer = {
  async briefing(run) {
    const { chat } = run;
    untold.delete(chat);
    const source = chat.state.messages.length === 0 ? 'startup' : started.has(chat) ? undefined : 'resume';
    const session = await fire(run, source && { event: 'SessionStart', source });
    started.add(chat);
    const prompt = session.halt
      ? session
      : await fire(run, { event: 'UserPromptSubmit', prompt: chat.working.task.request.text });
    const refusal = prompt.halt ?? prompt.block;
    if (!refusal) return says(run, paragraphs(session.context, prompt.context));
    notice(run, `A hook refused the request: ${refusal}`);
    chat.append({ type: 'task.finished', outcome: 'rejected', answer: '', files: [], commits: [], checks: [] });
    return undefined;
  },

  async hearing(run, prompt) {
    const { halt, block = halt, context } = await fire(run, { event: 'UserPromptSubmit', prompt });
    if (block) notice(run, `A hook refused the message: ${block}`);
    return { added: says(run, context), refused: block !== undefined };
  },

  beforeCall: (run, call) => opinionAt(run, 'PreToolUse', call),
  asking: (run, call) => opinionAt(run, 'PermissionRequest', call),

  async afterCall(run, { call }, result) {
    const { chat } = run;
    if (compacted.delete(chat)) keep(run, await fire(run, { event: 'SessionStart', source: 'compact' }));
    const { halt, block, replacement, context } = await fire(run, {
      event: 'PostToolUse',
      call: hooked(run, call),
      result,
    });
    const added = paragraphs(untold.get(chat), block === replacement ? undefined : block, context);
    untold.delete(chat);
    if (halt) pause(run, halt);
    if (replacement === undefined && !added) return result;
    return { ...result, text: paragraphs(replacement ?? result.text, says(run, added)) };
  },

  async stepEnding(run) {
    const { closing, sentBack } = run.chat.working.task;
    const outcome = await fire(run, { event: 'Stop', active: sentBack.hook > 0, message: closing });
    keep(run, outcome);
    if (outcome.halt) notice(run, `A hook ended the step: ${outcome.halt}`);
    if (outcome.halt || !outcome.block) return undefined;
    if (sentBack.hook < STOP_CAP) {
      const text = paragraphs(fillPrompt(run.chat.working.setup.prompts, 'hook-continue'), says(run, outcome.block));
      run.chat.append({ type: 'model.nudged', why: 'hook', text });
      return undefined;
    }
    notice(run, `A Stop hook sent the agent back ${STOP_CAP} times, and still objects: ${outcome.block}`);
    return { failing: true };
  },

  async taskEnding(run) {
    await awaitBackground(run);
    await fire(run);
  },

  async compacting(run) {
    const { halt, block = halt } = await fire(run, { event: 'PreCompact' });
    if (block) pause(run, block);
    else compacted.add(run.chat);
  },
};
