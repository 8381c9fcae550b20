/** Runs a task again from one of its model calls, in a new chat. It works on a private copy, so both runs stand. */

import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { App } from '../app/app.ts';
import { chatModels } from '../engine/chat-models.ts';
import { refuseChild } from '../engine/chats.ts';
import { grantInForce } from '../engine/halt.ts';
import { openChatPlace } from '../engine/resources.ts';
import { apiRoots } from '../model/address.ts';
import { Problem } from '../protocol/problem.ts';
import type { RecordTable } from '../protocol/storage.ts';
import type { Store } from '../store/store.ts';
import type { Moment } from '../workspace/place.ts';

type Rerun = { chat: string; span: number; text?: string; model?: string; baseUrl?: string };

/** The chat that each rerun came from. */
export function originals(store: Store): RecordTable<string> {
  return store.records('rerun-of', z.string());
}

export async function rerun({ store, engine }: App, { chat, span, text, model, baseUrl }: Rerun): Promise<string> {
  const source = engine.chats.get(chat);
  refuseChild(source);
  const requested = store.log.line(source.head).find(({ id }) => id === span);
  if (requested?.type !== 'model.requested' || requested.parent === null)
    throw new Problem('A task can be run again only from one of its model calls.');
  // Throws for what is no address, before anything is made.
  if (baseUrl) apiRoots(baseUrl);
  const { grant } = source.state;
  if (grant && !existsSync(grant.folder)) {
    const advice = 'Put it back; or, if this is an eval round, run its case again.';
    throw new Problem(`A rerun copies the folder ${grant.folder}, which is not there. ${advice}`);
  }
  grantInForce(store, source.state);

  const fork = engine.chats.blank(`${engine.chats.view(chat).title} (rerun)`);
  const copy = grant && { folder: grant.folder, access: grant.access === 'read' ? grant.access : ('sandbox' as const) };
  try {
    const journal = store.log.journal(chat).filter(({ by }) => by !== 'applied');
    const moment = (): Moment => ({
      done: journal.flatMap(({ id, changes }) => (id < span ? changes : [])),
      undone: journal.flatMap(({ id, changes }) => (id < span ? [] : changes)),
    });
    if (copy) await openChatPlace(engine, fork.id, copy, moment);
  } catch (error) {
    await engine.remove(fork.id);
    throw error;
  }
  originals(store).put(fork.id, chat);
  if (model || baseUrl) chatModels(store).put(fork.id, { model: model || undefined, baseUrl: baseUrl || undefined });
  fork.branch(
    requested.parent,
    { type: 'chat.opened', grant: copy, own: true },
    ...(text ? [{ type: 'request.edited', text } as const] : []),
  );
  engine.resume(fork.id);
  return fork.id;
}
