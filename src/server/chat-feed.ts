/** Folds a chat for a window. Pages hold whole tasks, so each folds exactly, and a long chat opens as fast as a short one. */
import { isDeepStrictEqual } from 'node:util';
import type { App } from '../app/app.ts';
import type { OpenedChat } from '../protocol/chats.ts';
import type { ChatEvent } from '../protocol/events.ts';
import type { Row } from '../protocol/timeline.ts';
import type { ToolSpec } from '../protocol/tools.ts';
import type { Notice, WindowNotice } from '../protocol/wire.ts';
import type { Log } from '../store/log.ts';
import { timelineOf } from '../view/timeline.ts';

const PAGE_EVENTS = 150;

/** The events up to `head` of the tasks that fit a page, and always all of the last one. */
export function pageTo(log: Log, head: number | null): ChatEvent[] {
  let events: ChatEvent[] = [];
  for (let before = head; before !== null; ) {
    const read = log.line(before, PAGE_EVENTS);
    const start = read.findIndex(({ type }) => type === 'task.started');
    events = [...read, ...events];
    before = read[0]?.parent ?? null;
    if (start >= 0 && before !== null) return events.slice(start);
  }
  return events;
}

export function toolsAt(log: Log, head: number | null): ToolSpec[] {
  return log.lineOfTypes(head, ['chat.configured']).at(-1)?.setup.tools ?? [];
}

type ChatFeed = { open(chat: string): OpenedChat; forWindow(notice: Notice): WindowNotice | undefined; close(): void };

/** Follows the chat that one connection has open. */
export function chatFeed({ engine, store }: App): ChatFeed {
  /** `rows` are what the window holds of `events`. */
  let shown: { chat: string; events: ChatEvent[]; tools: ToolSpec[]; rows: Row[] } | undefined;

  let unwatch = (): void => {};

  function open(chat: string): OpenedChat {
    const view = engine.chats.view(chat);
    unwatch();
    unwatch = engine.chats.watch(chat);
    const head = store.chats.get(chat)?.head ?? null;
    const [events, tools] = [pageTo(store.log, head), toolsAt(store.log, head)];
    const timeline = timelineOf(events, tools);
    shown = { chat, events, tools, rows: timeline.rows };
    return { ...timeline, view, before: events[0]?.parent ?? null, activity: engine.activities.current(chat) };
  }

  function forWindow(notice: Notice): WindowNotice | undefined {
    if (notice.notice === 'changed' || notice.notice === 'draft') return notice;
    if (notice.chat !== shown?.chat) return undefined;
    if (notice.notice === 'activity') return notice;
    const { chat, view, events: added } = notice;
    const types = added.map(({ type }) => type);
    if (added[0] && added[0].parent !== shown.events.at(-1)?.id) return { notice: 'reopened', types, chat: open(chat) };

    // Only the latest task's rows can change.
    const from = shown.events.findLast(({ type }) => type === 'task.started')?.id ?? 0;
    const events = [...shown.events.filter(({ id }) => id >= from), ...added];
    const tools = added.findLast((event) => event.type === 'chat.configured')?.setup.tools ?? shown.tools;
    const timeline = timelineOf(events, tools);
    const sent = new Map(shown.rows.map((row) => [row.key, row]));
    const rows = timeline.rows.map((row) => (isDeepStrictEqual(sent.get(row.key), row) ? row.key : row));
    shown = { chat, events, tools, rows: timeline.rows };
    return { notice: 'timeline', ...timeline, rows, types, view, from };
  }

  return { open, forWindow, close: () => unwatch() };
}
