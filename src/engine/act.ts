import { writes } from '../agent/policy/judge.ts';
import { fillPrompt } from '../agent/prompts.ts';
import type { Working } from '../agent/state.ts';
import { accessWords } from '../protocol/approvals.ts';
import type { EventBody, EventOf } from '../protocol/events.ts';
import type { FormAnswer, ServerQuestion } from '../protocol/forms.ts';
import type { Call, CallContext, Intent, ToolResult } from '../protocol/tools.ts';
import type { AskUser } from '../tools/hub/request.ts';
import { heldConnections } from './access.ts';
import { journalSavesInTask } from './copy-saves.ts';
import { explore } from './explore.ts';
import { notice, noticeOnceInChat, showOutput } from './recording.ts';
import { journalCall, landedChanges } from './recovery.ts';
import { refsBefore } from './refs.ts';
import { withRoom } from './room.ts';
import type { Run } from './run.ts';
import { subjectOf } from './subject.ts';
import { watch } from './watch.ts';

export type Ending = Pick<EventOf<'tool.finished'>, 'outcome' | 'result'> & { pause?: string };
export type Ready = { call: Call; intent: Intent; context: CallContext };

/** A shorter result costs no more than the line that would stand for it. */
const WORTH_CACHING = 200;
/** These succeed in silence when their pattern matches nothing. */
const EDITS_IN_PLACE = /^(?:sed|perl) (?:-\w+ )*-\w*i\b/;

export function perform(
  run: Run,
  { call, intent, context }: Ready,
  onOutput?: (text: string) => void,
): Promise<ToolResult> {
  if (intent.kind === 'explore') return explore(run, intent.question, context.outputBytes);
  const askUser: AskUser = (question, until) => relay(run, question, AbortSignal.any([run.signal, until]));
  return run.hub.call(call, intent, context, { signal: run.signal, onOutput, askUser });
}

/** Puts a server's question to the user, if one is there. */
async function relay(run: Run, question: ServerQuestion, until: AbortSignal): Promise<FormAnswer> {
  const { chat, chats, services } = run;
  if (!services.unattended && !chat.state.owner)
    return (await chats.forms.ask(chat.id, question, until)) ?? { action: 'cancel' };
  const asked = [question.message, 'url' in question && question.url].filter(Boolean).join(' ');
  notice(run, `The MCP server ${question.server} had a question, and nobody was there to answer it: ${asked}`);
  return { action: 'cancel' };
}

/** `early` is the result of a read that was begun beside those before it. */
export async function act(run: Run, { call, intent, ...ready }: Ready, early?: Promise<ToolResult>): Promise<Ending> {
  const { chat, place, signal } = run;
  const context = await withRoom(run, ready.context);
  // What a planner left running sees the folder as it was, and would hold the port of the real thing.
  if (!context.discard) await place?.shell.jobs.clear((job) => job.discard);
  if (writes(intent)) await journalSavesInTask(run);
  const refs = place && (await refsBefore(place, intent));
  signal.throwIfAborted();
  const subject = place && (await subjectOf(place, call, intent));
  const watching = place && subject && (await watch({ ...run, place }, subject));
  chat.append({ type: 'tool.started', call, intent, snapshot: watching?.snapshot, refs });

  const label = intent.kind === 'command' ? intent.command : call.name;
  const onOutput = showOutput(run, { doing: 'tool', label });
  const ended = new AbortController();
  if (intent.kind === 'command') run.connections.ask = heldConnections(run, intent.command, ended.signal);
  let result = await early;
  // It began before it was known how much room the others would leave.
  if (!result || (result.cut && intent.kind === 'read' && context.outputBytes > ready.context.outputBytes))
    result = await perform(run, { call, intent, context }, onOutput);
  ended.abort();
  if (result.notice) noticeOnceInChat(run, result.notice);

  let journal: EventBody[] = [];
  if (place && watching) {
    await watching.end(async (entries) => (journal = await journalCall(run, place, refs, entries)));
  } else if (place && intent.kind === 'change') {
    const changes = result.failed ? landedChanges(place, intent.changes) : intent.changes;
    if (changes.length > 0) journal = [{ type: 'files.changed', by: 'tool', changes }];
    if (changes.length > 0) chat.append(...journal);
  } else if (place) journal = await journalCall(run, place, refs, []);
  const changes = journal.flatMap((event) =>
    event.type === 'files.changed' && !['switch', 'user', 'job'].includes(event.by)
      ? event.changes.filter(({ ignored }) => !ignored)
      : [],
  );

  const cached =
    (intent.kind === 'read' || (intent.kind === 'outside' && intent.readOnly)) &&
    isInContext(chat.working, call, result);
  if (cached) result = { ...result, text: fillPrompt(chat.working.setup.prompts, 'unchanged') };
  if (
    watching &&
    intent.kind === 'command' &&
    EDITS_IN_PLACE.test(intent.command) &&
    !result.failed &&
    journal.length === 0
  )
    result = { ...result, text: `${result.text}\n${fillPrompt(chat.state.setup.prompts, 'no-change')}` };
  const refused = result.blocked?.filter((target) => chat.working.task.access.refused.includes(target)) ?? [];
  if (refused.length > 0) {
    const refusal = fillPrompt(chat.state.setup.prompts, 'access-refused', { access: accessWords(refused) });
    result = { ...result, text: `${result.text}\n${refusal}` };
  }
  let pause: string | undefined;
  const made = { call, intent, changes };
  for (const observer of run.observers) {
    if (!place) break;
    try {
      signal.throwIfAborted();
      const answer: { result: ToolResult; pause?: string } | undefined = await observer.afterCall?.(
        { ...run, place },
        made,
        result,
      );
      result = answer?.result ?? result;
      pause ??= answer?.pause;
    } catch (error) {
      // The call's result is known, and must be recorded even though its checks were stopped.
      if (!signal.aborted) throw error;
      result = observer.stoppedAfterCall?.({ ...run, place }, made, result) ?? result;
    }
  }
  run.show(null);
  return { outcome: cached ? 'cached' : 'ran', result, pause };
}

/** The conversation is the cache: a read is made again, which proves it current, and its result is not sent twice. */
function isInContext({ messages }: Working, call: Call, { text, failed, images }: ToolResult): boolean {
  if (failed || images || text.length < WORTH_CACHING) return false;
  const args = JSON.stringify(call.args);
  const earlier = messages.findLast(
    (message) =>
      message.role === 'tool' &&
      message.call.name === call.name &&
      message.text.length >= WORTH_CACHING &&
      JSON.stringify(message.call.args) === args,
  );
  return earlier?.text === text;
}
