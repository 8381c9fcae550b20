import { outputBytes } from '../agent/context.ts';
import { message } from '../agent/messages.ts';
import { traitsOf, withTask } from '../agent/state.ts';
import type { Call, CallContext } from '../protocol/tools.ts';
import type { Run } from './run.ts';

/** Beyond these, later calls are not asked, or a long batch would cost the square of its length. */
const CALLS_ASKED = 20;

/** What the results of the reply's reads would take, by call id, where that is known. Preparing them changes nothing. */
async function sizesOf(
  { chat, hub, signal }: Run,
  calls: Call[],
  context: CallContext,
): Promise<Record<string, number | undefined>> {
  const sizes: Record<string, number | undefined> = {};
  for (const call of calls.slice(0, CALLS_ASKED).filter((one) => traitsOf(chat.state, one)?.intent === 'read')) {
    const prepared = await hub.prepare(call, context, signal);
    if ('intent' in prepared) sizes[call.id] = prepared.size;
  }
  return sizes;
}

/** Gives the call in hand the room that the reply's later calls do not need. */
export async function withRoom(run: Run, context: CallContext): Promise<CallContext> {
  const state = run.chat.working;
  return { ...context, outputBytes: outputBytes(state, await sizesOf(run, state.task.calls.slice(1), context)) };
}

/** The room of each of the next `count` calls, if those before it take all that they may. */
export async function roomsAhead(run: Run, context: CallContext, count: number): Promise<number[]> {
  let state = run.chat.working;
  const sizes = await sizesOf(run, state.task.calls, context);
  return state.task.calls.slice(0, count).map((call) => {
    const room = outputBytes(state, sizes);
    const result = message({ role: 'tool', call, text: ' '.repeat(Math.min(room, sizes[call.id] ?? room)) });
    state = withTask({ ...state, messages: [...state.messages, result] }, { calls: state.task.calls.slice(1) });
    return room;
  });
}
