import type { Activity } from '../protocol/chats.ts';
import type { Notice } from '../protocol/wire.ts';

export type Doing = Omit<Activity, 'since'>;

export type Activities = {
  /** A function is called only when someone is about to see its result, so tokens need not each pay for it. */
  show(chat: string, doing: Doing | (() => Doing) | null): void;
  current(chat: string): Activity | null;
};

const EVERY_MS = 50;

/** Tells of what running tasks are doing, at a pace that a window can draw. Nothing here is stored. */
export function openActivities(publish: (notice: Notice) => void): Activities {
  const shown = new Map<string, Activity>();
  const due = new Map<string, { next: Doing | (() => Doing); timer: NodeJS.Timeout }>();

  function flush(chat: string): void {
    const next = due.get(chat)?.next;
    due.delete(chat);
    if (!next) return;
    const doing = typeof next === 'function' ? next() : next;
    const last = shown.get(chat);
    const activity = { ...doing, since: last?.doing === doing.doing ? last.since : Date.now() };
    shown.set(chat, activity);
    publish({ notice: 'activity', chat, activity });
  }

  return {
    show(chat, next) {
      const timer = due.get(chat)?.timer;
      if (next) {
        due.set(chat, { next, timer: timer ?? setTimeout(flush, EVERY_MS, chat) });
        return;
      }
      clearTimeout(timer);
      due.delete(chat);
      if (shown.delete(chat)) publish({ notice: 'activity', chat, activity: null });
    },
    current: (chat) => shown.get(chat) ?? null,
  };
}
