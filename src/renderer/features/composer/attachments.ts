import { MESSAGE_LIMIT } from '../../../protocol/chats.ts';
import type { Attachment } from '../../../protocol/events.ts';
import { Problem } from '../../../protocol/problem.ts';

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

async function decode(bytes: Uint8Array): Promise<string> {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    const { detect } = await import('chardet');
    const guess = detect(bytes.subarray(0, 65_536)) ?? '';
    return new TextDecoder(/^(ASCII|UTF-32.*|ISO-2022-.*|)$/.test(guess) ? 'windows-1252' : guess).decode(bytes);
  }
}

export async function readAttachment(file: File): Promise<Attachment> {
  // No encoding takes more than four bytes for a character.
  if (file.size > MESSAGE_LIMIT * 4) throw tooLong(file.name);
  const text = await decode(new Uint8Array(await file.arrayBuffer()));
  if (text.includes('\0'))
    throw new Problem(`${file.name} is not text. Junior can attach logs, code and other text files.`);
  if (text.length > MESSAGE_LIMIT) throw tooLong(file.name);
  return { name: file.name, text };
}
