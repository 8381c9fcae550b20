import type { Command } from 'commander';
import { remember } from '../../engine/memory.ts';
import { Memory } from '../../protocol/chats.ts';
import { Problem } from '../../protocol/problem.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { withApp } from '../session.ts';
import { print, printJson, printNote } from '../terminal.ts';

export function register(program: Command): void {
  const memory = program.command('memory').description('see and change what Junior remembers');
  memory
    .command('list', { isDefault: true })
    .description('list the facts, with their ids')
    .option('--json', 'print one JSON object per line')
    .action((flags: { json?: boolean }) =>
      withApp(({ store }) => {
        const facts = store.memory.list();
        if (facts.length === 0 && !flags.json) printNote('Junior remembers nothing yet.');
        for (const one of facts) {
          if (flags.json) printJson(one);
          else print(`${one.id}  ${one.fact}  (${one.folder ?? 'everywhere'})`);
        }
      }),
    );
  memory
    .command('add')
    .description('remember a fact in later chats')
    .argument('<fact>')
    .option('--dir <folder>', 'for this project alone')
    .action((text: string, { dir }: { dir?: string }) => {
      const fact = Memory.shape.fact.safeParse(text).data ?? memory.error('A fact has from 1 to 1,000 characters.');
      return withApp(({ engine }) => remember(engine.services, fact, dir ? realFolder(dir) : null));
    });
  memory
    .command('delete')
    .description('forget a fact')
    .argument('<id>')
    .action((id: string) =>
      withApp(({ store }) => {
        if (!store.memory.get(id)) throw new Problem(`There is no memory ${id}. "junior memory" lists them.`);
        store.memory.delete(id);
      }),
    );
}
