import type { Command } from 'commander';
import type { ModelFlags } from '../../engine/chat-models.ts';
import { addAccessFlags, addModelFlags, addSettingFlags, type SettingFlags, servicesForChats } from '../flags.ts';
import { withApp } from '../session.ts';

export function register(program: Command): void {
  const command = program.command('acp').description('serve an editor, by the Agent Client Protocol over stdio');
  addSettingFlags(addModelFlags(addAccessFlags(command))).action(async (flags: ModelFlags & SettingFlags) => {
    const { serveEditor } = await import('../acp/agent.ts');
    await withApp((app) => serveEditor(app, flags), servicesForChats(flags));
  });
}
