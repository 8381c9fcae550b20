import type { App } from '../../app/app.ts';
import { fullName } from '../../code/names.ts';
import type { codeRequests } from '../../protocol/code.ts';
import type { Handlers } from '../../protocol/request.ts';
import { timelineOf } from '../../view/timeline.ts';
import { toolsAt } from '../chat-feed.ts';
import { grantOf } from './folders.ts';

const COMPLETIONS = 8;
const LEAST_TYPED = 2;
/** Each letter that is typed asks again. */
const TYPING_MS = 300;

export function codeRoutes(app: App): Handlers<typeof codeRequests> {
  const { symbols, servers } = app.code;
  const granted = (folder: string): string => grantOf(app, folder).folder;
  return {
    'symbol/complete'({ folder, query }) {
      const root = granted(folder);
      symbols.buildSoon(root, TYPING_MS);
      if (query.length < LEAST_TYPED) return [];
      const [owner, start] = [query.slice(0, query.lastIndexOf('.') + 1), query.slice(query.lastIndexOf('.') + 1)];
      const found = symbols.peek((index) => index.completions(root, owner.slice(0, -1), start, COMPLETIONS)) ?? [];
      return found.map((one) => ({ name: fullName(one), path: one.path, line: one.line }));
    },
    'explorer/steps'({ chat }) {
      const { log, chats } = app.store;
      const head = chats.get(chat)?.head ?? null;
      return timelineOf(log.line(head), toolsAt(log, head)).rows;
    },
    'language/list': ({ folder }) => servers.list(granted(folder)),
    'language/log': ({ folder, language }) => servers.log(granted(folder), language),
    'language/stop': ({ folder, language }) => servers.stop(granted(folder), language),
    'language/install': ({ language }) => servers.install(language),
  };
}
