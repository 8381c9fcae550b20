import type { z } from 'zod';
import { type Activity, type ChatView, chatRequests, folderRequests, settingsRequests } from './chats.ts';
import { evalRequests } from './evals.ts';
import type { ChatEvent } from './events.ts';
import { harnessRequests } from './harness.ts';
import { hookRequests } from './hooks.ts';
import { outsideServerRequests } from './outside-servers.ts';
import type { RequestSpec } from './request.ts';
import { rewindRequests } from './rewind.ts';
import { servingRequests } from './serving.ts';
import { traceRequests } from './traces.ts';

/** The one protocol between the window and the engine: JSON over a WebSocket at `/ws?token=…`. */
export const requests = {
  ...chatRequests,
  ...folderRequests,
  ...settingsRequests,
  ...rewindRequests,
  ...servingRequests,
  ...outsideServerRequests,
  ...hookRequests,
  ...harnessRequests,
  ...traceRequests,
  ...evalRequests,
};

export type RequestName = keyof typeof requests;
export type ParamsOf<Name extends RequestName> = z.input<(typeof requests)[Name]['params']>;
export type ResultOf<Name extends RequestName> =
  (typeof requests)[Name] extends RequestSpec<z.ZodType, infer Result> ? Result : never;

/** What a `changed` notice can be about. The window asks again for whatever it shows of that. */
export type Topic = 'chats' | 'grants' | 'settings' | 'memory' | 'models' | 'servers' | 'jobs' | 'harness' | 'evals';

export type Notice =
  /** If the first event's parent is not the last event that the client holds, the head moved: open the chat again. */
  | { notice: 'chat'; chat: string; events: ChatEvent[]; view: ChatView }
  | { notice: 'activity'; chat: string; activity: Activity | null }
  | { notice: 'changed'; topic: Topic };

export type ClientMessage = { id: number; name: RequestName; params: unknown };
export type ServerMessage = { id: number; result: unknown } | { id: number; error: string; detail?: string } | Notice;
