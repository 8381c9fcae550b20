/** An editor's prompt as a message with attachments. */
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ContentBlock } from '@agentclientprotocol/sdk';
import { resourceAttachment } from '../../commands/mentions.ts';
import { imageAttachment } from '../../engine/attachments.ts';
import { mentionText } from '../../protocol/commands.ts';
import type { Attachment } from '../../protocol/events.ts';
import { Problem, unlessFailed } from '../../protocol/problem.ts';
import type { Blobs } from '../../protocol/storage.ts';
import { isInside } from '../../system/files.ts';

/** A file of the project by its path from the top, with the lines that the address names. */
function nameOf(uri: string, cwd: string): string {
  const path = unlessFailed(() => fileURLToPath(uri));
  if (!path) return uri;
  const lines = /#L(\d+)(?:[:-]L?(\d+))?$/.exec(uri)?.slice(1).filter(Boolean).join('-');
  return `${isInside(cwd, path) ? relative(cwd, path).replaceAll('\\', '/') || '.' : path}${lines ? `:${lines}` : ''}`;
}

export async function messageIn(
  blocks: ContentBlock[],
  cwd: string,
  blobs: Blobs,
): Promise<{ text: string; attachments: Attachment[] }> {
  let text = '';
  const attachments: Attachment[] = [];
  function add(words: string): void {
    text += /\S$/.test(text) && /^[^\s.,;:!?]/.test(words) ? ` ${words}` : words;
  }
  for (const block of blocks) {
    if (block.type === 'text') add(block.text);
    else if (block.type === 'resource_link') {
      const name = nameOf(block.uri, cwd);
      add(name === block.uri ? name : `@${mentionText(name)}`);
    } else if (block.type === 'resource') {
      const name = nameOf(block.resource.uri, cwd);
      attachments.push(await resourceAttachment(blobs, name, block.resource));
      // A mention stands in the middle of the user's sentence. Context that comes first must not hide a command.
      if (text !== '') add(name);
    } else if (block.type === 'image') {
      const name = block.uri?.startsWith('file:') ? nameOf(block.uri, cwd) : `Image ${attachments.length + 1}`;
      attachments.push(await imageAttachment(blobs, name, Buffer.from(block.data, 'base64')));
    } else throw new Problem('Junior cannot pass on sound.');
  }
  return { text: text.trim(), attachments };
}
