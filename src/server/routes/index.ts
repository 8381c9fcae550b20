import type { App } from '../../app/app.ts';
import { evalRequests } from '../../protocol/evals.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { requests } from '../../protocol/wire.ts';
import { chatRoutes, rewindRoutes } from './chats.ts';
import { codeRoutes } from './code.ts';
import { commandRoutes } from './commands.ts';
import { draftRoutes } from './drafts.ts';
import { folderRoutes } from './folders.ts';
import { harnessRoutes } from './harness.ts';
import { outsideServerRoutes } from './outside-servers.ts';
import { settingsRoutes } from './settings.ts';
import { traceRoutes } from './traces.ts';

/** Each connection answers `chat/open` itself. */
export type Routes = Handlers<Omit<typeof requests, 'chat/open'>>;

export function routes(app: App): Routes {
  return {
    ...chatRoutes(app),
    ...commandRoutes(app),
    ...draftRoutes(app),
    ...folderRoutes(app),
    ...settingsRoutes(app),
    ...rewindRoutes(app),
    ...app.serving.requests,
    ...outsideServerRoutes(app),
    ...harnessRoutes(app),
    ...codeRoutes(app),
    ...traceRoutes(app),
    ...evalRoutes(app),
  };
}

type EvalRoutes = Handlers<typeof evalRequests>;

/** The evals code loads when the window first asks for it. */
function evalRoutes(app: App): EvalRoutes {
  let opened: Promise<EvalRoutes> | undefined;
  const loaded = (): Promise<EvalRoutes> =>
    (opened ??= import('../../evals/routes.ts').then(({ openEvalRoutes }) => openEvalRoutes(app)));
  const names = Object.keys(evalRequests) as (keyof EvalRoutes)[];
  return Object.fromEntries(
    names.map((name) => [name, async (params: never) => (await loaded())[name](params)]),
  ) as EvalRoutes;
}
