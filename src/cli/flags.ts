/** The flags that several commands share. */

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';
import { unknownPrompt } from '../agent/prompts.ts';
import { rewordingFaults } from '../agent/rewording.ts';
import { flagsOf, ModelFlags } from '../engine/chat-models.ts';
import type { ModelSource, Services } from '../engine/services.ts';
import { Access } from '../protocol/files.ts';
import { CallStyle, Effort } from '../protocol/model.ts';
import { ambiguousNumber } from '../protocol/objections.ts';
import { messageOf, Problem } from '../protocol/problem.ts';
import { GoalCommands, MOST_ATTEMPTS } from '../protocol/results.ts';
import { ApprovalMode, Limits, type Rule, Settings } from '../protocol/settings.ts';
import { isWebAddress } from '../protocol/web-address.ts';
import { decodeText } from '../workspace/text.ts';
import { hasTerminal } from './terminal.ts';

export type SettingFlags = {
  limit?: Partial<Limits>;
  attempts?: number;
  prompts?: Record<string, string>;
  allowHost?: string[];
  allowFolder?: string[];
  allowRead?: string[];
};

export type TaskFlags = ModelFlags & SettingFlags & { yes?: boolean; json?: boolean };

/** What a schema objects to, on one line. */
export function objectionsOf({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => `${path.length > 0 ? `${path.join('.')}: ` : ''}${message}.`).join(' ');
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above zero.');
  return Number(text);
}

function url(text: string): string {
  if (!isWebAddress(text.includes('://') ? text : `http://${text}`))
    throw new InvalidArgumentError('It must be an address such as http://localhost:8000/v1.');
  return text;
}

function limit(text: string, earlier: Partial<Limits> = {}): Partial<Limits> {
  const [name = '', value] = text.split('=');
  if (!Object.hasOwn(Limits.shape, name))
    throw new InvalidArgumentError(`The limits are ${Object.keys(Limits.shape).join(', ')}.`);
  const ambiguous = ambiguousNumber(value ?? '');
  if (ambiguous) throw new InvalidArgumentError(ambiguous);
  const parsed = Limits.shape[name as keyof Limits].safeParse(Number(value));
  if (!parsed.success) throw new InvalidArgumentError(objectionsOf(parsed.error));
  return { ...earlier, [name]: parsed.data };
}

function attempts(text: string): number {
  if (wholeNumber(text) > MOST_ATTEMPTS) throw new InvalidArgumentError(`It can be ${MOST_ATTEMPTS} at most.`);
  return Number(text);
}

export function commandList(text: string, earlier: string[] = []): string[] {
  if (!text.trim()) throw new InvalidArgumentError('It must be a command, such as "npm test".');
  const parsed = GoalCommands.safeParse([...earlier, text]);
  if (!parsed.success) throw new InvalidArgumentError(parsed.error.issues.map(({ message }) => message).join(' '));
  return parsed.data;
}

export function hostList(text: string, earlier: string[] = []): string[] {
  if (!/^(\*\.)?[\w.-]+(:\d{1,5})?$/.test(text))
    throw new InvalidArgumentError('It must be a host such as pypi.org, *.example.com or localhost:5432.');
  return [...earlier, text.toLowerCase()];
}

export function folderList(text: string, earlier: string[] = []): string[] {
  return [...earlier, resolve(text)];
}

function promptsIn(file: string): Record<string, string> {
  try {
    const prompts = Settings.shape.prompts.parse(JSON.parse(decodeText(readFileSync(file))?.text ?? ''));
    const misspelled = unknownPrompt(Object.keys(prompts)) ?? rewordingFaults(prompts);
    if (misspelled) throw new Problem(misspelled);
    return prompts;
  } catch (error) {
    throw new InvalidArgumentError(
      `It must be a JSON file of prompt names and texts. ${error instanceof z.ZodError ? objectionsOf(error) : messageOf(error)}`,
    );
  }
}

export function addServerFlags(command: Command): Command {
  return command
    .option('--base-url <url>', 'use this OpenAI-compatible server, and start none (key: JUNIOR_API_KEY)', url)
    .option('--model <name>', "the model's name on the server (default: its first)");
}

export function addModelFlags(command: Command): Command {
  return addServerFlags(command)
    .option('--context <tokens>', 'cap the context window', wholeNumber)
    .addOption(new Option('--calls <way>', 'how the model calls tools').choices(CallStyle.options));
}

export function addSettingFlags(command: Command): Command {
  return command
    .option('--limit <name=value>', 'change a limit for this command (repeatable)', limit)
    .option('--attempts <n>', 'make at most this many attempts at a failing step or goal; 1 turns them off', attempts)
    .option('--prompts <file>', 'reword prompts from a JSON file', promptsIn);
}

/** The flags' server, or else the chosen one with the flags laid over it. A command never waits for a lost server. */
export function modelSource(flags: ModelFlags, chosen: ModelSource): ModelSource {
  const { baseUrl, ...rest } = ModelFlags.parse(flags);
  const given = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined));
  const apiKey = process.env.JUNIOR_API_KEY || undefined;
  return {
    choice: baseUrl ? undefined : chosen.choice,
    async endpoint(signal, onProgress, chat) {
      const endpoint = baseUrl ? { baseUrl } : await chosen.endpoint(signal, onProgress, chat);
      return { apiKey, ...endpoint, ...given };
    },
  };
}

export function withFlags(settings: Settings, flags: SettingFlags): Settings {
  return {
    ...settings,
    limits: { ...settings.limits, ...flags.limit, ...(flags.attempts && { attempts: flags.attempts }) },
    prompts: { ...settings.prompts, ...flags.prompts },
    rules: [
      ...settings.rules,
      ...allowing('host', flags.allowHost),
      ...allowing('folder', flags.allowFolder),
      ...allowing('read', flags.allowRead),
    ],
  };
}

function allowing(on: Rule['on'], matches: string[] = []): Rule[] {
  return matches.map((match) => ({ on, match, verdict: 'allow' }));
}

export function addAccessFlags(command: Command): Command {
  return command
    .option('--allow-host <host>', 'let commands reach this host or localhost:port (repeatable)', hostList)
    .option('--allow-folder <folder>', 'let commands write in this outside folder (repeatable)', folderList)
    .option('--allow-read <path>', 'let commands read this hidden file or folder (repeatable)', folderList);
}

export function addTaskFlags(command: Command): Command {
  command.option('-y, --yes', 'approve plans, steps, edits, deletions and sandboxed commands');
  return addSettingFlags(addModelFlags(addAccessFlags(command).option('--json', 'print one JSON object per line')));
}

export type ChatFlags = {
  dir?: string;
  chat?: string;
  access?: Access;
  plan: boolean;
  approvals?: ApprovalMode;
  effort?: Effort;
};

export function addChatFlags(command: Command): Command {
  return command
    .option('--dir <folder>', 'the folder to work in (default: the current one)')
    .option('--chat <id>', 'follow up in this chat')
    .addOption(
      new Option('--access <level>', "the chat's access to the folder (default: write)").choices(Access.options),
    )
    .option('--no-plan', 'work at once, with no plan')
    .addOption(
      new Option('--approvals <mode>', 'when to ask: after each step, at each write too, or at the plan only').choices(
        ApprovalMode.options,
      ),
    )
    .addOption(effortOption());
}

/** For a command that lasts over several tasks and chats, with a person there. Each chat has the flags that it remembers. */
export function servicesForChats(flags: SettingFlags): (services: Services) => Partial<Services> {
  return ({ models, settings, store }) => ({
    models: {
      endpoint: (signal, onProgress, chat = '') =>
        modelSource(flagsOf(store, chat), models).endpoint(signal, onProgress, chat),
      choice(chat = '') {
        const own = flagsOf(store, chat);
        return JSON.stringify([own, modelSource(own, models).choice?.(chat)]);
      },
    },
    settings: () => withFlags(settings(), flags),
  });
}

/** `flags` is read when the model is first needed, by which time `follow` has added the chat's own. */
export function servicesFor(flags: TaskFlags): (services: Services) => Partial<Services> {
  return ({ models, settings }) => ({
    models: { endpoint: (...args) => modelSource(flags, models).endpoint(...args) },
    settings: () => withFlags(settings(), flags),
    unattended: flags.yes === true || !hasTerminal(),
  });
}

export function effortOption(): Option {
  return new Option('--effort <level>', 'how hard the model thinks').choices(Effort.options);
}
