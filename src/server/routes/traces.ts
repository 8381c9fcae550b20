import type { App } from '../../engine/app.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { traceRequests } from '../../protocol/traces.ts';

export function traceRoutes(_app: App): Handlers<typeof traceRequests> {
  return {};
}
