/** A chat as one JSON file: its events, its children's, and the blobs that they name, with secrets removed. */

import { hash } from 'node:crypto';
import { z } from 'zod';
import { overviewOf } from '../agent/overview.ts';
import { reduce } from '../agent/reduce.ts';
import { INITIAL, type State } from '../agent/state.ts';
import { withFinalWords } from '../agent/wording.ts';
import type { App } from '../app/app.ts';
import { ending } from '../engine/drive.ts';
import { bytesOf } from '../protocol/bytes.ts';
import { type ChatEvent, EventBody } from '../protocol/events.ts';
import { imagesOf } from '../protocol/images.ts';
import { mapStrings } from '../protocol/masks.ts';
import { Problem } from '../protocol/problem.ts';
import { plural } from '../protocol/sizes.ts';
import { tryJson } from '../protocol/tools.ts';
import { ARCHIVE_LIMIT } from '../protocol/traces.ts';
import { visibleJson } from '../protocol/visible.ts';
import { upgradeLine } from '../store/release-1/upgrade.ts';
import { hashRequest } from '../store/requests.ts';
import { decodeText } from '../workspace/text.ts';
import { type Redactor, redactorFor, textOf } from './redact.ts';
import { isExact, linesOf, requestsIn } from './replay.ts';

const VERSION = 2;
const Header = z.object({ format: z.literal('junior-chat'), version: z.number() });
const Line = z.array(z.looseObject({ id: z.number(), at: z.number().int() }));
const Archive = Header.extend({
  title: z.string(),
  events: Line.min(1),
  /** By chat. */
  children: z.record(z.string(), Line).default({}),
  /** Base64, by hash. */
  blobs: z.record(z.string(), z.base64()),
});

/** Room for the file's own fields, and for what a shell adds when it saves the file. */
const SPARE_BYTES = 4_096;
const BYTES_PER_BLOB = 80;
const LIMIT_TEXT = `${ARCHIVE_LIMIT / 2 ** 20} MiB`;

/** The largest file versions and outputs are left out where they would put the file over its limit, and `warn` says so. */
export async function exportChat(app: App, id: string, warn: (text: string) => void = () => {}): Promise<string> {
  const { store, engine } = app;
  const lines = new Map([...linesOf(store, id)].map(([chat, own]) => [chat, own.map(withoutFolderState)]));
  const line = [...lines.values()].flat();
  const redactor = await redactorFor(app, line);
  // What the user saved meanwhile is no part of the chat, and a binary file can hide a secret, as an archive does.
  const ofChat = line.filter((event) => event.type !== 'files.changed' || event.by !== 'user');
  const images = new Set(line.flatMap(imageHashesIn));
  const smallestFirst = [...new Set(JSON.stringify(ofChat).match(/[0-9a-f]{64}/g))]
    .flatMap((name) => {
      const bytes = store.blobs.get(name);
      return bytes && (images.has(name) || decodeText(bytes)) ? { name, size: bytes.length } : [];
    })
    .sort((a, b) => a.size - b.size);
  let room = ARCHIVE_LIMIT;
  const fits = (bytes: number): boolean => {
    room -= Math.ceil(bytes / 3) * 4 + BYTES_PER_BLOB;
    return room >= 0;
  };
  const chosen = smallestFirst.filter(({ size }) => fits(size));
  for (const { name } of chosen) await redactor.learn(textOf(store.blobs, name));

  const title = redactor.clean(engine.chats.view(id).title);
  // The window sends the file as one JSON string, so its quotes count twice.
  room = ARCHIVE_LIMIT - SPARE_BYTES - bytesOf(JSON.stringify(visibleJson([title, redactor.clean([...lines])])));
  if (room < 0) throw new Problem(`This chat is too long to export: its events alone are over ${LIMIT_TEXT}.`);
  const renames = new Map<string, string>();
  const blobs: Record<string, string> = {};
  for (const { name } of chosen) {
    const bytes = redactBytes(redactor, Buffer.from(store.blobs.get(name) ?? ''));
    if (!fits(bytes.length)) break;
    const renamed = hash('sha256', bytes);
    renames.set(name, renamed);
    blobs[renamed] = bytes.toString('base64');
  }
  const pictures = [...images].filter((name) => renames.has(name)).length;
  if (pictures > 0) warn(`The file holds ${plural(pictures, 'image')}. Secrets are not removed from those.`);
  const leftOut = smallestFirst.length - renames.size;
  if (leftOut > 0)
    warn(
      `To keep the file within ${LIMIT_TEXT}, it lacks the ${leftOut} largest of the chat's stored files and outputs.`,
    );

  const clean = (own: ChatEvent[]): ChatEvent[] => mapStrings(own, (text) => renames.get(text) ?? redactor.clean(text));
  const { [id]: events, ...children } = Object.fromEntries(
    [...lines].map(([chat, own]) => [chat, replayable(own, clean(own))]),
  );
  return visibleJson({ format: 'junior-chat', version: VERSION, title, events, children, blobs });
}

/** Of the images that the model was given. */
function imageHashesIn(event: ChatEvent): string[] {
  const holder = event.type === 'tool.finished' ? event.result : event;
  const images = event.type === 'task.started' ? imagesOf(event.attachments) : 'images' in holder ? holder.images : [];
  return images?.map(({ hash }) => hash) ?? [];
}

/** Snapshots, git's objects and the files of a merge or a rebase only serve this folder, and cannot be redacted. */
function withoutFolderState(event: ChatEvent): ChatEvent {
  if (event.type === 'tool.started') return { ...event, snapshot: undefined, refs: undefined };
  if (event.type !== 'refs.moved') return event;
  return { ...event, moves: event.moves.flatMap(({ packs: _, ...move }) => (move.ref === 'operation' ? [] : move)) };
}

/** A text with no secret keeps its bytes, and so its encoding. */
function redactBytes(redactor: Redactor, bytes: Buffer): Buffer {
  const text = decodeText(bytes)?.text ?? '';
  const clean = redactor.clean(text);
  return clean === text ? bytes : Buffer.from(clean);
}

/** A request that replayed exactly gets the hash of its redacted form, so that the exported chat replays too. */
function replayable(line: ChatEvent[], redacted: ChatEvent[]): ChatEvent[] {
  const exact = new Set(
    requestsIn(line)
      .filter(isExact)
      .map(({ event }) => event.id),
  );
  for (const { event, request } of requestsIn(redacted))
    if (request && exact.has(event.id)) event.hash = hashRequest(request);
  return redacted;
}

/** The file brings no authority with it: no access to a folder, and no unfinished task whose approvals could act. */
export function importChat({ store, engine, changed }: App, text: string): string {
  const { version, title, events, children, blobs } = parseArchive(text);
  const unclaimed = new Map(Object.entries(children));

  function importLine(title: string, written: z.infer<typeof Line>, owner?: string): string {
    const chat = engine.chats.blank(title, owner === undefined).id;
    const ids = new Map<number, number>();
    const childIds = new Map<string, string>();
    let [head, state]: [number | null, State] = [null, INITIAL];
    function add(body: EventBody, at?: number): number {
      const event = store.log.insert(chat, head, body, at);
      [head, state] = [event.id, reduce(state, event)];
      return event.id;
    }

    /** Every id in the file gets a new one, so that none can name what is here already. */
    function disarm(body: EventBody): EventBody {
      if (body.type === 'chat.opened') return { type: 'chat.opened', grant: body.grant, owner };
      // Another person's goal is not the user's own command.
      if (body.type === 'task.started') return { ...body, until: undefined };
      if (body.type === 'goal.set') return { ...body, goal: { ...body.goal, from: 'checks' } };
      if (body.type === 'command.released')
        return { type: 'notice.raised', text: `Let out of the sandbox: ${body.command}` };
      if (body.type === 'chat.rewound') {
        const to = ids.get(body.to) ?? head ?? 0;
        return { ...body, to, undo: ids.get(body.undo) ?? to };
      }
      if (body.type === 'child.started') {
        const line = unclaimed.get(body.child) ?? [];
        unclaimed.delete(body.child);
        childIds.set(body.child, importLine(body.label, line, chat));
      }
      if (body.type === 'tool.finished' && body.result.child)
        return { ...body, result: { ...body.result, child: childIds.get(body.result.child) } };
      return 'child' in body ? { ...body, child: childIds.get(body.child) ?? '' } : body;
    }

    for (const [index, { id, at, ...fields }] of written.entries()) {
      const checked = EventBody.safeParse(fields);
      if (!checked.success)
        throw new Problem(`Event ${index + 1} of this file is damaged:\n${z.prettifyError(checked.error)}`);
      ids.set(id, add(disarm(checked.data), at));
    }
    if (state.task) add(withFinalWords(state, ending(store.blobs, state.task, 'replaced')));
    if (head !== null) store.chats.move(chat, head, overviewOf(state));
    return chat;
  }

  const id = store.transaction(() => {
    for (const base64 of Object.values(blobs)) store.blobs.put(Buffer.from(base64, 'base64'));
    return importLine(title, version === 1 ? upgradeLine(events) : events);
  });
  changed('chats');
  return id;
}

function parseArchive(text: string): z.infer<typeof Archive> {
  if (text.length > ARCHIVE_LIMIT) throw new Problem(`An exported chat may be at most ${LIMIT_TEXT}.`);
  const json = tryJson(text.trim());
  if (json === undefined) throw new Problem('This is not an exported chat, or it was cut short: it is not whole JSON.');
  const header = Header.safeParse(json);
  if (!header.success) throw new Problem('This file is not a chat that Junior exported.');
  if (header.data.version > VERSION)
    throw new Problem('This chat was exported by a newer version of Junior. Update Junior to import it.');
  const archive = Archive.safeParse(json);
  if (!archive.success) throw new Problem(`This exported chat is damaged:\n${z.prettifyError(archive.error)}`);
  return archive.data;
}
