/** What the window can ask about a project's code: its symbols, and its language servers. */
import { z } from 'zod';
import { request } from './request.ts';
import type { Row } from './timeline.ts';

/** `idle`: it is there, and starts when it is needed. */
export type LanguageServerState = 'off' | 'missing' | 'idle' | 'starting' | 'running' | 'failed';

/** `install` is the command that Junior would run for a missing one. `own` marks a server from the user's settings. */
export type LanguageServerView = {
  language: string;
  extensions: string[];
  state: LanguageServerState;
  command?: string;
  why?: string;
  install?: string;
  own: boolean;
  hasLog: boolean;
};

export const LANGUAGE_SERVER_STATES: Record<LanguageServerState, string> = {
  off: 'Off',
  missing: 'Not installed',
  idle: 'Starts when needed',
  starting: 'Starting',
  running: 'Running',
  failed: 'Failed',
};

export type SymbolCompletion = { name: string; path: string; line: number };

const folder = z.object({ folder: z.string() });
const server = folder.extend({ language: z.string() });

export const codeRequests = {
  /** From the index as it stands, which it also brings up to date in the background. */
  'symbol/complete': request(folder.extend({ query: z.string() })).returns<SymbolCompletion[]>(),
  /** What an explorer did. */
  'explorer/steps': request(z.object({ chat: z.string() })).returns<Row[]>(),
  'language/list': request(folder).returns<LanguageServerView[]>(),
  'language/log': request(server).returns<string>(),
  /** Ends it, and forgets that it failed. */
  'language/stop': request(server).returns<void>(),
  'language/install': request(z.object({ language: z.string() })).returns<void>(),
};
