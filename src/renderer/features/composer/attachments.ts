import { MESSAGE_LIMIT } from '../../../protocol/chats.ts';
import type { Attachment } from '../../../protocol/events.ts';
import { Problem } from '../../../protocol/problem.ts';
import { textOf } from '../../kit/index.ts';

/** Whether pasted text is a log or a listing, which would bury the message. */
export function isBulky(text: string): boolean {
  return text.length > 4_000 || text.split('\n').length > 30;
}

/** Adds an attachment under a name that no other has. */
export function attach(attachments: Attachment[], { name, text }: Attachment): Attachment[] {
  let unique = name;
  for (let copy = 2; attachments.some((other) => other.name === unique); copy++) unique = `${name} (${copy})`;
  return [...attachments, { name: unique, text: text.replaceAll('\r\n', '\n') }];
}

export function tooLong(what: string): Problem {
  return new Problem(
    `${what} is over the limit of ${MESSAGE_LIMIT.toLocaleString('en')} characters. Send only the part that matters.`,
  );
}

export async function readAttachment(file: File): Promise<Attachment> {
  // No encoding takes more than four bytes for a character.
  if (file.size > MESSAGE_LIMIT * 4) throw tooLong(file.name);
  const text = await textOf(file);
  if (text.includes('\0'))
    throw new Problem(`${file.name} is not text. Junior can attach logs, code and other text files.`);
  if (text.length > MESSAGE_LIMIT) throw tooLong(file.name);
  return { name: file.name, text };
}
