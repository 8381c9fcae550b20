import type { App } from '../../engine/app.ts';
import type { harnessRequests } from '../../protocol/harness.ts';
import type { Handlers } from '../../protocol/request.ts';

export function harnessRoutes(_app: App): Handlers<typeof harnessRequests> {
  return {};
}
