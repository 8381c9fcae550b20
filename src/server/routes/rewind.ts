import type { App } from '../../engine/app.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { rewindRequests } from '../../protocol/rewind.ts';

export function rewindRoutes(_app: App): Handlers<typeof rewindRequests> {
  return {};
}
