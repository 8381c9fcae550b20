/** Room for the model is measured in UTF-8 bytes, which track tokens in every script. No cut here splits a character. */

export function bytesOf(text: string): number {
  return new TextEncoder().encode(text).length;
}

/** The longest start of a text that fits in `bytes`. */
export function headOf(text: string, bytes: number): string {
  const room = new Uint8Array(Math.max(0, Math.min(Math.floor(bytes), text.length * 3)));
  return text.slice(0, new TextEncoder().encodeInto(text, room).read);
}

/** The longest end of a text that fits in `bytes`. */
export function tailOf(text: string, bytes: number): string {
  const backwards = [...text.slice(Math.max(0, text.length - Math.ceil(bytes) - 1))].reverse().join('');
  return text.slice(text.length - headOf(backwards, bytes).length);
}
