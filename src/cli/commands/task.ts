/** `junior run` and `junior resume`. */

import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { App } from '../../app/app.ts';
import { expanded, readMessage } from '../../commands/commands.ts';
import { fileAttachment } from '../../engine/attachments.ts';
import { flagsOf } from '../../engine/chat-models.ts';
import { checkSize } from '../../engine/user-messages.ts';
import type { Attachment } from '../../protocol/events.ts';
import { Problem } from '../../protocol/problem.ts';
import { chosenChat, newChat, regrant } from '../chat-choice.ts';
import { addChatFlags, addTaskFlags, type ChatFlags, commandList, servicesFor, type TaskFlags } from '../flags.ts';
import { follow } from '../follow.ts';
import { askForTrust, personAtTerminal } from '../person.ts';
import { pipedAttachments } from '../piped.ts';
import { chatId, interruptSignal, withApp } from '../session.ts';
import { printNote } from '../terminal.ts';

type RunFlags = TaskFlags & ChatFlags & { until?: string[]; attach?: string[] };

export function register(program: Command): void {
  const run = program
    .command('run')
    .description('do a task in a folder')
    .argument('<task>', 'what to ask for, or a /command; text that is piped in is attached')
    .option('--attach <file>', 'attach a text file or an image (repeatable)', (file, all: string[] = []) => [
      ...all,
      file,
    ])
    .option('--until <command>', 'the task is done when this command passes (repeatable)', commandList);
  addTaskFlags(addChatFlags(run)).action(async (text: string, flags: RunFlags) => {
    if (text.trim() === '') run.error('The task is empty. Say what you want done.');
    const piped = await pipedAttachments();
    checkSize({ text, attachments: piped });
    await withApp((app) => runTask(app, text, piped, flags, run), servicesFor(flags));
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

async function runTask(app: App, text: string, piped: Attachment[], flags: RunFlags, command: Command): Promise<void> {
  const { engine, store } = app;
  const { chat: earlier, folder } = chosenChat(app, flags, command);
  const person = personAtTerminal(flags);
  const reading = await readMessage(app, folder, text);
  if (reading.is === 'action') {
    const { carryOut } = await import('../actions.ts');
    Object.assign(flags, { ...(earlier && flagsOf(store, earlier)), ...flags });
    const act = async (): Promise<void> => {
      const talk = { app, chat: earlier, folder, person, flags, signal: interruptSignal('It was stopped.') };
      const { exitCode } = await carryOut(talk, reading);
      process.exitCode ??= exitCode;
    };
    return reading.action === 'compact' && earlier ? follow(app, earlier, flags, act) : act();
  }
  if (reading.untrusted && !(await askForTrust(store, person, reading.untrusted))) return;
  const attached = (flags.attach ?? []).map((name) => fileAttachment(store.blobs, name, resolve(name)));
  const { plan: planning, approvals, effort, until } = flags;
  const typed = { text, attachments: [...(await Promise.all(attached)), ...piped], planning, approvals, effort, until };
  checkSize(typed);

  const id = earlier ?? newChat(app, folder, flags);
  await follow(app, id, flags, async () => {
    if (engine.chats.view(id).status !== 'idle') await engine.drop(id);
    await regrant(app, id, folder, flags);
    engine.send(id, await expanded(app, id, typed));
  });
}

type ResumeFlags = TaskFlags & { say?: string; reject?: boolean };
