/** Turns a chat's events and its stream into what an editor is told. */
import type { PlanEntry, SessionUpdate, ToolCall } from '@agentclientprotocol/sdk';
import type { App } from '../../app/app.ts';
import type { Activity } from '../../protocol/chats.ts';
import type { ChatEvent, EventOf } from '../../protocol/events.ts';
import type { FileChange } from '../../protocol/files.ts';
import { type Image, imagesOf } from '../../protocol/images.ts';
import type { Call, Intent } from '../../protocol/tools.ts';
import { traitsOf } from '../../view/calls.ts';
import { followPlan, type PlanStep } from '../../view/plan.ts';
import { withHooks } from '../follow.ts';
import { factsText, pauseText, progressLine, resultText } from '../report.ts';
import { callOf, diffsOf, fenced, type Site, verbatim } from './calls.ts';

export type Updates = {
  /** The user's words are sent back only where they came `fromElsewhere` than this editor. */
  add(event: ChatEvent, fromElsewhere: boolean): void;
  stream(activity: Activity): void;
  /** A paragraph of Junior's own. */
  say(text: string): void;
  /** Shows a call, or its new state, and gives it as the editor knows it. */
  announce(call: Call, intent: Intent | undefined, status: 'pending' | 'in_progress'): ToolCall;
};

/** The protocol has no status for a step that failed. */
function entryOf({ text, status }: PlanStep): PlanEntry {
  const shown = status === 'done' ? 'completed' : status === 'running' ? 'in_progress' : 'pending';
  return { content: status === 'failing' ? `${text} (its checks fail)` : text, priority: 'medium', status: shown };
}

/** These show as the plan, as a question or as words. */
const UNSHOWN = ['plan', 'finish', 'question'];

export function openUpdates(
  { engine, store }: App,
  chat: string,
  site: Site,
  send: (update: SessionUpdate) => void,
): Updates {
  const plan = followPlan();
  const streamed = { agent_message_chunk: '', agent_thought_chunk: '' };
  /** The calls that have no result yet, by the model's id, which comes again after a rewind. */
  const open = new Map<string, string>();
  let steps: PlanStep[] = [];
  let changes: FileChange[] = [];
  let [lastSaid, isAfterText, count] = ['', false, 0];

  const tools = (): Parameters<typeof traitsOf>[1] => engine.chats.get(chat).state.setup.tools;
  const newId = (): string => `${engine.chats.get(chat).head}-${++count}`;
  function emit(update: SessionUpdate): void {
    if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'user_message_chunk') isAfterText = false;
    send(update);
  }
  function say(text: string): void {
    emit({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: isAfterText ? `\n\n${text}` : text } });
    isAfterText = true;
  }

  /** `whole` is all of the reply so far. What was sent cannot be taken back, so a reply that changes its start begins again. */
  function grow(sessionUpdate: keyof typeof streamed, given: string): void {
    const [whole, sent] = [given.trim(), streamed[sessionUpdate]];
    if (sent.startsWith(whole)) return;
    streamed[sessionUpdate] = whole;
    const goesOn = sent !== '' && whole.startsWith(sent);
    if (!goesOn && sessionUpdate === 'agent_message_chunk') say(whole);
    else emit({ sessionUpdate, content: { type: 'text', text: goesOn ? whole.slice(sent.length) : whole } });
  }

  function announce(call: Call, intent: Intent | undefined, status: 'pending' | 'in_progress'): ToolCall {
    const known = open.get(call.id);
    const shown = { ...callOf(site, call, intent, tools()), toolCallId: known ?? newId(), status };
    open.set(call.id, shown.toolCallId);
    emit(known ? { sessionUpdate: 'tool_call_update', ...shown } : { sessionUpdate: 'tool_call', ...shown });
    return shown;
  }

  function endCall({ call, result }: EventOf<'tool.finished'>): void {
    const toolCallId = open.get(call.id) ?? announce(call, undefined, 'in_progress').toolCallId;
    const isEdit = traitsOf(call, tools())?.intent === 'change' && changes.length > 0 && !result.failed;
    const content = [...diffsOf(site, changes), ...(isEdit ? [] : [verbatim(result.text)])];
    emit({ sessionUpdate: 'tool_call_update', toolCallId, status: result.failed ? 'failed' : 'completed', content });
    open.delete(call.id);
    changes = [];
  }

  function echo(text: string, images: Image[] = []): void {
    emit({ sessionUpdate: 'user_message_chunk', content: { type: 'text', text } });
    for (const { hash, mime } of images) {
      const data = Buffer.from(store.blobs.get(hash) ?? '').toString('base64');
      if (data) emit({ sessionUpdate: 'user_message_chunk', content: { type: 'image', mimeType: mime, data } });
    }
  }

  function sayOnce(text: string): void {
    if (text.trim() && text.trim() !== lastSaid) say(text.trim());
    lastSaid = text.trim() || lastSaid;
  }

  function finish(event: EventOf<'task.finished'>): void {
    for (const toolCallId of open.values()) emit({ sessionUpdate: 'tool_call_update', toolCallId, status: 'failed' });
    open.clear();
    sayOnce(event.outcome === 'done' ? event.answer : 'The task was ended.');
    const [facts, result] = [factsText(event), resultText(event)];
    if (facts) say(fenced(facts));
    if (result) say(result.replace(/^[^.]+\./, '**$&**'));
    if (event.files.length > 0 && engine.chats.view(chat).grant?.access === 'sandbox')
      say(`The changes are in a private copy. To apply them: \`junior apply ${chat}\``);
  }

  /** A check or an attempt shows as a call that has ended. */
  function report(event: ChatEvent): void {
    const line = event.type === 'step.started' ? undefined : progressLine(event, steps, tools())?.trim();
    if (!line) return;
    const run =
      event.type === 'check.ran' || event.type === 'goal.ran'
        ? event.run
        : event.type === 'attempt.ended'
          ? event.attempt
          : undefined;
    if (!run) {
      say(line);
      return;
    }
    const state = 'status' in run ? run.status : run.state;
    const [title = '', ...rest] = line.split('\n');
    const content = rest.length > 0 ? [verbatim(rest.join('\n'))] : [];
    const status = state === 'passed' || state === 'skipped' ? 'completed' : 'failed';
    emit({ sessionUpdate: 'tool_call', toolCallId: newId(), title, kind: 'execute', status, content });
  }

  function add(event: ChatEvent, fromElsewhere: boolean): void {
    const before = steps;
    steps = plan(event);
    if (steps !== before && steps.length + before.length > 0)
      emit({ sessionUpdate: 'plan', entries: steps.map(entryOf) });
    if (event.type === 'tool.started' || event.type === 'tool.finished') {
      if (UNSHOWN.includes(traitsOf(event.call, tools())?.intent ?? '')) return;
      if (event.type === 'tool.started') announce(event.call, event.intent, 'in_progress');
      else endCall(event);
      return;
    }
    if (event.type === 'task.started') lastSaid = '';
    if (event.type === 'model.requested') Object.assign(streamed, { agent_message_chunk: '', agent_thought_chunk: '' });
    else if (event.type === 'model.replied') {
      grow('agent_thought_chunk', event.reply.reasoning);
      grow('agent_message_chunk', event.reply.text);
      lastSaid = event.reply.text.trim() || lastSaid;
    } else if (event.type === 'model.stopped') grow('agent_message_chunk', event.text);
    else if (event.type === 'files.changed' && (event.by === 'tool' || event.by === 'command'))
      changes.push(...event.changes);
    else if (event.type === 'step.ended') sayOnce(event.summary);
    else if (event.type === 'task.finished') finish(withHooks(store, event));
    else if (event.type === 'task.paused' && event.pause.reason !== 'stopped')
      say(`${pauseText(event.pause)} Send “continue” to go on.`);
    else if (fromElsewhere && event.type === 'task.started')
      echo(event.command ?? event.text, imagesOf(event.attachments));
    else if (fromElsewhere && event.type === 'message.queued') echo(event.text, event.images);
    else if (fromElsewhere && event.type === 'approval.decided' && event.decision.verdict === 'revise')
      echo(event.decision.feedback);
    report(event);
  }

  return {
    add,
    say,
    announce,
    stream({ text = '', reasoning = '' }) {
      grow('agent_thought_chunk', reasoning);
      grow('agent_message_chunk', text);
    },
  };
}
