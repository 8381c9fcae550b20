/** A file as an attachment to a message. */
import { statSync } from 'node:fs';
import { MESSAGE_LIMIT } from '../protocol/chats.ts';
import type { Attachment } from '../protocol/events.ts';
import { checkImageBytes, isImageName } from '../protocol/images.ts';
import { Problem, unlessFailed } from '../protocol/problem.ts';
import { countOf } from '../protocol/sizes.ts';
import type { Blobs } from '../protocol/storage.ts';
import { imageHeader, keepImage } from '../system/images.ts';
import { decodeText, readBytes } from '../workspace/text.ts';

export async function imageAttachment(blobs: Blobs, name: string, bytes: Uint8Array): Promise<Attachment> {
  return { name, text: '', image: await keepImage(blobs, name, bytes) };
}

export async function attachmentOf(blobs: Blobs, name: string, bytes: Uint8Array): Promise<Attachment> {
  const text = isImageName(name) ? undefined : decodeText(bytes)?.text;
  if (text !== undefined) return { name, text };
  if (isImageName(name) || (await imageHeader(bytes))) return imageAttachment(blobs, name, bytes);
  throw new Problem(`${name} is neither text nor an image.`);
}

/** `name` is how the user calls it. */
export async function fileAttachment(blobs: Blobs, name: string, file: string): Promise<Attachment> {
  const size = unlessFailed(() => statSync(file).size) ?? 0;
  if (isImageName(name)) checkImageBytes(name, size);
  // No encoding takes more than four bytes for a character.
  else if (size > MESSAGE_LIMIT * 4)
    throw new Problem(
      `${name} is over the limit of ${countOf(MESSAGE_LIMIT)} characters. Attach only the part that matters.`,
    );
  const bytes = readBytes(file, name);
  if (!bytes) throw new Problem(`There is no file ${name} to attach.`);
  return attachmentOf(blobs, name, bytes);
}
