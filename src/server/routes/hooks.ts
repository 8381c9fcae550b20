import type { App } from '../../engine/app.ts';
import type { hookRequests } from '../../protocol/hooks.ts';
import type { Handlers } from '../../protocol/request.ts';

export function hookRoutes(_app: App): Handlers<typeof hookRequests> {
  return {};
}
