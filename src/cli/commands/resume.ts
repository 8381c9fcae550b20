import { type Command, Option } from 'commander';
import { Problem } from '../../protocol/problem.ts';
import { follow } from '../follow.ts';
import { chatId, withApp } from '../session.ts';
import { addTaskFlags, servicesFor, type TaskFlags } from '../task-flags.ts';
import { printNote } from '../terminal.ts';

type Flags = TaskFlags & { say?: string; reject?: boolean };

export function register(program: Command): void {
  const command = program
    .command('resume')
    .description('go on with a waiting or interrupted task')
    .argument('<id>', 'the chat')
    .option('--say <text>', 'revise the waiting plan or step, refuse the waiting call, or correct a paused task')
    .addOption(new Option('--reject', 'reject what is waiting').conflicts('say'));
  addTaskFlags(command).action((given: string, flags: Flags) =>
    withApp(async (app) => {
      const { engine } = app;
      const id = chatId(app, given);
      await follow(app, id, flags, async () => {
        const { status, waiting } = engine.chats.view(id);
        if (status === 'idle') return printNote(`Chat ${id} has no unfinished task.`);
        if (flags.say?.trim()) return engine.send(id, { text: flags.say });
        if (!flags.reject) return engine.resume(id);
        if (!waiting) throw new Problem(`Nothing is waiting for approval in chat ${id}.`);
        await engine.decide(id, waiting.id, { verdict: 'reject' });
      });
    }, servicesFor(flags)),
  );
}
