/** Makes an image fit for a model: upright, opaque, no larger than a screen, in PNG or JPEG, and with no metadata. */
import { checkImageBytes, type Image } from '../protocol/images.ts';
import { messageOf, Problem, unlessFailed } from '../protocol/problem.ts';
import { countOf } from '../protocol/sizes.ts';
import type { Blobs } from '../protocol/storage.ts';

/** Text on a full screen is still legible at this size, which costs about 1,400 tokens. */
const KEPT = { pixels: 1_600 * 900, side: 4_096 };
/** Decoded, each takes four bytes. */
const MOST_PIXELS = 64_000_000;
const JPEG_QUALITY = 88;
/** A drawing that is lighter than this, of 255, would be lost on white. */
const LIGHT = 190;
const FORMATS = ['png', 'jpg', 'webp', 'bmp', 'tiff', 'avif'];

/** What the first bytes say, if they are an image's. */
export async function imageHeader(
  bytes: Uint8Array,
): Promise<{ type?: string; width: number; height: number } | undefined> {
  const { imageSize } = await import('image-size');
  return unlessFailed(() => imageSize(bytes));
}

/** `name` is how an error calls it. */
export async function keepImage(blobs: Blobs, name: string, bytes: Uint8Array): Promise<Image> {
  checkImageBytes(name, bytes.length);
  const header = await imageHeader(bytes);
  if (!header) throw new Problem(`${name} is not an image, or it is damaged.`);
  const { type = '', width, height } = header;
  if (!FORMATS.includes(type))
    throw new Problem(
      `${name} is in the format ${type.toUpperCase()}, which Junior cannot read. Save it as PNG or JPEG.`,
    );
  if (width * height > MOST_PIXELS) {
    const size = `${countOf(width)} by ${countOf(height)} pixels`;
    throw new Problem(`${name} has ${size}, and the limit is ${MOST_PIXELS / 1e6} million. Crop it, or scale it down.`);
  }
  const mime = type === 'jpg' ? 'image/jpeg' : 'image/png';
  const fitted = await fit(bytes, mime).catch((error: unknown) => {
    throw new Problem(`${name} is damaged, and cannot be shown.`, messageOf(error));
  });
  return { hash: blobs.put(fitted.bytes), mime, width: fitted.width, height: fitted.height };
}

type Fitted = { bytes: Buffer; width: number; height: number };

async function fit(bytes: Uint8Array, mime: Image['mime']): Promise<Fitted> {
  const { Transformer, ResizeFilterType, ResizeFit } = await import('@napi-rs/image');
  const given = await new Transformer(bytes).metadata(true);
  // From 5 on, an orientation is a quarter turn.
  const [across, down] = (given.orientation ?? 1) < 5 ? [given.width, given.height] : [given.height, given.width];
  const scale = Math.min(1, Math.sqrt(KEPT.pixels / (across * down)), KEPT.side / Math.max(across, down));
  const [width = 1, height = 1] = [across, down].map((side) => Math.max(1, Math.round(side * scale)));
  const upright = new Transformer(bytes).rotate();
  const image = scale < 1 ? upright.resize(width, height, ResizeFilterType.CatmullRom, ResizeFit.Fill) : upright;
  if (mime === 'image/jpeg') return { bytes: await image.jpeg(JPEG_QUALITY), width, height };
  return { bytes: await opaque({ bytes: await image.png(), width, height }), width, height };
}

/** llama.cpp drops transparency, which leaves a drawing's black lines on black. So it gets a background. */
async function opaque({ bytes, width, height }: Fitted): Promise<Buffer> {
  const { Transformer } = await import('@napi-rs/image');
  const on = (colour: number[]): InstanceType<typeof Transformer> =>
    Transformer.fromRgbaPixels(Buffer.alloc(width * height * 4, Buffer.from(colour)), width, height).overlay(
      bytes,
      0,
      0,
    );
  const pixels = await on([0, 0, 0, 0]).rawPixels();
  let [lightness, leastAlpha] = [0, 255];
  for (let at = 0; at < pixels.length; at += 4) {
    // Green carries most of a colour's lightness.
    const [green, alpha] = [pixels[at + 1] as number, pixels[at + 3] as number];
    lightness += (green - LIGHT) * alpha;
    leastAlpha = Math.min(leastAlpha, alpha);
  }
  return leastAlpha === 255 ? bytes : on(lightness > 0 ? [0, 0, 0, 255] : [255, 255, 255, 255]).png();
}

/** Undefined where the bytes are no longer stored. */
export function dataUrlOf(blobs: Blobs, { mime, hash }: { mime: string; hash: string }): string | undefined {
  const bytes = blobs.get(hash);
  return bytes && `data:${mime};base64,${Buffer.from(bytes).toString('base64')}`;
}
