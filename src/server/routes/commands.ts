import type { App } from '../../app/app.ts';
import { compactChat, modelsOnOffer, switchModel } from '../../commands/built-in.ts';
import { listCommands, readMessage } from '../../commands/commands.ts';
import { completeResource } from '../../commands/mentions.ts';
import { trustLines } from '../../commands/shell-lines.ts';
import type { commandRequests } from '../../protocol/commands.ts';
import type { Handlers } from '../../protocol/request.ts';

export function commandRoutes(app: App): Handlers<typeof commandRequests> {
  // A chat that began in a terminal has a grant of its own, which is not a stored one.
  const known = (folder: string | null): string | null =>
    folder !== null &&
    (app.store.grants.get(folder) || app.engine.chats.list().some(({ grant }) => grant?.folder === folder))
      ? folder
      : null;
  return {
    'command/list': ({ folder }) => listCommands(app, known(folder)),
    'command/read': ({ folder, text }) => readMessage(app, known(folder), text),
    'command/trust': ({ digest }) => trustLines(app.store, digest),
    'resource/complete': ({ folder, query }) => completeResource(app, known(folder), query),
    'chat/compact': ({ chat, keep }) => compactChat(app, chat, keep),
    'models/switch': async ({ name }) => switchModel(await modelsOnOffer(app), name),
  };
}
