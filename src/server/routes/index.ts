import type { App } from '../../app/app.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { requests } from '../../protocol/wire.ts';
import { chatRoutes } from './chats.ts';
import { evalRoutes } from './evals.ts';
import { folderRoutes } from './folders.ts';
import { harnessRoutes } from './harness.ts';
import { hookRoutes } from './hooks.ts';
import { outsideServerRoutes } from './outside-servers.ts';
import { rewindRoutes } from './rewind.ts';
import { settingsRoutes } from './settings.ts';
import { traceRoutes } from './traces.ts';

/** Each connection answers `chat/open` itself. */
export type Routes = Handlers<Omit<typeof requests, 'chat/open'>>;

export function routes(app: App): Routes {
  return {
    ...chatRoutes(app),
    ...folderRoutes(app),
    ...settingsRoutes(app),
    ...rewindRoutes(app),
    ...app.serving.requests,
    ...outsideServerRoutes(app),
    ...hookRoutes(app),
    ...harnessRoutes(app),
    ...traceRoutes(app),
    ...evalRoutes(app),
  };
}
