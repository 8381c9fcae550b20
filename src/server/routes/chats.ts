import { contextUse } from '../../agent/context.ts';
import type { App } from '../../app/app.ts';
import type { chatRequests } from '../../protocol/chats.ts';
import { type ChatEvent, isCheckpoint } from '../../protocol/events.ts';
import type { FileChange } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import type { Handlers } from '../../protocol/request.ts';
import { diffOf, netChanges } from '../../workspace/journal.ts';
import { grantOf } from './folders.ts';

const PAGE = 150;

export function chatRoutes(app: App): Handlers<typeof chatRequests> {
  const { engine, store } = app;
  const { chats } = engine;
  return {
    'chat/list': ({ query }) =>
      chats.list(query).map(({ id, title, grant, status, updated }) => ({ id, title, grant, status, updated })),
    'chat/create': ({ folder }) => chats.view(chats.create(folder === null ? null : grantOf(app, folder)).id),
    'chat/open': ({ chat, after }) => {
      const view = chats.view(chat);
      const page = store.lineOf(chat, PAGE);
      const seen = page.findIndex(({ id }) => id === after);
      return { view, events: page.slice(seen + 1), reset: seen < 0, activity: engine.activities.current(chat) };
    },
    'chat/earlier': ({ before }) => store.log.line(store.log.get(before)?.parent ?? null, PAGE),
    'chat/rename': ({ chat, title }) => chats.rename(chat, title),
    'chat/delete': ({ chat }) => engine.remove(chat),
    'chat/attach': ({ chat, folder }) => {
      const { grant, status } = chats.view(chat);
      if (grant) throw new Problem(`This chat already works in ${grant.folder}. Start a new chat for another folder.`);
      if (status !== 'idle') throw new Problem('Finish or end this chat’s task before giving it a folder.');
      engine.runner.advance(chat, (opened) => opened.append({ type: 'chat.opened', grant: grantOf(app, folder) }));
    },
    'chat/send': ({ chat, ...message }) => engine.send(chat, message),
    'chat/warm': ({ folder }) => engine.warm(folder === null ? null : grantOf(app, folder).folder),
    'chat/context': ({ chat }) => contextUse(chats.get(chat).state),
    'chat/changes': ({ chat, checkpoint }) => {
      const events = checkpoint === undefined ? store.log.journal(chat) : within(store.lineOf(chat), checkpoint);
      return netChanges(store.blobs, events.flatMap(changesIn));
    },

    'task/decide': ({ chat, approval, decision }) => engine.decide(chat, approval, decision),
    'task/stop': ({ chat }) => engine.stop(chat),
    'task/resume': ({ chat }) => engine.resume(chat),
    'task/drop': ({ chat }) => engine.drop(chat),
    'command/retry': ({ chat, event, allow }) => engine.retryCommand(chat, event, allow),

    'change/diff': ({ change }) => diffOf(store.blobs, change),
    'blob/text': ({ hash }) => {
      const bytes = store.blobs.get(hash);
      if (!bytes) throw new Problem('That text is no longer stored.');
      return new TextDecoder().decode(bytes);
    },
  };
}

function changesIn(event: ChatEvent): FileChange[] {
  return event.type === 'files.changed' && event.by !== 'applied' ? event.changes : [];
}

/** The events of the task or step that a checkpoint starts. */
function within(line: ChatEvent[], checkpoint: number): ChatEvent[] {
  const [start, ...rest] = line.filter(({ id }) => id >= checkpoint);
  const end = rest.findIndex(
    (event) => event.type === 'task.finished' || (start?.type === 'step.started' && isCheckpoint(event)),
  );
  return end < 0 ? rest : rest.slice(0, end);
}
