/** One chat, as an editor drives it. */
import { type ContentBlock, methods, type SessionUpdate, type StopReason } from '@agentclientprotocol/sdk';
import type { App } from '../../app/app.ts';
import { listCommands } from '../../commands/commands.ts';
import type { ModelFlags } from '../../engine/chat-models.ts';
import { UNTITLED } from '../../engine/chats.ts';
import { followTask } from '../../engine/follow.ts';
import { STOPPED } from '../../engine/halt.ts';
import { decisionFromText, scopeOf } from '../../protocol/approvals.ts';
import type { ChatView } from '../../protocol/chats.ts';
import type { Attachment, Pause } from '../../protocol/events.ts';
import { Problem } from '../../protocol/problem.ts';
import { submit } from '../actions.ts';
import { FAILURES } from '../follow.ts';
import { following } from '../person.ts';
import { type Editor, openAsking } from './asking.ts';
import { messageIn } from './prompt.ts';
import { openSettings, type SessionSettings } from './settings.ts';
import { openUpdates } from './updates.ts';

export type Session = {
  settings: SessionSettings;
  set(option: string, value: string): void;
  replay(): Promise<void>;
  prompt(blocks: ContentBlock[]): Promise<StopReason>;
  cancel(): Promise<void>;
  /** The editor is told no more. The chat stays as it is. */
  leave(): void;
};

const STOP_REASONS: Partial<Record<Pause['reason'], StopReason>> = {
  stopped: 'cancelled',
  interrupted: 'cancelled',
  'step-limit': 'max_turn_requests',
  'task-limit': 'max_turn_requests',
  'over-budget': 'max_tokens',
  context: 'max_tokens',
};

export function openSession(app: App, editor: Editor, flags: ModelFlags): Session {
  const { engine, store } = app;
  const { id: chat, cwd, client } = editor;
  const folder = engine.chats.view(chat).grant?.folder ?? null;
  let written: Promise<unknown> = Promise.resolve();
  function send(update: SessionUpdate): void {
    // It fails only once the editor has gone, which ends the command.
    written = client.notify(methods.client.session.update, { sessionId: chat, update }).catch(() => undefined);
  }
  const updates = openUpdates(app, chat, { cwd, blobs: store.blobs }, send);
  const asking = openAsking(app, editor, updates, send);
  const settings = openSettings(app, chat);
  const told = new Map<string, string>();
  let turn: AbortController | undefined;
  let attached: Attachment[] = [];

  function sendIfNew(update: SessionUpdate): void {
    if (told.get(update.sessionUpdate) !== JSON.stringify(update)) send(update);
    told.set(update.sessionUpdate, JSON.stringify(update));
  }

  async function sendCommands(): Promise<void> {
    const commands = await listCommands(app, folder).catch(() => []);
    const availableCommands = commands.map(({ name, description, hint }) => ({
      name,
      description,
      input: hint ? { hint } : undefined,
    }));
    sendIfNew({ sessionUpdate: 'available_commands_update', availableCommands });
  }

  const followHeld = following<NonNullable<ChatView['held']>>(async ({ id, ...asked }, withdrawn) => {
    const decision = await asking.decide({ kind: 'access', ...asked }, withdrawn, true).catch(() => undefined);
    if (!withdrawn.aborted) engine.chats.questions.answer(chat, id, decision ? scopeOf(decision) : null);
  });
  const followForm = following<NonNullable<ChatView['form']>>(async (form, withdrawn) => {
    const answer = await asking.fill(form, withdrawn).catch(() => ({ action: 'cancel' as const }));
    if (!withdrawn.aborted) engine.chats.forms.answer(chat, form.id, answer);
  });

  const unwatch = engine.chats.watch(chat);
  const unsubscribe = app.subscribe((notice) => {
    if (notice.notice === 'changed' && notice.topic === 'servers') void sendCommands();
    if (!('chat' in notice) || notice.chat !== chat) return;
    if (notice.notice === 'activity') return void (notice.activity && updates.stream(notice.activity));
    const { title, model, usage, held, form } = notice.view;
    for (const event of notice.events) updates.add(event, turn === undefined);
    if (title !== UNTITLED) sendIfNew({ sessionUpdate: 'session_info_update', title });
    if (model && notice.events.some(({ type }) => type === 'model.replied' || type === 'context.compacted'))
      sendIfNew({ sessionUpdate: 'usage_update', used: usage.tokens, size: model.context });
    followHeld(held);
    followForm(form);
  });
  // An editor drops what it is told of a session before it has the session's id.
  const greeting = setTimeout(sendCommands, 0);

  async function begin(blocks: ContentBlock[], signal: AbortSignal): Promise<void> {
    const { text, attachments } = await messageIn(blocks, cwd, store.blobs);
    const terms = await settings.prepare();
    const { waiting, suspended, status } = engine.chats.view(chat);
    const asked = (waiting ?? suspended)?.approval;
    // "Continue" has the question put again: it approves nothing that the user may not have seen here.
    if (asked && asked.kind !== 'question' && attachments.length === 0 && decisionFromText(text).verdict === 'approve')
      return status === 'paused' ? engine.resume(chat) : undefined;
    const talk = { app, chat, folder, person: asking.person(signal), flags, signal };
    const { sent, forNext } = await submit(talk, { text, attachments: [...attachments, ...attached], ...terms }, () => {
      store.chats.enlist(chat);
      return chat;
    });
    attached = [...(sent ? [] : attached), ...(forNext ? [forNext] : [])];
  }

  async function prompt(blocks: ContentBlock[]): Promise<StopReason> {
    if (turn) throw new Problem('Junior is still working on the last message. Cancel that, or wait for it.');
    turn = new AbortController();
    const { signal } = turn;
    try {
      const { head } = engine.chats.get(chat);
      await begin(blocks, signal);
      const { pause } = await followTask(engine, chat, (approval) =>
        signal.aborted ? undefined : asking.decide(approval, signal),
      );
      if (signal.aborted) return 'cancelled';
      if (!pause || head === engine.chats.get(chat).head) return 'end_turn';
      if (FAILURES.includes(pause.reason)) throw new Problem(pause.message, pause.detail, pause.terminal);
      return STOP_REASONS[pause.reason] ?? 'end_turn';
    } catch (error) {
      if (signal.aborted) return 'cancelled';
      throw error;
    } finally {
      await sendCommands();
      await written;
      turn = undefined;
    }
  }

  return {
    settings,
    prompt,
    set(option, value) {
      settings.set(option, value);
      const { modes, configOptions } = settings.shown();
      sendIfNew({ sessionUpdate: 'current_mode_update', currentModeId: modes.currentModeId });
      sendIfNew({ sessionUpdate: 'config_option_update', configOptions });
    },
    async replay() {
      for (const event of store.lineOf(chat)) updates.add(event, true);
      const { waiting, suspended = waiting, pause } = engine.chats.view(chat);
      if (suspended?.approval.kind === 'question') updates.say(suspended.approval.question);
      else if (suspended || pause?.reason === 'stopped' || (pause && !engine.chats.get(chat).state.task?.pause))
        updates.say('This task has not ended. Send “continue” to go on.');
      await written;
    },
    async cancel() {
      if (!turn) return;
      turn.abort();
      await engine.runner.halt(chat, STOPPED);
    },
    leave() {
      clearTimeout(greeting);
      unsubscribe();
      unwatch();
    },
  };
}
