import type { Command } from 'commander';
import { linesOf, replay } from '../../traces/replay.ts';
import { EXIT } from '../exit.ts';
import { chatId, withApp } from '../session.ts';
import { print, printJson } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('replay')
    .description('rebuild every request of a chat from its log, with no model and no side effects')
    .argument('<id>', 'the chat')
    .option('--json', 'print the result as JSON')
    .action((given: string, flags: { json?: boolean }) =>
      withApp((app) => {
        const chat = chatId(app, given);
        const { requests, firstDifference: first } = replay(...linesOf(app.store, chat).values());
        if (flags.json) printJson({ chat, requests, firstDifference: first ?? null });
        else if (first)
          print(
            `Request ${first.number} of ${requests} (event ${first.event}) is the first that differs from what was sent.`,
          );
        else print(`Requests rebuilt identically: ${requests} of ${requests}.`);
        process.exitCode = first ? EXIT.failed : EXIT.done;
      }),
    );
}
