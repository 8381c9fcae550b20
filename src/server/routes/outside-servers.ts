import type { App } from '../../engine/app.ts';
import type { outsideServerRequests } from '../../protocol/outside-servers.ts';
import type { Handlers } from '../../protocol/request.ts';

export function outsideServerRoutes(_app: App): Handlers<typeof outsideServerRequests> {
  return {};
}
