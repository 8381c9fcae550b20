import type { Code } from '../code/code.ts';
import type { Endpoint } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Notice } from '../protocol/wire.ts';
import type { Store } from '../store/store.ts';
import type { OutsideServers } from '../tools/hub/outside.ts';
import type { Tool } from '../tools/server.ts';

/** Where the engine gets its model. */
export type ModelSource = {
  /** Starts the server if that is Junior's job. */
  endpoint(signal: AbortSignal, onProgress?: (label: string) => void, chat?: string): Promise<Endpoint>;
  /** Changes when the user chooses another model, server or key for the chat, in any process. */
  choice?(chat?: string): string;
  /** With this, a task that lost its server goes on by itself once the server answers again. */
  whenBack?(signal: AbortSignal): Promise<void>;
};

/** What an engine is made of. */
export type Services = {
  store: Store;
  /** Where the user's own guides, skills and hooks are looked for. */
  userHome: string;
  /** What commands must not read, where that is not the store's home: an eval's store has an empty one. */
  dataFolder?: string;
  models: ModelSource;
  code: Code;
  outside?: OutsideServers;
  /** Offered beside Junior's own, such as an eval's stubs. */
  extraTools?: Tool[];
  settings(): Settings;
  /** Nobody is there to answer a question that the task can do without. */
  unattended: boolean;
  publish(notice: Notice): void;
};
