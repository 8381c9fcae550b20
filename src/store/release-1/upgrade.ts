/**
 * Brings release 1's chats to format 2, in the database and in an exported file. Release 1 worded its requests as it
 * read the log; this runs that wording once, and stores the words in the events. Ids and hashes stay.
 */
import type { Database } from 'better-sqlite3';
import { messageOf } from '../../protocol/problem.ts';
import { differenceOf, hashRequest } from '../requests.ts';
import { type Conversation, follow, type OldEvent, START } from './conversation.ts';
import { render } from './render.ts';
import { TRAITS } from './traits.ts';

type Json = Record<string, unknown>;
type Upgraded = { body: Json; state: Conversation; problem?: string };
type Row = { id: number; chat: string; parent: number | null };

const DISMISSED = "You dismissed the review's findings.";

/** An event that cannot be followed is kept as it is. */
function upgradeEvent(state: Conversation, id: number, body: Json): Upgraded {
  try {
    const event = body as OldEvent;
    const { next, fields } = follow(state, event);
    if (event.type !== 'model.requested') return { state: next, body: reshaped({ ...event, ...fields }) };
    const { offer, ...kept } = event;
    const request = render(state, offer);
    return {
      state: { ...next, request },
      body: { ...kept, difference: differenceOf(state.request, request) },
      problem:
        hashRequest(request) === event.hash ? undefined : `the request of event ${id} is not the one that was sent`,
    };
  } catch (error) {
    return { state: { ...state, request: undefined }, body, problem: `event ${id} is damaged (${messageOf(error)})` };
  }
}

function reshaped(event: OldEvent): Json {
  if (event.type === 'notice.raised' && event.text === DISMISSED) return { type: 'review.dismissed' };
  if (event.type === 'model.nudged' && ['plan', 'commit'].includes(event.why)) return { ...event, why: 'reminder' };
  if (event.type !== 'chat.configured') return event;
  const tools = event.setup.tools.map((tool) => (tool.server ? tool : { ...tool, traits: TRAITS.get(tool.name) }));
  return { ...event, setup: { ...event.setup, tools } };
}

function noticeOf(problem: string): Json {
  const text = `This chat could not be wholly converted from Junior's first release: ${problem}. Nothing was removed, but its replay and trace may not show exactly what the model was sent.`;
  return { type: 'notice.raised', text };
}

export function upgradeLine<Event extends Json & { id: number; at: number }>(line: Event[]): Event[] {
  let state = START;
  let problem: string | undefined;
  const upgraded = line.map((event) => {
    const result = upgradeEvent(state, event.id, event);
    [state, problem] = [result.state, problem ?? result.problem];
    return { ...result.body, id: event.id, at: event.at } as Event;
  });
  return problem ? [...upgraded, { ...noticeOf(problem), id: 0, at: Date.now() } as Event] : upgraded;
}

/** Every branch is followed. A parent's id is always the lower, and its state is kept only until its last child. */
export function upgradeChats(db: Database): void {
  const rows = db.prepare<[], Row>('SELECT id, chat, parent FROM events ORDER BY id').all();
  const read = db.prepare<[number], string>('SELECT body FROM events WHERE id = ?').pluck();
  const write = db.prepare('UPDATE events SET type = ?, body = ? WHERE id = ?');
  const lastChild = new Map(rows.map(({ id, parent }) => [parent, id]));
  const reached = new Map<number | null, Omit<Upgraded, 'body'>>();
  const problems = new Map<string, string>();

  for (const { id, chat, parent } of rows) {
    const before = reached.get(parent) ?? { state: START };
    if (lastChild.get(parent) === id) reached.delete(parent);
    const text = read.get(id) ?? '';
    const old = parsed(text);
    const { body, ...after } = old
      ? upgradeEvent(before.state, id, old)
      : { ...before, body: old, problem: `event ${id} is not JSON` };
    if (body !== old && JSON.stringify(body) !== text) write.run(body?.type, JSON.stringify(body), id);
    const problem = before.problem ?? after.problem;
    if (problem && !problems.has(chat)) problems.set(chat, problem);
    if (lastChild.has(id)) reached.set(id, { state: after.state, problem });
  }

  const add = db.prepare(
    "INSERT INTO events (chat, parent, at, type, body) SELECT id, head, ?, 'notice.raised', ? FROM chats WHERE id = ?",
  );
  const move = db.prepare('UPDATE chats SET head = ? WHERE id = ?');
  for (const [chat, problem] of problems)
    move.run(add.run(Date.now(), JSON.stringify(noticeOf(problem)), chat).lastInsertRowid, chat);
}

function parsed(text: string): Json | undefined {
  try {
    return JSON.parse(text) ?? undefined;
  } catch {
    return undefined;
  }
}
