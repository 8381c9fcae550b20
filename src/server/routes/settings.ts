import { PROMPTS } from '../../agent/prompts.ts';
import type { App } from '../../app/app.ts';
import type { settingsRequests } from '../../protocol/chats.ts';
import type { Handlers } from '../../protocol/request.ts';

export function settingsRoutes({ store, changed }: App): Handlers<typeof settingsRequests> {
  return {
    'settings/get': () => store.settings.get(),
    'settings/set': (settings) => {
      store.settings.set(settings);
      changed('settings');
      return settings;
    },
    'prompt/list': () => PROMPTS,
    'memory/list': () => store.memory.list(),
    'memory/set': (memory) => {
      store.memory.put(memory.id, memory);
      changed('memory');
    },
    'memory/delete': ({ id }) => {
      store.memory.delete(id);
      changed('memory');
    },
  };
}
