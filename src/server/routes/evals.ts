import type { App } from '../../app/app.ts';
import type { evalRequests } from '../../protocol/evals.ts';
import type { Handlers } from '../../protocol/request.ts';

type Routes = Handlers<typeof evalRequests>;

/** The evals code loads when the window first asks for it. */
export function evalRoutes(app: App): Routes {
  let opened: Promise<Routes> | undefined;
  const desk = (): Promise<Routes> => (opened ??= import('../../evals/desk.ts').then(({ openDesk }) => openDesk(app)));
  return {
    'eval/cases': async (params) => (await desk())['eval/cases'](params),
    'eval/list': async (params) => (await desk())['eval/list'](params),
    'eval/report': async (params) => (await desk())['eval/report'](params),
    'eval/compare': async (params) => (await desk())['eval/compare'](params),
    'eval/start': async (params) => (await desk())['eval/start'](params),
    'eval/resume': async (params) => (await desk())['eval/resume'](params),
    'eval/cancel': async (params) => (await desk())['eval/cancel'](params),
    'eval/delete': async (params) => (await desk())['eval/delete'](params),
    'eval/save-case': async (params) => (await desk())['eval/save-case'](params),
  };
}
