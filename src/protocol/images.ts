import { z } from 'zod';
import { Problem } from './problem.ts';
import { sizeOf } from './sizes.ts';

/** An image as it is sent to the model. `hash` names its bytes in the blob store. */
export const Image = z.object({
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  mime: z.enum(['image/png', 'image/jpeg']),
  width: z.number().int().positive(),
  height: z.number().int().positive(),
});
export type Image = z.infer<typeof Image>;

/** Of an image's file, before it is scaled down. */
const IMAGE_BYTES = 20_000_000;
export const IMAGES_PER_MESSAGE = 8;

export function checkImageBytes(name: string, bytes: number): void {
  if (bytes > IMAGE_BYTES)
    throw new Problem(`${name} is ${sizeOf(bytes)}, and the limit for an image is ${sizeOf(IMAGE_BYTES)}.`);
}

/** Qwen's models spend a token on each square of this side. Most others spend fewer. */
const PATCH = 32;

export function imageTokens(images: Image[] = []): number {
  return images.reduce((sum, { width, height }) => sum + Math.ceil(width / PATCH) * Math.ceil(height / PATCH), 0);
}

export const isImageName = (name: string): boolean => /\.(png|jpe?g|webp|gif|bmp|tiff?|avif|heic)$/i.test(name);

export const imagesOf = (attachments: { image?: Image }[]): Image[] => attachments.flatMap(({ image }) => image ?? []);

/** Left out where there are none, so that what has no image is stored and sent as it always was. */
export const withImages = (images: Image[] = []): { images?: Image[] } => (images.length > 0 ? { images } : {});

/** A stored request names an image where the one that is sent holds it. */
export const addressOf = ({ mime, hash }: Image): string => `blob:${mime};${hash}`;

export function imageAt(address: string): { mime: string; hash: string } {
  const [mime = '', hash = ''] = address.slice('blob:'.length).split(';');
  return { mime, hash };
}
