/** The flags that `run` and `resume` share, and what a chat remembers of them. */
import type { Command } from 'commander';
import type { App } from '../app/app.ts';
import type { Services } from '../engine/services.ts';
import { addModelFlags, addSettingFlags, ModelFlags, modelSource, type SettingFlags, withFlags } from './flags.ts';
import { hasTerminal } from './terminal.ts';

export type TaskFlags = ModelFlags & SettingFlags & { yes?: boolean; json?: boolean };

export function addTaskFlags(command: Command): Command {
  command
    .option('-y, --yes', 'approve plans, steps, edits, deletions and sandboxed commands')
    .option('--json', 'print one JSON object per line');
  return addSettingFlags(addModelFlags(command));
}

/** `flags` is read when the model is first needed, by which time `recallFlags` has completed it. */
export function servicesFor(flags: TaskFlags): (services: Services) => Partial<Services> {
  return ({ models, settings }) => ({
    models: { endpoint: (...args) => modelSource(flags, models).endpoint(...args) },
    settings: () => withFlags(settings(), flags),
    unattended: flags.yes === true || !hasTerminal(),
  });
}

/** Adds the model flags that the chat was last run with, so that going on with it needs none. */
export function recallFlags({ store }: App, chat: string, flags: TaskFlags): void {
  const table = store.records('chat-flags', ModelFlags);
  const earlier = table.get(chat) ?? {};
  const sameServer = flags.baseUrl === undefined || flags.baseUrl === earlier.baseUrl;
  Object.assign(flags, { ...earlier, model: sameServer ? earlier.model : undefined, ...flags });
  table.put(chat, ModelFlags.parse(flags));
}
