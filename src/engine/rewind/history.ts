/** Reads a chat's past: where it can go back to, and which journal entries lie between there and now. */
import { gist } from '../../agent/clip.ts';
import { type ChatEvent, type EventOf, isCheckpoint } from '../../protocol/events.ts';
import { Problem } from '../../protocol/problem.ts';
import type { Checkpoint } from '../../protocol/rewind.ts';
import type { Store } from '../../store/store.ts';
import { timelineOf } from '../../view/timeline.ts';
import { netChanges } from '../../workspace/journal.ts';
import type { Moment } from '../../workspace/place.ts';
import { type Chat, refuseChild } from '../chats.ts';

export type Entry = EventOf<'files.changed'>;
export type Side = 'folder' | 'copy';

const LABEL_CHARS = 70;

/** Oldest first. */
export function checkpointsOf(store: Store, chat: Pick<Chat, 'id' | 'head'>): Checkpoint[] {
  const undoable = undoableRewinds(store, chat);
  // All that the rows of requests, steps and rewinds need.
  const types = ['task.started', 'approval.requested', 'approval.decided', 'step.started', 'chat.rewound'] as const;
  return timelineOf(store.log.lineOfTypes(chat.head, [...types]), []).rows.flatMap((row): Checkpoint[] => {
    if (!('event' in row)) return [];
    const { id, at } = row.event;
    if (row.kind === 'request') return [{ id, at, kind: 'task', label: gist(row.event.text, LABEL_CHARS) }];
    if (row.kind === 'step')
      return [{ id, at, kind: 'step', label: gist(`${row.event.index + 1}. ${row.text}`, LABEL_CHARS) }];
    return undoable.has(id) ? [{ id, at, kind: 'rewind', label: 'Rewinding to here undoes this rewind' }] : [];
  });
}

/** Not those that a fork inherits, nor the one that starts it. */
function undoableRewinds(store: Store, chat: Pick<Chat, 'id'>): Set<number> {
  return new Set(store.log.recorded(chat.id, 'chat.rewound').flatMap(({ id, to, undo }) => (to === undo ? [] : [id])));
}

/** `last` is the chat's latest event before the checkpoint, and `end` the first that is no part of its work. */
export type Position = { last: ChatEvent; end: number };

export function positionOf(store: Store, chat: Chat, to: number | undefined): Position {
  refuseChild(chat);
  const line = store.log.lineOfTypes(chat.head, ['task.started', 'step.started', 'chat.rewound', 'task.finished']);
  const event = line.find((candidate) => (to === undefined ? isCheckpoint(candidate) : candidate.id === to));
  const isRewind = event?.type === 'chat.rewound' && undoableRewinds(store, chat).has(event.id);
  const lastId = isRewind ? event.undo : event && isCheckpoint(event) ? event.parent : null;
  const last = lastId === null ? undefined : store.log.get(lastId);
  if (!event || !last) {
    throw new Problem(
      `This chat has no checkpoint${to === undefined ? 's' : ` ${to}`}. "junior rewind ${chat.id} --list" shows them.`,
    );
  }
  if (isRewind) return { last, end: event.id };
  return { last, end: endOfCheckpoint(line, event.id) };
}

/** The id of the first event that is no part of the task or step that a checkpoint starts. */
export function endOfCheckpoint(line: ChatEvent[], checkpoint: number): number {
  const [start, ...rest] = line.filter(({ id }) => id >= checkpoint);
  const ends = (later: ChatEvent): boolean =>
    later.type === 'task.finished' || (start?.type === 'step.started' && isCheckpoint(later));
  return rest.find(ends)?.id ?? Infinity;
}

/**
 * The journal of the real folder or of the private copy, in time order and whatever branch each entry is on. A chat's
 * access can change, so each entry belongs to the side that was in use at its time.
 */
export function journalOf(store: Store, chat: Chat, side: Side): Entry[] {
  return store.log.journal(chat.id).filter(isOnSide(store, chat, side));
}

/** The same for git's refs. A fork inherits them with a shared folder, but its private copy is a new repository. */
export function refJournalOf(store: Store, chat: Chat, side: Side): EventOf<'refs.moved'>[] {
  const inherited = side === 'folder' ? store.log.lineOfTypes(chat.head, ['refs.moved']) : [];
  const byId = new Map([...inherited, ...store.log.recorded(chat.id, 'refs.moved')].map((entry) => [entry.id, entry]));
  return [...byId.values()].filter(isOnSide(store, chat, side)).sort((a, b) => a.id - b.id);
}

function isOnSide(store: Store, chat: Chat, side: Side): (entry: { id: number; by: string }) => boolean {
  const inherited = store.log.lineOfTypes(chat.head, ['chat.opened']);
  const openings = [...inherited, ...store.log.recorded(chat.id, 'chat.opened')].sort((a, b) => a.id - b.id);
  return ({ id, by }) => {
    const inCopy = by !== 'applied' && openings.findLast((opened) => opened.id < id)?.grant?.access === 'sandbox';
    return inCopy === (side === 'copy');
  };
}

/** What a new private copy of the chat starts with: the changes made in the copies that it descends from. */
export function copyMoment(store: Store, chat: Chat): Moment {
  const changes = journalOf(store, chat, 'copy').flatMap((entry) => entry.changes);
  return { done: netChanges(store.blobs, changes) };
}
