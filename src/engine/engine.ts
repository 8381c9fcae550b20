/** The engine's face: all that the window, the terminal and evals can ask of a chat. */
import { gist } from '../agent/clip.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { type Approval, type Decision, scopeOf } from '../protocol/approvals.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { Grant } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { Consent } from '../protocol/rewind.ts';
import { sweepAfterKills } from '../system/sandbox/planted.ts';
import { removeCopy } from '../workspace/copy.ts';
import { accessDecided, allowAlways } from './access.ts';
import { type Activities, openActivities } from './activity.ts';
import type { Chat } from './chats.ts';
import { type Chats, openChats, UNTITLED } from './chats.ts';
import { ending } from './drive.ts';
import { freeSpace } from './free-space.ts';
import { STOPPED } from './halt.ts';
import { journalSaves } from './rewind/apply.ts';
import { undoStep } from './rewind/rewind.ts';
import { addRules } from './rules.ts';
import type { Feature } from './run.ts';
import { openRunner, type Runner } from './runner.ts';
import type { Services } from './services.ts';
import { checkSize, decided, interjection, taskFrom, type UserMessage } from './user-messages.ts';
import { warmUp } from './warm-up.ts';
import { forgetWatch } from './watch.ts';

export type Engine = {
  services: Services;
  features: Feature[];
  chats: Chats;
  runner: Runner;
  activities: Activities;
  /** Starts a task; or is queued during one, corrects a paused one, or answers a waiting approval. */
  send(id: string, message: UserMessage): void;
  /**
   * `approval` is the id of the `approval.requested` event, so that a late answer cannot land on the next question. A
   * step that is rejected is undone, and `undo` is the user's answer to the preview of that.
   */
  decide(id: string, approval: number, decision: Decision, undo?: Consent): Promise<void>;
  /** Applies `change` to the chat, and drives its task on. */
  advance(id: string, change: (chat: Chat) => void): void;
  /** Gives a chat with no task a folder, or other access to its folder. An `own` grant is not a stored one. */
  setGrant(id: string, grant: Grant, own?: boolean): Promise<void>;
  stop(id: string): Promise<void>;
  resume(id: string): void;
  /** Ends an unfinished task for good. */
  drop(id: string): Promise<void>;
  retryCommand(id: string, event: number, allow: 'blocked' | 'unsandboxed'): void;
  /** Resolves when the task has ended or needs a person. */
  settled(id: string): Promise<ChatView>;
  /** Deletes a chat for good. */
  remove(id: string): Promise<void>;
  warm(folder: string | null): void;
  /** Running tasks are stored as interrupted. The store stays open. */
  close(): Promise<void>;
};

const TITLE_CHARS = 80;

export function openEngine(services: Services, features: Feature[]): Engine {
  const { store } = services;
  sweepAfterKills(services.dataFolder ?? store.home);
  const chats = openChats(services);
  const activities = openActivities(services.publish);
  const runner = openRunner({ services, features }, chats, activities, resumeWhenServerIsBack);
  const closing = new AbortController();
  let warming: AbortController | undefined;

  function advance(id: string, change: (chat: Chat) => void): void {
    warming?.abort();
    runner.advance(id, change);
  }

  function send(id: string, message: UserMessage): void {
    checkSize(message);
    const { title, pause } = chats.view(id);
    advance(id, (chat) => {
      // A task that a crash cut short has no pause on record yet.
      if (pause && chat.state.task && !chat.state.task.pause) chat.append({ type: 'task.paused', pause });
      chat.append(...(chat.state.task ? interjection(chat, message) : [taskFrom(services, chat, message)]));
    });
    if (title === UNTITLED)
      chats.rename(id, gist(message.command || message.text || (message.attachments?.[0]?.name ?? ''), TITLE_CHARS));
  }

  function resume(id: string): void {
    const paused = chats.view(id).status === 'paused';
    advance(id, (chat) => paused && chat.append({ type: 'task.resumed' }));
  }

  function resumeWhenServerIsBack(chat: Chat): void {
    const { head, state } = chat;
    const lost = state.task?.pause?.failure === 'unreachable' || state.task?.pause?.failure === 'loading';
    if (!lost || !(state.task?.failure || state.task?.children.length) || !services.models.whenBack) return;
    services.models
      .whenBack(closing.signal)
      .then(() => !closing.signal.aborted && store.chats.get(chat.id)?.head === head && resume(chat.id))
      // The task stays paused, with its cause on show.
      .catch(() => undefined);
  }

  async function decide(id: string, approval: number, decision: Decision, undo?: Consent): Promise<void> {
    function current({ state }: Chat): Approval {
      if (state.task?.waiting?.id !== approval) throw new Problem('That question has been answered already.');
      return state.task.waiting.approval;
    }
    const asked = current(chats.get(id));
    if (asked.kind === 'step' && decision.verdict === 'reject') await undoStep({ services, chats, runner }, id, undo);
    advance(id, (chat) => {
      current(chat);
      if (asked.kind === 'call' && decision.verdict === 'approve' && decision.always) addRules(services, asked.always);
      chat.append(
        ...(chat.state.task?.pause ? [{ type: 'task.resumed' } as const] : []),
        ...(asked.kind === 'access'
          ? [accessDecided(services, chat.state.grant?.folder, asked, scopeOf(decision))]
          : []),
        ...decided(chat, decision),
      );
    });
  }

  async function stop(id: string): Promise<void> {
    if (await runner.halt(id, STOPPED)) return;
    runner.advance(id, (chat) => chat.state.task && chat.append({ type: 'task.paused', pause: STOPPED }));
  }

  async function drop(id: string): Promise<void> {
    await runner.halt(id, STOPPED);
    if (chats.get(id).state.task?.running) await runner.exclusively(id, () => undefined);
    runner.advance(id, (chat) => chat.state.task && chat.append(ending(store.blobs, chat.state.task, 'replaced')));
    await runner.release(id);
  }

  function retryCommand(id: string, event: number, allow: 'blocked' | 'unsandboxed'): void {
    const finished = store.log.get(event);
    const command = finished?.type === 'tool.finished' ? finished.call.args.command : undefined;
    if (finished?.type !== 'tool.finished' || typeof command !== 'string') throw new Problem('That is not a command.');
    const { grant, setup } = chats.get(id).state;
    const hosts = finished.result.blocked ?? [];
    const cwd = typeof finished.call.args.cwd === 'string' ? finished.call.args.cwd : undefined;
    if (allow === 'blocked') allowAlways(services, grant?.folder, hosts);
    const text = fillPrompt(setup.prompts, allow === 'blocked' ? 'retry-blocked' : 'retry-unsandboxed', {
      command,
      hosts: hosts.join(', '),
      place: cwd ? `, with cwd ${cwd}` : '',
    });
    const { task } = chats.get(id).state;
    if (allow === 'unsandboxed') advance(id, (chat) => chat.append({ type: 'command.released', command, cwd }));
    send(id, task ? { text } : { text, unplanned: true });
  }

  return {
    services,
    features,
    chats,
    runner,
    activities,
    advance,
    send,
    decide,
    stop,
    resume,
    drop,
    retryCommand,
    async setGrant(id, grant, own) {
      if (chats.view(id).status !== 'idle')
        throw new Problem('Finish or end this chat’s task before giving it a folder.');
      // A job's last writes, and the user's saves in a copy, are journalled on the side that they were made on.
      await runner.vacate(id);
      await journalSaves({ services, chats, runner }, id);
      runner.advance(id, (chat) => chat.append({ type: 'chat.opened', grant, own }));
      await runner.settled(id);
    },
    async settled(id) {
      await runner.settled(id);
      return chats.view(id);
    },
    async remove(id) {
      await runner.halt(id, STOPPED);
      await runner.vacate(id);
      const unhold = chats.hold(id);
      try {
        chats.remove(id);
      } finally {
        unhold();
      }
      store.leases.forget(id);
      forgetWatch(store, id);
      await removeCopy(store.home, id);
      await freeSpace(store);
    },
    warm(folder) {
      // It would only take the server from a task, and push that task out of the cache.
      if (chats.list().some(({ status }) => status === 'running')) return;
      warming?.abort();
      warming = new AbortController();
      // Whatever went wrong, the real request will meet it and report it.
      warmUp({ services, features }, folder, warming.signal).catch(() => undefined);
    },
    async close() {
      closing.abort();
      warming?.abort();
      await runner.close();
    },
  };
}
