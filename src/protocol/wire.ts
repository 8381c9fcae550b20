import type { z } from 'zod';
import { type Activity, type ChatView, chatRequests, type OpenedChat } from './chats.ts';
import { codeRequests } from './code.ts';
import { commandRequests } from './commands.ts';
import { type Draft, draftRequests } from './drafts.ts';
import { evalRequests } from './evals.ts';
import type { ChatEvent } from './events.ts';
import { harnessRequests } from './harness.ts';
import { hookRequests } from './hooks.ts';
import { outsideServerRequests } from './outside-servers.ts';
import type { RequestSpec } from './request.ts';
import { rewindRequests } from './rewind.ts';
import { servingRequests } from './serving.ts';
import { folderRequests, settingsRequests } from './settings-requests.ts';
import type { Row, Timeline } from './timeline.ts';
import { traceRequests } from './traces.ts';

/** The one protocol between the window and the engine: JSON over a WebSocket at `/ws?token=…`. */
export const requests = {
  ...chatRequests,
  ...commandRequests,
  ...draftRequests,
  ...folderRequests,
  ...settingsRequests,
  ...rewindRequests,
  ...servingRequests,
  ...outsideServerRequests,
  ...hookRequests,
  ...harnessRequests,
  ...codeRequests,
  ...traceRequests,
  ...evalRequests,
};

export type RequestName = keyof typeof requests;
export type ParamsOf<Name extends RequestName> = z.input<(typeof requests)[Name]['params']>;
export type ResultOf<Name extends RequestName> =
  (typeof requests)[Name] extends RequestSpec<z.ZodType, infer Result> ? Result : never;

/** What a `changed` notice can be about. The window asks again for whatever it shows of that. */
export type Topic =
  'chats' | 'grants' | 'settings' | 'memory' | 'models' | 'servers' | 'jobs' | 'harness' | 'languages' | 'evals';

/** What the engine tells its own process. */
export type Notice =
  | { notice: 'chat'; chat: string; events: ChatEvent[]; view: ChatView }
  | { notice: 'activity'; chat: string; activity: Activity | null }
  | { notice: 'draft'; draft: Draft }
  | { notice: 'changed'; topic: Topic };

/** What a window is told. In place of a chat's events it gets their `types`, and what they fold into. */
export type WindowNotice =
  | Exclude<Notice, { notice: 'chat' }>
  /** The head moved, as in a rewind. */
  | { notice: 'reopened'; types: ChatEvent['type'][]; chat: OpenedChat }
  /** `rows` replace those whose id is `from` or later. A row that has not changed is given by its key. */
  | ({ notice: 'timeline'; types: ChatEvent['type'][]; view: ChatView; from: number; rows: (Row | string)[] } & Omit<
      Timeline,
      'rows'
    >);

export type ClientMessage = { id: number; name: RequestName; params: unknown };
export type ServerMessage =
  { id: number; result: unknown } | { id: number; error: string; detail?: string } | WindowNotice;
