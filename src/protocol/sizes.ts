/**
 * A cautious guess at a text's size in tokens, for use before the server has counted it. UTF-8 length tracks
 * tokenizers far better than character count does for Russian and Chinese.
 */
export function estimateTokens(text: string): number {
  return Math.ceil(new TextEncoder().encode(text).length / 3.4);
}

/** A size as download sites give it, in powers of ten: "3.4 GB". */
export function sizeOf(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}

export function countOf(count: number): string {
  return Math.round(count).toLocaleString('en-US');
}

/** 1 file, 3 files. */
export function plural(count: number, noun: string): string {
  return `${countOf(count)} ${noun}${count === 1 ? '' : 's'}`;
}
