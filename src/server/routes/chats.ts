import { contextUse } from '../../agent/context.ts';
import type { App } from '../../app/app.ts';
import { takeAttempt, tryAgain } from '../../attempts/requests.ts';
import { expanded } from '../../commands/commands.ts';
import { imageAttachment } from '../../engine/attachments.ts';
import { deleteChat, previewDelete, purgeDeleted } from '../../engine/deleting.ts';
import { applyCopy, catchUp, journalSaves, previewApply } from '../../engine/rewind/apply.ts';
import { previewRevert, revert } from '../../engine/rewind/commits.ts';
import { fork } from '../../engine/rewind/fork.ts';
import { changesOf, checkpointsOf } from '../../engine/rewind/history.ts';
import { outcomeOf, previewRewind, rewind } from '../../engine/rewind/rewind.ts';
import { earlierVersions } from '../../engine/rewind/versions.ts';
import type { chatRequests } from '../../protocol/chats.ts';
import { Problem } from '../../protocol/problem.ts';
import type { Handlers } from '../../protocol/request.ts';
import { countFiles, type rewindRequests } from '../../protocol/rewind.ts';
import { dataUrlOf } from '../../system/images.ts';
import { STANDING_EVENTS, standingIn } from '../../view/attempts.ts';
import { CHECK_EVENTS, checksOf } from '../../view/checks.ts';
import { timelineOf } from '../../view/timeline.ts';
import { diffOf } from '../../workspace/journal.ts';
import { pageTo, toolsAt } from '../chat-feed.ts';
import { reopenTask } from '../reopen.ts';
import { grantOf } from './folders.ts';

export function chatRoutes(app: App): Handlers<Omit<typeof chatRequests, 'chat/open'>> {
  const { engine, store } = app;
  const { chats } = engine;
  const { log } = store;
  const headOf = (chat: string): number | null => store.chats.get(chat)?.head ?? null;

  return {
    'chat/list': ({ query }) =>
      chats.list(query).map(({ id, title, grant, status, held, form, updated }) => ({
        id,
        title,
        grant,
        status: held || form ? 'waiting' : status,
        hasJob:
          engine.runner
            .placeOf(id)
            ?.shell.jobs.list()
            .some(({ running }) => running) ?? false,
        updated,
      })),
    'chat/create': ({ folder }) => chats.view(chats.create(folder === null ? null : grantOf(app, folder)).id),
    'chat/earlier': ({ chat, before }) => {
      const events = pageTo(log, before);
      return { rows: timelineOf(events, toolsAt(log, headOf(chat))).rows, before: events[0]?.parent ?? null };
    },
    'chat/checks': ({ chat }) => checksOf(log.lineOfTypes(headOf(chat), [...CHECK_EVENTS])),
    'chat/checkpoints': ({ chat }) => checkpointsOf(store, { id: chat, head: headOf(chat) }),
    'chat/rename': ({ chat, title }) => chats.rename(chat, title),
    'chat/contents': ({ chat }) => previewDelete(engine, chat),
    'chat/delete': ({ chat }) => deleteChat(engine, chat),
    'chat/deleted': () => chats.deleted(),
    'chat/restore': ({ chat }) => chats.setDeleted(chats.get(chat).id, null),
    'chat/purge': ({ chat }) => {
      if (!chats.deleted().some(({ id }) => id === chat)) throw new Problem('That chat has been restored meanwhile.');
      return engine.remove(chat);
    },
    'chat/attach': ({ chat, folder }) => {
      const { grant } = chats.view(chat);
      if (grant) throw new Problem(`This chat already works in ${grant.folder}. Start a new chat for another folder.`);
      return engine.setGrant(chat, grantOf(app, folder));
    },
    'chat/send': async ({ chat, ...message }) => {
      // Room is made before the task needs it. A chat that cannot be removed now is tried again at the next message.
      await purgeDeleted(engine).catch(() => undefined);
      engine.send(chat, await expanded(app, chat, message));
    },
    'chat/warm': ({ folder }) => engine.warm(folder === null ? null : grantOf(app, folder).folder),
    'chat/context': ({ chat }) => contextUse(chats.get(chat).state),
    'chat/changes': ({ chat, checkpoint }) => changesOf(store, { id: chat, head: headOf(chat) }, checkpoint),

    'task/decide': ({ chat, approval, decision, undo }) => engine.decide(chat, approval, decision, undo),
    'access/answer': ({ chat, held, scope }) => chats.questions.answer(chat, held, scope),
    'form/answer': ({ chat, form, answer }) => chats.forms.answer(chat, form, answer),
    'task/stop': ({ chat }) => engine.stop(chat),
    'task/resume': ({ chat }) => engine.resume(chat),
    'task/drop': ({ chat }) => engine.drop(chat),
    'task/reopen': ({ chat }) => reopenTask(app, chat),
    'attempts/start': ({ chat, from, count }) => tryAgain(engine, chat, from, count),
    'attempts/standing': ({ chat, round }) => standingIn(log.lineOfTypes(headOf(chat), [...STANDING_EVENTS]), round),
    'attempts/take': ({ chat, round, number }) => takeAttempt(engine, chat, round, number),
    'command/retry': ({ chat, event, allow }) => engine.retryCommand(chat, event, allow),

    'change/diff': ({ change }) => diffOf(store.blobs, change),
    'image/add': ({ name, data }) => imageAttachment(store.blobs, name, Buffer.from(data, 'base64')),
    'image/url': (image) => {
      const url = dataUrlOf(store.blobs, image);
      if (!url) throw new Problem('That image is no longer stored.');
      return url;
    },
    'blob/text': ({ hash }) => {
      const bytes = store.blobs.get(hash);
      if (!bytes) throw new Problem('That text is no longer stored.');
      return new TextDecoder().decode(bytes);
    },
  };
}

export function rewindRoutes({ engine }: App): Handlers<typeof rewindRequests> {
  return {
    'rewind/preview': (request) => previewRewind(engine, request),
    'rewind/run': (request) => rewind(engine, request),
    'rewind/fork': (request) => fork(engine, request),
    'rewind/outcome': (request) => outcomeOf(engine, request.chat, request.rewind),
    'rewind/versions': async ({ chat }) => {
      await catchUp(engine, chat);
      return earlierVersions(engine.services, engine.chats.get(chat));
    },
    'commit/preview': ({ chat, commit }) => previewRevert(engine, chat, commit),
    'commit/revert': ({ chat, commit, digest }) => revert(engine, chat, commit, digest),
    'copy/pending': async ({ chat }) => {
      await journalSaves(engine, chat);
      const preview = previewApply(engine, chat);
      return { files: countFiles(preview), conflicts: preview.conflicts.length, applied: preview.applied };
    },
    'copy/preview': async ({ chat, paths, undo }) => {
      await catchUp(engine, chat);
      return previewApply(engine, chat, paths, undo);
    },
    'copy/apply': (request) => applyCopy(engine, request),
  };
}
