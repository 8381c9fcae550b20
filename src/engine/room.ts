import { outputBytes } from '../agent/context.ts';
import { traitsOf } from '../agent/state.ts';
import type { CallContext } from '../protocol/tools.ts';
import type { Run } from './run.ts';

/** Beyond these, later calls are not asked, or a long batch would cost the square of its length. */
const CALLS_ASKED = 20;

/** Gives the call in hand the room that the reply's later calls do not need. Preparing those changes nothing. */
export async function withRoom({ chat, hub, signal }: Run, context: CallContext): Promise<CallContext> {
  const state = chat.working;
  const reads = state.task.calls.slice(1, 1 + CALLS_ASKED).filter((call) => traitsOf(state, call)?.intent === 'read');
  const sizes: Record<string, number | undefined> = {};
  for (const call of reads) {
    const prepared = await hub.prepare(call, context, signal);
    if ('intent' in prepared) sizes[call.id] = prepared.size;
  }
  return { ...context, outputBytes: outputBytes(state, sizes) };
}
