import { Transformer } from '@napi-rs/image';
import type { WireRequest } from '../../src/protocol/model.ts';

/** A picture of one shade, to be encoded. */
export function picture(width: number, height: number, shade = 200) {
  return Transformer.fromRgbaPixels(new Uint8Array(width * height * 4).fill(shade), width, height);
}

export const png = (width = 64, height = 32, shade?: number) => picture(width, height, shade).pngSync();

/** Each image of a request, as the server can decode it. */
export function imagesSent({ messages }: WireRequest) {
  return messages.flatMap(({ role, content }) =>
    (Array.isArray(content) ? content : []).flatMap((part) => {
      if (part.type !== 'image_url') return [];
      const [head, data] = part.image_url.url.split(',');
      const { width, height, format } = new Transformer(Buffer.from(data, 'base64')).metadataSync();
      return `${role}: ${head} ${format} ${width}x${height}`;
    }),
  );
}
