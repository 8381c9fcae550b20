import type { Command } from 'commander';
import { withApp } from '../session.ts';
import { print, printJson, printNote, timeText } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('list')
    .description('list chats, newest first')
    .option('--search <text>', 'only those whose title, messages or answers hold this')
    .option('--json', 'print one JSON object per line')
    .action((flags: { search?: string; json?: boolean }) =>
      withApp(({ engine }) => {
        const chats = engine.chats.list(flags.search);
        if (chats.length === 0 && !flags.json) printNote('No chats.');
        for (const { id, title, status, grant, updated } of chats) {
          const [folder, access] = [grant?.folder ?? null, grant?.access ?? null];
          if (flags.json)
            printJson({ chat: id, title, status, folder, access, updated: new Date(updated).toISOString() });
          else print(`${id}  ${status.padEnd(7)}  ${timeText(updated)}  ${title}${folder ? `  (${folder})` : ''}`);
        }
      }),
    );
}
