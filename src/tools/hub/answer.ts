/** A tool's answer, as text and images for the model. */

import { isDeepStrictEqual } from 'node:util';
import { ContentBlockSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { IMAGES_PER_MESSAGE, type Image, withImages } from '../../protocol/images.ts';
import { messageOf } from '../../protocol/problem.ts';
import type { Blobs } from '../../protocol/storage.ts';
import { fieldsOf, JsonObject, type ToolResult, tryJson } from '../../protocol/tools.ts';
import { keepImage } from '../../system/images.ts';

/** Looser than the protocol: the call has taken effect, so an odd part must not turn it into a failure. */
export const Answer = z.object({
  content: z.preprocess((content) => [content ?? []].flat(), z.array(z.unknown())),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().catch(false),
  _meta: JsonObject.catch({}),
});
export type Answer = z.infer<typeof Answer>;

/** Longer data is spread over lines, so that it can be searched and read in parts. */
const LONGEST_LINE = 2_000;

export function textOf({ content, structuredContent: data }: Answer): string {
  const texts = content.map(textOfPart);
  const isNews = data !== undefined && data !== null && !isRepeated(data, content, texts);
  return [...texts, ...(isNews ? [written(data)] : [])].join('\n') || '(no output)';
}

/** In base64. */
function imageIn(part: unknown): string | undefined {
  const { type, data, resource } = fieldsOf(part);
  const { blob, mimeType } = fieldsOf(resource);
  const found = type === 'image' ? data : String(mimeType).startsWith('image/') ? blob : undefined;
  return typeof found === 'string' ? found : undefined;
}

/** Adds the images among an answer's parts to its result. One that cannot be shown is named, with the cause. */
export async function withAnswersImages(result: ToolResult, content: unknown[], blobs: Blobs): Promise<ToolResult> {
  const given = content.flatMap((part) => imageIn(part) ?? []);
  const images: Image[] = [];
  const faults = given.length > IMAGES_PER_MESSAGE ? [`Only the first ${IMAGES_PER_MESSAGE} images are shown.`] : [];
  for (const data of given.slice(0, IMAGES_PER_MESSAGE))
    await keepImage(blobs, 'What the tool sent', Buffer.from(data, 'base64')).then(
      (image) => images.push(image),
      (error: unknown) => faults.push(messageOf(error)),
    );
  return { ...result, text: [result.text, ...faults].join('\n'), ...withImages(images) };
}

/** What is neither text nor an image is named and left out. */
function textOfPart(given: unknown): string {
  const { type, text } = fieldsOf(given);
  if (typeof given === 'string') return given;
  if (typeof text === 'string') return text;
  if (imageIn(given) !== undefined) return '[image]';
  const part = ContentBlockSchema.safeParse(given).data;
  if (part?.type === 'resource_link') return `${part.name}: ${part.uri}`;
  if (part?.type === 'resource')
    return 'text' in part.resource ? part.resource.text : `[binary resource ${part.resource.uri}, not shown]`;
  if (part && 'mimeType' in part) return `[${part.mimeType} ${part.type}, not shown]`;
  return `[content of type ${String(type)}, not shown]`;
}

/** Most servers send the same data both ways, and their libraries wrap what is no object in one field. */
function isRepeated(data: unknown, content: unknown[], texts: string[]): boolean {
  if (content.length === 0) return false;
  const values = texts.map((text) => tryJson(text) ?? text);
  const said = [content, texts, values, texts.join('\n'), ...content, ...texts, ...values];
  const fields = Object.values(fieldsOf(data));
  const forms = fields.length === 1 ? [data, ...fields] : [data];
  return forms.some((form) => said.some((other) => isDeepStrictEqual(form, other)));
}

function written(data: unknown): string {
  const line = JSON.stringify(data);
  return line.length <= LONGEST_LINE ? line : JSON.stringify(data, null, 1).replace(/^ +/gm, '');
}
