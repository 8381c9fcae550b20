import type { Command } from 'commander';
import { chatId, withApp } from '../session.ts';

export function register(program: Command): void {
  const chat = program.command('chat').description('rename or delete a chat');
  chat
    .command('rename')
    .description('give a chat another title')
    .argument('<id>')
    .argument('<title>')
    .action((id: string, title: string) => {
      if (title.trim() === '') chat.error('The title is empty.');
      return withApp((app) => app.engine.chats.rename(chatId(app, id), title.trim()));
    });
  chat
    .command('delete')
    .description('delete a chat, its checkpoints and its private copy')
    .argument('<id>')
    .action((id: string) => withApp((app) => app.engine.remove(chatId(app, id))));
}
