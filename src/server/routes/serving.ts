import type { App } from '../../engine/app.ts';
import type { Handlers } from '../../protocol/request.ts';
import type { servingRequests } from '../../protocol/serving.ts';

export function servingRoutes(app: App): Handlers<typeof servingRequests> {
  return app.serving.requests;
}
