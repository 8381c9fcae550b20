/** The prompts of MCP servers, as commands named `SERVER:PROMPT`. */
import type { Prompt } from '@modelcontextprotocol/sdk/types.js';
import type { App } from '../app/app.ts';
import { imageAttachment } from '../engine/attachments.ts';
import type { UserMessage } from '../engine/user-messages.ts';
import type { CommandInfo } from '../protocol/commands.ts';
import type { Attachment } from '../protocol/events.ts';
import { splitCommand } from '../protocol/outside-servers.ts';
import { Problem } from '../protocol/problem.ts';
import type { Connection } from '../tools/hub/connection.ts';
import { resourceAttachment } from './mentions.ts';

export type PromptCommand = CommandInfo & { connection: Connection; prompt: Prompt };

const spelled = (name: string): string => name.replace(/[^\p{L}\p{N}_.-]+/gu, '-');

/** Of the servers that are running. */
export function promptCommands({ outside }: App, folder: string | null): PromptCommand[] {
  return [...outside.connections(folder)].flatMap(([server, connection]) =>
    connection.offers().prompts.map((prompt) => ({
      name: `${spelled(server)}:${spelled(prompt.name)}`,
      description: prompt.description ?? prompt.title ?? '',
      hint: prompt.arguments?.map(({ name, required }) => (required ? name : `[${name}]`)).join(' ') || undefined,
      source: `MCP server ${server}`,
      connection,
      prompt,
    })),
  );
}

/** Starts the server that a command's name points to, if there is one, and waits for its prompts. */
export async function awaitPrompts({ outside }: App, folder: string | null, name: string): Promise<void> {
  const { servers } = outside.list(folder ? [folder] : []);
  const server = servers.findLast((one) => name.startsWith(`${spelled(one.name)}:`));
  if (!server) return;
  await outside.start(folder);
  await outside
    .connections(folder)
    .get(server.name)
    ?.ask(async () => {});
}

/** The words fill the arguments in order, and the last takes the rest. */
export async function promptMessage({ store }: App, command: PromptCommand, args: string): Promise<UserMessage> {
  const { connection, prompt } = command;
  const [wanted, words] = [prompt.arguments ?? [], splitCommand(args)];
  const missing = wanted.slice(words.length).find(({ required }) => required);
  if (missing) throw new Problem(`/${command.name} needs ${missing.name}. Type: /${command.name} ${command.hint}`);
  const given = wanted
    .slice(0, words.length)
    .map(({ name }, at) => [name, words.slice(at, at === wanted.length - 1 ? undefined : at + 1).join(' ')]);
  const { messages } = await connection.ask((client) =>
    client.getPrompt({ name: prompt.name, arguments: Object.fromEntries(given) }),
  );
  const texts: string[] = [];
  const attachments: Attachment[] = [];
  for (const [at, { content }] of messages.entries()) {
    if (content.type === 'text') texts.push(content.text);
    else if (content.type === 'resource_link') texts.push(`${content.name}: ${content.uri}`);
    else if (content.type === 'resource')
      attachments.push(await resourceAttachment(store.blobs, content.resource.uri, content.resource));
    else if (content.type === 'image')
      attachments.push(await imageAttachment(store.blobs, `Image ${at + 1}`, Buffer.from(content.data, 'base64')));
    else throw new Problem(`/${command.name} holds sound, which Junior cannot pass on.`);
  }
  return { text: [...texts, ...(wanted.length === 0 && args ? [args] : [])].join('\n\n'), attachments };
}
