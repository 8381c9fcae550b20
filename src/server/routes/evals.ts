import type { App } from '../../engine/app.ts';
import type { evalRequests } from '../../protocol/evals.ts';
import type { Handlers } from '../../protocol/request.ts';

export function evalRoutes(_app: App): Handlers<typeof evalRequests> {
  return {};
}
