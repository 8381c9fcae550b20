import { decisionFromText } from '../../../protocol/approvals.ts';
import { type ChatView, MESSAGE_LIMIT } from '../../../protocol/chats.ts';
import { commandIn } from '../../../protocol/commands.ts';
import type { Attachment } from '../../../protocol/events.ts';
import { checkImageBytes, isImageName } from '../../../protocol/images.ts';
import { Problem } from '../../../protocol/problem.ts';
import { call } from '../../connection/index.ts';
import { attempt, textOf } from '../../kit/index.ts';
import { addToDraft, clearDraft, type Draft, editDraft, readDraft, sizeOf } from '../../state/drafts.ts';
import { openChat } from '../../state/navigation.ts';
import { decide, sendWords } from '../approvals/answers.tsx';
import { askForTrust, carryOut } from './commands.tsx';

/** Sends a draft. The box empties at once, for the next message; if the engine refuses, the draft comes back. */
export async function send(chat: ChatView | null, folder: string | null, draft: Draft): Promise<void> {
  if (sizeOf(draft) > MESSAGE_LIMIT) throw tooLong('This message');
  const isCommand = commandIn(draft.text) !== undefined;
  const reading = isCommand ? await call('command/read', { folder, text: draft.text }) : undefined;
  if (reading?.is === 'action') {
    // The attachments stay, for the next message.
    editDraft(chat?.id ?? null, { text: '' });
    return carryOut(reading.action, reading.args, chat, folder).catch((error: unknown) => {
      addToDraft(chat?.id ?? null, draft.text);
      throw error;
    });
  }
  if (reading?.untrusted && !(await askForTrust(reading.untrusted))) return;
  if (chat) return deliver(chat.id, draft, () => sendTo(chat, draft));

  await deliver(null, draft, async () => {
    const { id } = await call('chat/create', { folder });
    const sending = attempt(deliver(id, draft, () => call('chat/send', { chat: id, ...draft })));
    editDraft(id, readDraft(null));
    clearDraft(null);
    openChat(id);
    await sending;
  });
}

async function deliver(chat: string | null, draft: Draft, work: () => Promise<void>): Promise<void> {
  clearDraft(chat);
  try {
    await work();
  } catch (error) {
    addToDraft(chat, draft.text, draft.attachments);
    throw error;
  }
}

async function sendTo(view: ChatView, draft: Draft): Promise<void> {
  const chat = { ...view, waiting: view.waiting ?? view.suspended ?? null };
  const waiting = chat.waiting?.approval.kind;
  if ((waiting === 'plan' || waiting === 'step') && draft.attachments.length === 0 && !/^\/|@/.test(draft.text.trim()))
    return decide(chat, decisionFromText(draft.text));
  await sendWords(chat, draft.text, (text) => call('chat/send', { chat: chat.id, ...draft, text }));
}

/** Whether pasted text is a log or a listing, which would bury the message. */
export function isBulky(text: string): boolean {
  return text.length > 4_000 || text.split('\n').length > 30;
}

/** Adds an attachment under a name that no other has. */
export function attach(attachments: Attachment[], { name, text, image }: Attachment): Attachment[] {
  let unique = name;
  for (let copy = 2; attachments.some((other) => other.name === unique); copy++) unique = `${name} (${copy})`;
  return [...attachments, { name: unique, text: text.replaceAll('\r\n', '\n'), image }];
}

function tooLong(what: string): Problem {
  return new Problem(
    `${what} is over the limit of ${MESSAGE_LIMIT.toLocaleString('en')} characters. Send only the part that matters.`,
  );
}

async function readImage(file: File): Promise<Attachment> {
  checkImageBytes(file.name, file.size);
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
  return call('image/add', { name: file.name, data: String(reader.result).split(',')[1] ?? '' });
}

export async function readAttachment(file: File): Promise<Attachment> {
  if (isImageName(file.name)) return readImage(file);
  // No encoding takes more than four bytes for a character.
  if (file.size > MESSAGE_LIMIT * 4) throw tooLong(file.name);
  const text = await textOf(file);
  if (text.includes('\0'))
    throw new Problem(`${file.name} is not text. Junior can attach images, logs, code and other text files.`);
  if (text.length > MESSAGE_LIMIT) throw tooLong(file.name);
  return { name: file.name, text };
}
