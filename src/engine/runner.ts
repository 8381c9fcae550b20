/** Holds a chat's lease for as long as something works on it, and keeps its tools open for as long as its task is. */

import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Pause } from '../protocol/events.ts';
import type { Endpoint } from '../protocol/model.ts';
import { unlessFailed } from '../protocol/problem.ts';
import type { Moment } from '../workspace/place.ts';
import type { Activities } from './activity.ts';
import type { Chat, Chats } from './chats.ts';
import { runChild } from './children.ts';
import { drive } from './drive.ts';
import { GRANT_WATCH_MS, grantInForce, Halt, INTERRUPTED, lostAccess, pauseFor } from './halt.ts';
import { settleJournal } from './recovery.ts';
import { journalRelease1Call } from './release-1/snapshots.ts';
import { openChatPlace, openResources } from './resources.ts';
import { copyMoment } from './rewind/history.ts';
import type { GrantedPlace, Resources, Run } from './run.ts';
import type { Services } from './services.ts';
import { lateRequest, taskFrom } from './user-messages.ts';
import { catchUp, isUnsettled } from './watch.ts';

export type Runner = {
  /** Applies `change` to the chat, then drives its task in the background if it can move. */
  advance(id: string, change: (chat: Chat) => void): void;
  /** Works on a chat that is not running. Its journal is brought up to date first. Stop aborts the work. */
  exclusively<Result>(id: string, work: (run: Run) => Promise<Result> | Result): Promise<Result>;
  /** Resolves once the chat is at rest. */
  settled(id: string): Promise<void>;
  /** Resolves to whether there was anything to stop. */
  halt(id: string, pause: Pause): Promise<boolean>;
  /** Open while the chat has a task, or has had a background job running since its last. */
  placeOf(id: string): GrantedPlace | undefined;
  /** Closes a task's tools. Background jobs go on. */
  release(id: string): Promise<void>;
  /** The same, but ends the jobs too. */
  vacate(id: string): Promise<void>;
  /** Stops the tasks and jobs whose grant was lowered or revoked. Another process's change is noticed without this. */
  followGrants(): Promise<void>;
  close(): Promise<void>;
};

type Active = { controller: AbortController; done: Promise<unknown>; driving: boolean };

export function openRunner(
  context: Pick<Run, 'services' | 'features'>,
  chats: Chats,
  activities: Activities,
  onRest: (chat: Chat) => void,
): Runner {
  const { services } = context;
  const { store } = services;
  const active = new Map<string, Active>();
  const open = new Map<string, Resources & { task?: number }>();
  const places = new Map<string, GrantedPlace>();
  /** The chats whose place rests on a stored grant. */
  const granted = new Set<string>();
  const losing = new Map<string, Promise<void>>();
  let watch: NodeJS.Timeout | undefined;

  async function release(id: string, keepJobs = true): Promise<void> {
    const [resources, place] = [open.get(id), places.get(id)];
    const stays = keepJobs && place?.shell.jobs.list().some((job) => job.running && !job.discard);
    open.delete(id);
    if (!stays) {
      places.delete(id);
      granted.delete(id);
    }
    await Promise.all([
      resources?.close(),
      stays ? place?.shell.jobs.clear((job) => job.discard) : place && close(id, place),
    ]);
  }

  /** What its jobs wrote last is journalled first. Where the chat is in other hands or the folder is away, that waits for its next use. */
  async function close(id: string, place: GrantedPlace): Promise<void> {
    await place.shell.jobs.clear();
    const isDue = isUnsettled(store, id) && existsSync(place.workspace.root) && !chats.get(id).state.task?.running;
    const unhold = isDue && (active.has(id) ? (): void => {} : unlessFailed(() => chats.hold(id)));
    try {
      if (unhold) await catchUp({ place, services, journal: chats.get(id) }).finally(unhold);
    } finally {
      await place.close();
    }
  }
  const vacate = (id: string): Promise<void> => release(id, false);

  async function openRun(chat: Chat, signal: AbortSignal): Promise<Run> {
    const show: Run['show'] = (doing) => activities.show(chat.id, doing);
    const grant = grantInForce(services.store, chat.state);
    await journalRelease1Call(store, chat, signal).catch(haltAs('folder'));
    const [kept, task] = [open.get(chat.id), chat.state.task?.request.id];
    // Another process may have finished the task that these were opened for.
    if (kept && kept.task !== task) await release(chat.id);
    if (!isDeepStrictEqual(places.get(chat.id)?.grant ?? null, grant)) await vacate(chat.id);
    if (grant?.access !== chat.state.grant?.access) chat.append({ type: 'chat.opened', grant });
    let resources = open.get(chat.id);
    if (!resources) {
      show({ doing: 'connecting' });
      const waiting = { signal, onProgress: (label: string): void => show({ doing: 'snapshot', label }) };
      const now = (): Moment => copyMoment(store, chat);
      const place = grant
        ? (places.get(chat.id) ?? (await openChatPlace(context, chat.id, grant, now, waiting).catch(haltAs('folder'))))
        : undefined;
      if (place) places.set(chat.id, place);
      if (place && !chat.state.ownGrant) {
        granted.add(chat.id);
        // A database that cannot be read just now is reported by the task's own next move.
        watch ??= setInterval(() => followGrants().catch(() => undefined), GRANT_WATCH_MS).unref();
      }
      resources = { ...(await openResources(context, place, signal)), task };
      open.set(chat.id, resources);
    }
    let endpoint: { choice?: string; found: Promise<Endpoint> } | undefined;
    const connect = (): Promise<Endpoint> =>
      services.models.endpoint(signal, (label) => show({ doing: 'loading', label }), chat.id).catch(haltAs('model'));
    const run: Run = {
      ...resources,
      ...context,
      chats,
      chat,
      journal: chat,
      signal,
      show,
      endpoint() {
        const choice = services.models.choice?.(chat.id);
        if (!endpoint || endpoint.choice !== choice) endpoint = { choice, found: connect() };
        return endpoint.found;
      },
      hold: (question, until) => chats.questions.ask(chat.id, question, until),
      runChild: (child) => runChild(run, child),
    };
    return run;
  }

  function haltAs(reason: Pause['reason']): (error: unknown) => never {
    return (error) => {
      throw new Halt(pauseFor(error, store, reason));
    };
  }

  /** The lease is released in the same tick as `work` ends, so that no change can slip in unseen between the two. */
  function occupy<Result>(
    chat: Chat,
    unhold: () => void,
    driving: boolean,
    work: (signal: AbortSignal, leave: () => void) => Promise<Result>,
  ): Promise<Result> {
    const entry: Active = { controller: new AbortController(), done: Promise.resolve(), driving };
    active.set(chat.id, entry);
    const result = work(entry.controller.signal, () => {
      active.delete(chat.id);
      unhold();
      activities.show(chat.id, null);
    });
    entry.done = result.catch(() => undefined);
    return result;
  }

  async function driveOn(chat: Chat, signal: AbortSignal, leave: () => void): Promise<void> {
    let unstored: Pause | undefined;
    try {
      for (let task = movable(services, chat); task; task = movable(services, chat)) {
        await drive(await openRun(chat, signal), task);
        if (!chat.state.task) await release(chat.id);
      }
    } catch (error) {
      const pause = pauseFor(signal.aborted ? signal.reason : error, store);
      try {
        chat.append({ type: 'task.paused', pause });
      } catch (failure) {
        unstored = pauseFor(failure, store);
      }
    }
    leave();
    if (unstored) chats.showUnstored(chat.id, unstored);
    onRest(chat);
  }

  async function settled(id: string): Promise<void> {
    while (active.has(id)) await active.get(id)?.done;
  }

  async function halt(id: string, pause: Pause): Promise<boolean> {
    const entry = active.get(id);
    entry?.controller.abort(new Halt(pause));
    await entry?.done;
    return entry !== undefined;
  }

  async function followGrants(): Promise<void> {
    if (granted.size === 0) {
      clearInterval(watch);
      watch = undefined;
    }
    for (const id of granted) {
      const place = places.get(id);
      const pause = place && !losing.has(id) && lostAccess(store, place.grant);
      if (!pause) continue;
      const stopped = halt(id, pause).then(() => vacate(id));
      losing.set(
        id,
        stopped.finally(() => losing.delete(id)),
      );
    }
    await Promise.all(losing.values());
  }

  return {
    followGrants,
    settled,
    halt,
    release,
    vacate,
    placeOf: (id) => places.get(id),
    advance(id, change) {
      if (active.get(id)?.driving) return change(chats.get(id));
      const unhold = chats.hold(id);
      try {
        change(chats.get(id));
      } catch (error) {
        unhold();
        throw error;
      }
      const chat = chats.get(id);
      void occupy(chat, unhold, true, (signal, leave) => driveOn(chat, signal, leave));
    },
    async exclusively(id, work) {
      const unhold = chats.hold(id);
      const chat = chats.get(id);
      return occupy(chat, unhold, false, async (signal, leave) => {
        try {
          const run = await openRun(chat, signal);
          await settleJournal(run);
          return await work(run);
        } finally {
          if (!chat.state.task) await release(id);
          leave();
        }
      });
    },
    async close() {
      clearInterval(watch);
      await Promise.allSettled(losing.values());
      await Promise.all([...active.keys()].map((id) => halt(id, INTERRUPTED)));
      await Promise.all([...new Set([...open.keys(), ...places.keys()])].map(vacate));
    },
  };
}

/** The task, if it can move. Messages that came too late for the last task start the next one. */
function movable(services: Services, chat: Chat): Chat['state']['task'] {
  const { queued, finished } = chat.state;
  const last = finished.at(-1)?.request;
  if (!chat.state.task && queued.length > 0 && last) {
    const { planFirst = last.planning, approvals, effort } = last;
    chat.append(taskFrom(services, chat, { ...lateRequest(chat), planning: planFirst, approvals, effort }));
  }
  const { task } = chat.state;
  return task && !task.pause && !task.waiting ? task : undefined;
}
