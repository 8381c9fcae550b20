import type { Command } from 'commander';
import { chosenChat, regrant } from '../chat-choice.ts';
import { addAccessFlags, addChatFlags, addModelFlags, addSettingFlags, servicesForChats } from '../flags.ts';
import { withApp } from '../session.ts';
import type { TalkFlags } from '../talk/talk.ts';

export function register(program: Command): void {
  const command = program.command('talk').description('have a conversation in the terminal');
  addSettingFlags(addModelFlags(addAccessFlags(addChatFlags(command)))).action(async (flags: TalkFlags) => {
    if (!process.stdin.isTTY || !process.stdout.isTTY || process.env.TERM === 'dumb')
      command.error('"junior talk" needs a terminal. In a script, use "junior run".');
    const { talk } = await import('../talk/talk.ts');
    await withApp(async (app) => {
      const { chat, folder } = chosenChat(app, flags, command);
      if (chat) await regrant(app, chat, folder, flags);
      await talk(app, chat, folder, flags);
    }, servicesForChats(flags));
  });
}
