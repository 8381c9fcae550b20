/** Reads a chat's past: where it can go back to, and which journal entries lie between there and now. */
import { relative, resolve, sep } from 'node:path';
import { gist } from '../../agent/clip.ts';
import { wordsOfUser } from '../../protocol/approvals.ts';
import { type ChatEvent, type EventOf, isCheckpoint } from '../../protocol/events.ts';
import type { FileChange } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import type { Checkpoint, Leaving } from '../../protocol/rewind.ts';
import type { Store } from '../../store/store.ts';
import { isOwnWork } from '../../view/changes.ts';
import { timelineOf } from '../../view/timeline.ts';
import { holds, netChanges } from '../../workspace/journal.ts';
import type { Moment } from '../../workspace/place.ts';
import { type Chat, refuseChild } from '../chats.ts';
import { byPath, type Entry, ownChanges, standing, stepsOf } from './steps.ts';

export type Side = 'folder' | 'copy';

/** A chat as far as its log goes. */
type Line = Pick<Chat, 'id' | 'head'>;

const LABEL_CHARS = 70;
const BOUNDS = ['task.started', 'step.started', 'chat.rewound', 'task.finished'] as const;

/** Oldest first. */
export function checkpointsOf(store: Store, chat: Line): Checkpoint[] {
  const undoable = undoableRewinds(store, chat);
  // All that the rows of requests, steps and rewinds need.
  const line = store.log.lineOfTypes(chat.head, [...BOUNDS, 'approval.requested', 'approval.decided']);
  const sideAt = sidesOf(store, chat);
  const isUndone = undoneIn(store, chat, line);
  return timelineOf(line, []).rows.flatMap((row): Checkpoint[] => {
    if (row.kind !== 'request' && row.kind !== 'step' && row.kind !== 'rewound') return [];
    const { id, at } = row.event;
    if (row.kind === 'rewound')
      return undoable.has(id) ? [{ id, at, kind: 'rewind', label: 'Rewinding to here undoes this rewind' }] : [];
    const span = spanOf(line, id);
    const text = row.kind === 'step' ? `${row.event.index + 1}. ${row.text}` : (row.event.command ?? row.event.text);
    const kind = row.kind === 'step' ? 'step' : 'task';
    return [
      {
        id,
        at,
        kind,
        label: gist(text, LABEL_CHARS),
        inCopy: sideAt(span.end) === 'copy',
        undone: isUndone(span, kind === 'step'),
      },
    ];
  });
}

/** Work is undone once none of its changes stands. A step that the user refused is, unless all of them do. */
function undoneIn(store: Store, chat: Line, line: ChatEvent[]): (span: Span, isStep: boolean) => boolean {
  const refusals = line.filter((event, index) => {
    if (event.type !== 'approval.decided' || event.decision.verdict !== 'reject') return false;
    const asked = line.findLast((other, at) => at < index && other.type === 'approval.requested');
    return asked?.type === 'approval.requested' && asked.approval.kind === 'step';
  });
  const journals = line.some(({ type }) => type === 'chat.rewound')
    ? [journalOf(store, chat, 'folder'), journalOf(store, chat, 'copy')].map(stepsOf)
    : [];
  const live = new Set(journals.flatMap((steps) => [...byPath(steps).values()].flatMap(standing)));
  const work = journals.flat().filter(({ entry, ignored }) => !ignored && isOwnWork(entry));
  return ({ start, end }, isStep) => {
    const steps = work.filter(({ entry }) => entry.id > start && entry.id < end);
    const left = steps.filter((step) => live.has(step)).length;
    if (isStep && refusals.some(({ id }) => id > start && id < end)) return steps.length === 0 || left < steps.length;
    return steps.length > 0 && left === 0;
  };
}

/** What the chat itself changed where it works now: in all, or in the task or step that a checkpoint starts. */
export function changesOf(store: Store, chat: Line, checkpoint?: number): FileChange[] {
  const sideAt = sidesOf(store, chat);
  if (checkpoint !== undefined) {
    const line = store.log.lineOfTypes(chat.head, [...BOUNDS, 'files.changed']);
    const { start, end } = spanOf(line, checkpoint);
    const entries = line.filter((event) => event.type === 'files.changed');
    return ownChanges(
      store.blobs,
      entries.filter(({ id, by }) => id > start && id < end && by !== 'applied'),
    );
  }
  // A private copy begins with what the chat had done in the folder.
  const entries =
    sideAt(Infinity) === 'copy'
      ? store.log.journal(chat.id).filter(({ by }) => by !== 'applied')
      : journalOf(store, chat, 'folder');
  return ownChanges(store.blobs, entries);
}

/** Not those that a fork inherits, nor the one that starts it. */
function undoableRewinds(store: Store, chat: Pick<Chat, 'id'>): Set<number> {
  return new Set(store.log.recorded(chat.id, 'chat.rewound').flatMap(({ id, to, undo }) => (to === undo ? [] : [id])));
}

/** The work of a task, a step or a rewind lies between the events `start` and `end`. */
type Span = { start: number; end: number };

/** `last` is the chat's latest event before the checkpoint, which may be a `rewind`. */
export type Position = Span & { last: ChatEvent; rewind?: EventOf<'chat.rewound'> };

/** With no checkpoint, the first task's. */
export function positionOf(store: Store, chat: Chat, to: number | 'now' | undefined): Position {
  refuseChild(chat);
  if (to === 'now') {
    // Not the head itself: a rewind to the head marks a fork.
    const [last] = store.log.line(chat.head, 2);
    if (last) return { last, start: Infinity, end: Infinity };
  }
  const line = store.log.lineOfTypes(chat.head, [...BOUNDS]);
  const event = line.find((candidate) => (to === undefined ? isCheckpoint(candidate) : candidate.id === to));
  const isRewind = event?.type === 'chat.rewound' && undoableRewinds(store, chat).has(event.id);
  const lastId = isRewind ? event.undo : event && isCheckpoint(event) ? event.parent : null;
  const last = lastId === null ? undefined : store.log.get(lastId);
  if (!event || !last) {
    throw new Problem(
      `This chat has no checkpoint${to === undefined ? 's' : ` ${to}`}.`,
      undefined,
      `"junior rewind ${chat.id} --list" shows them.`,
    );
  }
  if (isRewind) return { last, start: last.id, end: event.id, rewind: event };
  return { last, ...spanOf(line, event.id) };
}

/** A new plan starts the step in hand again, and what that step had changed stays with it. */
function spanOf(line: ChatEvent[], checkpoint: number): Span {
  const own = line.find(({ id }) => id === checkpoint);
  const isBound = (other: ChatEvent): boolean =>
    other.type === 'task.finished' ||
    other.type === 'task.started' ||
    (other.type === 'step.started' && own?.type === 'step.started' && other.index !== own.index);
  const end = line.find((other) => other.id > checkpoint && isBound(other))?.id ?? Infinity;
  if (own?.type !== 'step.started') return { start: checkpoint, end };
  const opening = line.findLast((other) => other.id < checkpoint && isBound(other))?.id ?? 0;
  return { start: line.find(({ id, type }) => id > opening && type === 'step.started')?.id ?? checkpoint, end };
}

export function leavingAt({ log }: Store, chat: Line, { last }: Position): Leaving {
  const said = (head: number | null): ChatEvent[] =>
    log.lineOfTypes(head, ['task.started', 'message.queued', 'approval.decided', 'model.replied']);
  const staying = new Set(said(last.id).map(({ id }) => id));
  const leaving = said(chat.head).filter(({ id }) => !staying.has(id));
  const messages = leaving.flatMap((event) => {
    const text = event.type === 'approval.decided' ? wordsOfUser(event.decision) : 'text' in event ? event.text : '';
    return text || event.type === 'task.started' ? [{ id: event.id, text: gist(text, 3 * LABEL_CHARS) }] : [];
  });
  return { messages, replies: leaving.filter(({ type }) => type === 'model.replied').length };
}

/** Names the other chat that left a file in the folder as it is now, since the event `after`. */
export function whoElseChanged(
  store: Store,
  chat: Line,
  root: string,
  after: number,
): (path: string) => string | undefined {
  let claims: Map<string, { title: string; change: FileChange }> | undefined;
  function readClaims(): NonNullable<typeof claims> {
    const found: typeof claims = new Map();
    for (const [id, written] of Map.groupBy(store.log.journalSince(after), (other) => other.chat)) {
      const row = store.chats.get(id);
      const folder = row?.overview.grant?.folder;
      if (!row || !folder || id === chat.id) continue;
      const entries = written.map(({ entry }) => entry).filter(isOnSide(store, row, 'folder'));
      for (const change of stepsOf(entries.filter(({ by }) => by !== 'user' && by !== 'unknown')))
        found.set(relative(root, resolve(folder, change.path)).replaceAll(sep, '/'), { title: row.title, change });
    }
    return found;
  }
  return (path) => {
    claims ??= readClaims();
    const claim = claims.get(path);
    return claim && holds(root, path, claim.change.after) ? `The chat "${claim.title}" changed it since.` : undefined;
  };
}

/**
 * The journal of the real folder or of the private copy, in time order and whatever branch each entry is on. A chat's
 * access can change, so each entry belongs to the side that was in use at its time.
 */
export function journalOf(store: Store, chat: Line, side: Side): Entry[] {
  // Most chats never had a copy, and are asked about it at every event.
  if (side === 'copy' && !openingsOf(store, chat).some(({ grant }) => grant?.access === 'sandbox')) return [];
  return store.log.journal(chat.id).filter(isOnSide(store, chat, side));
}

/** The same for git's refs. A fork inherits them with a shared folder, but its private copy is a new repository. */
export function refJournalOf(store: Store, chat: Chat, side: Side): EventOf<'refs.moved'>[] {
  const inherited = side === 'folder' ? store.log.lineOfTypes(chat.head, ['refs.moved']) : [];
  const byId = new Map([...inherited, ...store.log.recorded(chat.id, 'refs.moved')].map((entry) => [entry.id, entry]));
  return [...byId.values()].filter(isOnSide(store, chat, side)).sort((a, b) => a.id - b.id);
}

function isOnSide(store: Store, chat: Line, side: Side): (entry: { id: number; by: string }) => boolean {
  const sideAt = sidesOf(store, chat);
  return ({ id, by }) => (by === 'applied' ? 'folder' : sideAt(id)) === side;
}

/** The side that was in use just before an event. */
function sidesOf(store: Store, chat: Line): (id: number) => Side {
  const openings = openingsOf(store, chat);
  return (id) => (openings.findLast((opened) => opened.id < id)?.grant?.access === 'sandbox' ? 'copy' : 'folder');
}

function openingsOf({ log }: Store, chat: Line): EventOf<'chat.opened'>[] {
  const inherited = log.lineOfTypes(chat.head, ['chat.opened']);
  return [...inherited, ...log.recorded(chat.id, 'chat.opened')].sort((a, b) => a.id - b.id);
}

/** What a new private copy of the chat starts with: the changes made in the copies that it descends from. */
export function copyMoment(store: Store, chat: Chat): Moment {
  const changes = journalOf(store, chat, 'copy').flatMap((entry) => entry.changes);
  return { done: netChanges(store.blobs, changes) };
}
