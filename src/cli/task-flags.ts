/** The flags that `run` and `resume` share. */
import type { Command } from 'commander';
import type { ModelFlags } from '../engine/chat-models.ts';
import type { Services } from '../engine/services.ts';
import { addModelFlags, addSettingFlags, modelSource, type SettingFlags, withFlags } from './flags.ts';
import { hasTerminal } from './terminal.ts';

export type TaskFlags = ModelFlags & SettingFlags & { yes?: boolean; json?: boolean };

export function addTaskFlags(command: Command): Command {
  command
    .option('-y, --yes', 'approve plans, steps, edits, deletions and sandboxed commands')
    .option('--json', 'print one JSON object per line');
  return addSettingFlags(addModelFlags(command));
}

/** `flags` is read when the model is first needed, by which time `follow` has added the chat's own. */
export function servicesFor(flags: TaskFlags): (services: Services) => Partial<Services> {
  return ({ models, settings }) => ({
    models: { endpoint: (...args) => modelSource(flags, models).endpoint(...args) },
    settings: () => withFlags(settings(), flags),
    unattended: flags.yes === true || !hasTerminal(),
  });
}
