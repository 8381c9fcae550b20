/** Reads what the user typed, and sends it: a message as it is, and a command as what it stands for. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { fillPrompt } from '../agent/prompts.ts';
import { usablePrompts } from '../agent/rewording.ts';
import type { App } from '../app/app.ts';
import { checkSize, type UserMessage } from '../engine/user-messages.ts';
import { ACTIONS, type Action, type CommandInfo, commandIn, type Reading } from '../protocol/commands.ts';
import { Problem } from '../protocol/problem.ts';
import { INIT, initMessage } from './built-in.ts';
import { type CommandFile, commandFiles } from './files.ts';
import { mentioned, wakeServers } from './mentions.ts';
import { awaitPrompts, type PromptCommand, promptCommands, promptMessage } from './prompts.ts';
import { isTrusted, shellLinesOf, textOf } from './shell-lines.ts';
import { partsOf } from './template.ts';

type Command = CommandFile | PromptCommand | (CommandInfo & { action: Action }) | typeof INIT;

/** Many projects have these two of their own, which then win. Junior's others cannot be replaced. */
const REPLACEABLE = ['init', 'review'];

async function commandsOf(app: App, folder: string | null): Promise<Command[]> {
  const actions = Object.entries(ACTIONS).map(([name, info]) => ({ name, ...info, action: name as Action }));
  const commands = new Map<string, Command>([INIT, ...actions].map((command) => [command.name, command]));
  for (const command of [...(await commandFiles(app, folder)), ...promptCommands(app, folder)])
    if (!commands.has(command.name) || REPLACEABLE.includes(command.name)) commands.set(command.name, command);
  return [...commands.values()];
}

export async function listCommands(app: App, folder: string | null): Promise<CommandInfo[]> {
  wakeServers(app, folder);
  const commands: CommandInfo[] = await commandsOf(app, folder);
  return commands.map(({ name, description, hint, source }) => ({ name, description, hint, source }));
}

/** Undefined for a plain message. */
async function commandFor(
  app: App,
  folder: string | null,
  text: string,
): Promise<(Command & { args: string }) | undefined> {
  const typed = commandIn(text.normalize());
  if (!typed) return undefined;
  const { name } = typed;
  const args = commandIn(text)?.args ?? typed.args;
  await awaitPrompts(app, folder, name);
  const commands = await commandsOf(app, folder);
  const gap = ({ name: known }: Command): number =>
    Math.min(...[known, known.replace(/^.*:/, '')].map((form) => distance(form.toLowerCase(), name.toLowerCase())));
  const found = commands.find((command) => command.name === name);
  if (found) return { ...found, args };
  if ([`/${name}`, join(folder ?? '/', name)].some((path) => existsSync(path))) return undefined;
  const [nearest = INIT] = commands.toSorted((a, b) => gap(a) - gap(b));
  // "/checkout returns 500" is about a route, and nothing like a command that was mistyped.
  if (args !== '' && gap(nearest) > (name.length > 4 ? 2 : 1)) return undefined;
  throw new Problem(
    `There is no command /${name}. The nearest is /${nearest.name}, and /help lists them all. To send this as a message, put a word before it.`,
  );
}

export async function readMessage(app: App, folder: string | null, text: string): Promise<Reading> {
  const command = await commandFor(app, folder, text);
  if (command && 'action' in command) return { is: 'action', action: command.action, args: command.args };
  const lines = command && 'body' in command ? shellLinesOf(command, folder) : undefined;
  return { is: 'message', untrusted: lines && !isTrusted(app.store, lines) ? lines : undefined };
}

async function fileMessage(app: App, chat: string, command: CommandFile, args: string): Promise<UserMessage> {
  const { engine, store } = app;
  const { source, refused, skillFolder } = command;
  if (refused || !command.body) throw new Problem(`${source} cannot be used: ${refused ?? 'it is empty'}.`);
  const lines = shellLinesOf(command, engine.chats.view(chat).grant?.folder ?? null);
  if (lines && !isTrusted(store, lines))
    throw new Problem(`${source} has shell lines that you have not trusted.`, undefined, 'Run "junior trust".');
  const parts = partsOf(command, args);
  // What a shell line prints is data, and names nothing.
  const written = parts.map((part) => ('text' in part ? part.text : ' ')).join('');
  const [attachments, text] = [await mentioned(app, chat, written, true), await textOf(engine, chat, parts)];
  const prompts = usablePrompts(engine.services.settings().prompts);
  return { text: skillFolder ? fillPrompt(prompts, 'skill', { folder: skillFolder, text }) : text, attachments };
}

async function meaningOf(app: App, chat: string, text: string): Promise<UserMessage> {
  const command = await commandFor(app, app.engine.chats.view(chat).grant?.folder ?? null, text);
  if (!command) return { text, attachments: await mentioned(app, chat, text, false) };
  if ('action' in command) throw new Problem(`/${command.name} is no message to the model.`);
  const { args } = command;
  const meant =
    'body' in command
      ? fileMessage(app, chat, command, args)
      : 'prompt' in command
        ? promptMessage(app, command, args)
        : initMessage(app, chat, args);
  return { ...(await meant), command: text.trim() };
}

/** The message as the engine is to get it. One that has its `command` has been through this before. */
export async function expanded(app: App, chat: string, message: UserMessage): Promise<UserMessage> {
  checkSize(message);
  if (message.command) return message;
  const meant = await meaningOf(app, chat, message.text);
  const given = message.attachments ?? [];
  const added = (meant.attachments ?? []).filter(({ name }) => !given.some((other) => other.name === name));
  return { ...message, ...meant, attachments: [...given, ...added] };
}
