/** Runs a task again from one of its model calls, in a new chat. It works on a private copy, so both runs stand. */
import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { App } from '../app/app.ts';
import { chatModels } from '../engine/chat-models.ts';
import type { EventOf } from '../protocol/events.ts';
import type { FileVersion } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { RecordTable } from '../protocol/storage.ts';
import type { Store } from '../store/store.ts';
import { applyChanges, changeOf, versionOnDisk } from '../workspace/journal.ts';

type Rerun = { chat: string; span: number; text?: string; model?: string; baseUrl?: string };

/** The chat that each rerun came from. */
export function originals(store: Store): RecordTable<string> {
  return store.records('rerun-of', z.string());
}

export async function rerun({ store, engine }: App, { chat, span, text, model, baseUrl }: Rerun): Promise<string> {
  const source = engine.chats.get(chat);
  const requested = store.log.line(source.head).find(({ id }) => id === span);
  if (requested?.type !== 'model.requested' || requested.parent === null)
    throw new Problem('A task can be run again only from one of its model calls.');
  const { grant, ownGrant } = source.state;
  if (grant && !existsSync(grant.folder)) {
    const advice = 'Put it back; or, if this is an eval round, run its case again.';
    throw new Problem(`A rerun copies the folder ${grant.folder}, which is not there. ${advice}`);
  }
  if (grant && !ownGrant && !store.grants.get(grant.folder))
    throw new Problem(`Junior has no access to ${grant.folder}. Grant the folder first.`);

  const fork = engine.chats.blank(`${engine.chats.view(chat).title} (rerun)`);
  const copy = grant && { folder: grant.folder, access: grant.access === 'read' ? grant.access : ('sandbox' as const) };
  fork.branch(
    requested.parent,
    { type: 'chat.opened', grant: copy, own: true },
    ...(text ? [{ type: 'request.edited', text } as const] : []),
  );
  originals(store).put(fork.id, chat);
  if (model || baseUrl) chatModels(store).put(fork.id, { model: model || undefined, baseUrl: baseUrl || undefined });
  try {
    await engine.runner.exclusively(fork.id, ({ project }) => {
      if (project?.grant.access !== 'sandbox') return;
      const { workspace } = project;
      const wanted = [...versionsAt(store.log.journal(chat), span)];
      const changes = wanted.map(([path, version]) =>
        changeOf(workspace, path, versionOnDisk(workspace, path), version),
      );
      applyChanges(
        workspace,
        changes.filter(({ before, after }) => before?.hash !== after?.hash),
      );
    });
  } catch (error) {
    await engine.remove(fork.id);
    throw error;
  }
  engine.resume(fork.id);
  return fork.id;
}

/** Every file that the journal knows, as it was just before an event. */
function versionsAt(journal: EventOf<'files.changed'>[], event: number): Map<string, FileVersion | null> {
  const versions = new Map<string, FileVersion | null>();
  for (const { id, changes } of journal.filter(({ by }) => by !== 'applied')) {
    for (const { path, before, after } of changes) {
      if (id < event) versions.set(path, after);
      else if (!versions.has(path)) versions.set(path, before);
    }
  }
  return versions;
}
