/** Which chat and folder the flags of `run` and `talk` mean. */
import type { Command } from 'commander';
import type { App } from '../app/app.ts';
import { realFolder } from '../workspace/workspace.ts';
import type { ChatFlags } from './flags.ts';
import { chatId } from './session.ts';

/** A chat that is followed up keeps its folder. One that has none gets only a folder that the flags ask for. */
export function chosenChat(app: App, flags: ChatFlags, command: Command): { chat?: string; folder: string | null } {
  const named = (): string => realFolder(flags.dir ?? process.cwd());
  if (!flags.chat) return { folder: named() };
  const { id: chat, state } = app.engine.chats.get(chatId(app, flags.chat));
  const folder = state.grant?.folder;
  if (folder && flags.dir && named() !== folder)
    command.error(`Chat ${chat} works in ${folder}. Leave out --dir, or start a new chat.`);
  return { chat, folder: folder ?? (flags.dir || flags.access ? named() : null) };
}

export function newChat({ engine }: App, folder: string | null, { access = 'write' }: ChatFlags): string {
  return engine.chats.create(folder === null ? null : { folder, access }, { own: true }).id;
}

/** It keeps its access too, unless the flags name it. */
export async function regrant({ engine }: App, chat: string, folder: string | null, flags: ChatFlags): Promise<void> {
  if (flags.chat && folder !== null && (flags.access || !engine.chats.view(chat).grant))
    await engine.setGrant(chat, { folder, access: flags.access ?? 'write' }, true);
}
