/** What `@` names in a message: a file of the project, or a resource of an MCP server. */

import { basename } from 'node:path';
import type { App } from '../app/app.ts';
import { attachmentOf, fileAttachment } from '../engine/attachments.ts';
import { sideInUse, workspaceOf } from '../engine/rewind/files.ts';
import type { ResourceInfo } from '../protocol/commands.ts';
import type { Attachment } from '../protocol/events.ts';
import { isImageName } from '../protocol/images.ts';
import { Problem, unlessFailed } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import { statOf } from '../system/files.ts';
import { guardsIn } from '../system/guarded.ts';
import { listFiles } from '../workspace/listing.ts';
import { resolveInside } from '../workspace/paths.ts';
import { secretsOf } from '../workspace/secrets/project.ts';

const COMPLETIONS = 20;
const FILES_SEARCHED = 50_000;
const MOST_MENTIONS = 20;

/** A letter or a digit before the sign makes it an address. A sentence's own marks are no part of a name. */
export function mentionsIn(text: string): string[] {
  const found = [...text.matchAll(/(?<![\w.])@(?:"([^"\n]+)"|([^\s，。；！？]+))/g)];
  const names = found.map(([, quoted, bare = '']) => quoted ?? bare.replace(/[.,;:!?)`'"]+$/, ''));
  return [...new Set(names)].slice(0, MOST_MENTIONS);
}

export async function completeFile(folder: string, query: string): Promise<string[]> {
  const wanted = query.toLowerCase();
  const files = await listFiles(folder, { limit: FILES_SEARCHED });
  const rank = (path: string): number => (basename(path).toLowerCase().startsWith(wanted) ? 0 : 1_000) + path.length;
  return files
    .filter((path) => path.toLowerCase().includes(wanted))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, COMPLETIONS);
}

/** Starts the folder's servers, and does not wait for them: a `servers` notice says when they have more to offer. */
export function wakeServers({ outside }: App, folder: string | null): void {
  const isIdle = outside.list(folder ? [folder] : []).servers.some(({ status }) => status === 'idle');
  // The next task reports whatever went wrong.
  if (isIdle) outside.start(folder).catch(() => undefined);
}

export function completeResource(app: App, folder: string | null, query: string): ResourceInfo[] {
  wakeServers(app, folder);
  const all = [...app.outside.connections(folder)].flatMap(([server, connection]) =>
    connection.offers().resources.map(({ uri, name, title = name }) => ({ name: `${server}:${uri}`, title })),
  );
  const wanted = query.toLowerCase();
  return all.filter(({ name, title }) => `${name} ${title}`.toLowerCase().includes(wanted)).slice(0, COMPLETIONS);
}

export function resourceAttachment(
  blobs: Blobs,
  name: string,
  content: { text: string } | { blob: string },
): Promise<Attachment> {
  return 'text' in content
    ? Promise.resolve({ name, text: content.text })
    : attachmentOf(blobs, name, Buffer.from(content.blob, 'base64'));
}

async function resourcesOf({ outside, store }: App, folder: string | null, mention: string): Promise<Attachment[]> {
  // A resource's own address has a colon too, which tells it from `@name:line`.
  if (!/^[^:]+:[^:]+:/.test(mention)) return [];
  const { servers } = outside.list(folder ? [folder] : []);
  const server = servers.findLast(({ name }) => mention.startsWith(`${name}:`))?.name;
  if (server === undefined) return [];
  await outside.start(folder);
  const connection = outside.connections(folder).get(server);
  if (!connection) throw new Problem(`The MCP server ${server} is switched off, or not trusted.`);
  const { contents } = await connection.ask((client) => client.readResource({ uri: mention.slice(server.length + 1) }));
  return Promise.all(contents.map((content) => resourceAttachment(store.blobs, `${server}:${content.uri}`, content)));
}

/** Of the project's files, only images, unless `withText`: the brief looks up the code that a request names. */
export async function mentioned(app: App, id: string, text: string, withText: boolean): Promise<Attachment[]> {
  const { engine, store } = app;
  const chat = engine.chats.get(id);
  const folder = chat.state.grant?.folder ?? null;
  const attachments: Attachment[] = [];
  for (const name of mentionsIn(text)) {
    attachments.push(...(await resourcesOf(app, folder, name)));
    if (!folder || !(withText || isImageName(name))) continue;
    // A private copy is made only with the chat's first task.
    const root = unlessFailed(() => workspaceOf(engine.services, chat, sideInUse(chat)).root) ?? folder;
    const place = unlessFailed(() => resolveInside(root, name));
    if (!place || !statOf(place.absolute)?.isFile()) continue;
    // The model can still ask for it, and then so is the user.
    if ([name, place.relative].some((path) => guardsIn(folder)(path) === 'secret')) continue;
    attachments.push(await fileAttachment(store.blobs, place.relative, place.absolute));
  }
  const mask = (given: string): string => (folder ? secretsOf(folder).masks().mask(given) : given);
  return attachments.map((one) => ({ ...one, text: mask(one.text) }));
}
