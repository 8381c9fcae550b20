/** `junior run` and `junior resume`. */

import { type Command, Option } from 'commander';
import type { App } from '../../app/app.ts';
import type { Chat } from '../../engine/chats.ts';
import { checkSize } from '../../engine/user-messages.ts';
import { Access } from '../../protocol/files.ts';
import type { Effort } from '../../protocol/model.ts';
import { Problem } from '../../protocol/problem.ts';
import { ApprovalMode } from '../../protocol/settings.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { addTaskFlags, commandList, effortOption, servicesFor, type TaskFlags } from '../flags.ts';
import { follow } from '../follow.ts';
import { pipedAttachments } from '../piped.ts';
import { chatId, withApp } from '../session.ts';
import { printNote } from '../terminal.ts';

type RunFlags = TaskFlags & {
  dir?: string;
  chat?: string;
  access?: Access;
  plan: boolean;
  approvals?: ApprovalMode;
  effort?: Effort;
  until?: string[];
};

export function register(program: Command): void {
  const run = program
    .command('run')
    .description('do a task in a folder')
    .argument('<task>', 'what to ask for; text that is piped in is attached')
    .option('--dir <folder>', 'the folder to work in (default: the current one)')
    .option('--chat <id>', 'follow up in this chat')
    .addOption(
      new Option('--access <level>', "the chat's access to the folder (default: write)").choices(Access.options),
    )
    .option('--until <command>', 'the task is done when this command passes (repeatable)', commandList)
    .option('--no-plan', 'work at once, with no plan')
    .addOption(
      new Option('--approvals <mode>', 'when to ask: after each step, at each write too, or at the plan only').choices(
        ApprovalMode.options,
      ),
    )
    .addOption(effortOption());
  addTaskFlags(run).action(async (text: string, flags: RunFlags) => {
    if (text.trim() === '') run.error('The task is empty. Say what you want done.');
    const attachments = await pipedAttachments();
    checkSize({ text, attachments });
    await withApp(async (app) => {
      const { id } = flags.chat ? earlierChat(app, flags.chat, flags, run) : newChat(app, flags);
      await follow(app, id, flags, async () => {
        if (app.engine.chats.view(id).status !== 'idle') await app.engine.drop(id);
        await regrant(app, id, flags);
        app.engine.send(id, {
          text,
          attachments,
          planning: flags.plan,
          approvals: flags.approvals,
          effort: flags.effort,
          until: flags.until,
        });
      });
    }, servicesFor(flags));
  });

  const resume = program
    .command('resume')
    .description('go on with a waiting or interrupted task')
    .argument('<id>', 'the chat')
    .option(
      '--say <text>',
      'answer a question, revise the waiting plan or step, refuse the waiting call, or correct a paused task',
    )
    .addOption(new Option('--reject', 'reject what is waiting').conflicts('say'));
  addTaskFlags(resume).action((given: string, flags: ResumeFlags) =>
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

function newChat({ engine }: App, flags: RunFlags): Chat {
  return engine.chats.create(
    { folder: realFolder(flags.dir ?? process.cwd()), access: flags.access ?? 'write' },
    { own: true },
  );
}

function earlierChat(app: App, given: string, flags: RunFlags, command: Command): Chat {
  const chat = app.engine.chats.get(chatId(app, given));
  const folder = chat.state.grant?.folder;
  if (folder && flags.dir && realFolder(flags.dir) !== folder)
    command.error(`Chat ${chat.id} works in ${folder}. Leave out --dir, or start a new chat.`);
  return chat;
}

/** A chat that is followed up keeps its folder and its access, unless the flags name them. */
async function regrant({ engine }: App, id: string, flags: RunFlags): Promise<void> {
  const { grant } = engine.chats.view(id);
  if (!flags.chat || !(flags.access || (flags.dir && !grant))) return;
  const folder = grant?.folder ?? realFolder(flags.dir ?? process.cwd());
  await engine.setGrant(id, { folder, access: flags.access ?? 'write' }, true);
}

type ResumeFlags = TaskFlags & { say?: string; reject?: boolean };
