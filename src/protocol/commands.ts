/** Commands: messages that start with `/NAME`. */
import { z } from 'zod';
import { request } from './request.ts';

/** `source` is a command's file or MCP server. Junior's own have none. */
export type CommandInfo = { name: string; description: string; hint?: string; source?: string };

/** These are no request to the model, so each way in carries them out in its own manner. */
export const ACTIONS = {
  review: { description: 'Review uncommitted work, a branch or a commit', hint: '[RANGE | --staged]' },
  compact: { description: 'Fold the conversation into notes, to make room', hint: '[what to keep]' },
  rewind: { description: 'Take the files and the conversation back to before a task' },
  model: { description: 'List the models, or change to one', hint: '[NAME]' },
  help: { description: 'List the commands' },
} satisfies Record<string, Omit<CommandInfo, 'name'>>;
export type Action = keyof typeof ACTIONS;

/** The shell lines of a command's file. Trust is given to the `digest`, so any change to them asks again. */
export type ShellLines = { name: string; source: string; lines: string[]; digest: string };

export const SHELL_LINES_WARNING = 'They run in the sandbox and can change nothing. The model reads what they print.';

/** What a typed text is. A `message` goes to the model, once its `untrusted` lines are trusted. */
export type Reading = { is: 'message'; untrusted?: ShellLines } | { is: 'action'; action: Action; args: string };

/** A slash or a backslash in the first word makes it a path. */
export function commandIn(text: string): { name: string; args: string } | undefined {
  const [, name, args = ''] = /^\/([\p{L}\p{N}_][\p{L}\p{N}_.:-]*)(?:\s+([\s\S]*))?$/u.exec(text.trim()) ?? [];
  return name ? { name, args } : undefined;
}

/** What stands before the caret, where it can be completed. */
export const TYPED_COMMAND = /^\/([^\s/]*)$/;
// Chinese puts no space before a mention; a letter or digit before the sign makes it an address.
export const TYPED_MENTION = /(?<![\w.])@([^\s@]*)$/u;

/** A name as it is written after `@`. */
export const mentionText = (name: string): string => (/\s/.test(name) ? `"${name}"` : name);

/** For completion: a whole name first, then those that start so, then the rest. */
export function commandsLike(commands: CommandInfo[], typed: string): CommandInfo[] {
  const wanted = typed.toLowerCase();
  const rank = ({ name }: CommandInfo): number => (name === typed ? 0 : name.toLowerCase().startsWith(wanted) ? 1 : 2);
  return commands.filter(({ name }) => name.toLowerCase().includes(wanted)).sort((a, b) => rank(a) - rank(b));
}

/** Something that `@` can name beside a file and a symbol. `name` is `SERVER:URI`. */
export type ResourceInfo = { name: string; title: string };

const folder = z.object({ folder: z.string().nullable() });

export const commandRequests = {
  'command/list': request(folder).returns<CommandInfo[]>(),
  /** Refuses a name that is no command's. */
  'command/read': request(folder.extend({ text: z.string() })).returns<Reading>(),
  'command/trust': request(z.object({ digest: z.string() })).returns<void>(),
  'resource/complete': request(folder.extend({ query: z.string() })).returns<ResourceInfo[]>(),
  'chat/compact': request(z.object({ chat: z.string(), keep: z.string() })).returns<void>(),
  /** Gives the model's whole name. */
  'models/switch': request(z.object({ name: z.string() })).returns<string>(),
};
