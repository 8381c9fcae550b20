import { readFileSync, statSync } from 'node:fs';
import { Problem } from '../protocol/problem.ts';
import { detectEncoding, type Encoding } from './encodings.ts';
import { diskProblem, FILE_LIMIT, isAbsent, megabytes } from './workspace.ts';

export type TextFile = {
  /** What the model sees: no byte order mark, and every line ending in LF. */
  text: string;
  /** The text with the file's own line endings. */
  raw: string;
  bytes: Buffer;
  encoding: Encoding;
  /** The length of the byte order mark. */
  bom: number;
};

/** Undefined for a binary file. */
export function decodeText(content: Uint8Array): TextFile | undefined {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  const detected = detectEncoding(bytes);
  return detected && withBytes(detected, bytes);
}

/** Other bytes in a file's encoding. */
export function withBytes({ encoding, bom }: Pick<TextFile, 'encoding' | 'bom'>, bytes: Buffer): TextFile {
  const raw = encoding.decode(bytes.subarray(bom));
  return { encoding, bom, bytes, raw, text: raw.replaceAll(breakOf(raw) === '\r' ? '\r' : '\r\n', '\n') };
}

/** The character that ends a line. A lone CR does so only in a file that has no LF. */
export function breakOf(raw: string): '\n' | '\r' {
  return raw.includes('\r') && !raw.includes('\n') ? '\r' : '\n';
}

/** LF text from a file in any encoding; undefined if it is missing or binary. */
export function readText(file: string): string | undefined {
  const bytes = readBytes(file);
  return bytes && decodeText(bytes)?.text;
}

/** Undefined if the file is missing. `name` is how an error calls it. */
export function readBytes(file: string, name: string = file): Buffer | undefined {
  try {
    const stats = statSync(file);
    if (stats.isDirectory()) throw new Problem(`${name} is a folder, not a file.`);
    if (!stats.isFile()) throw new Problem(`${name} is a pipe, socket or device, not a file.`);
    if (stats.size > FILE_LIMIT) {
      throw new Problem(
        `${name} is too large: ${megabytes(stats.size)}, and the limit is ${megabytes(FILE_LIMIT)}. Search it, or use a command.`,
      );
    }
    return readFileSync(file);
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw diskProblem(error, name);
  }
}

/** Each line with its LF. */
export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Two texts without the whole lines that they both start and end with. */
export function differingParts(a: string, b: string): [string, string] {
  const most = Math.min(a.length, b.length);
  let head = 0;
  while (head < most && a.charCodeAt(head) === b.charCodeAt(head)) head++;
  head = head > 0 ? a.lastIndexOf('\n', head - 1) + 1 : 0;
  let tail = 0;
  while (tail < most - head && a.charCodeAt(a.length - 1 - tail) === b.charCodeAt(b.length - 1 - tail)) tail++;
  const lineEnd = a.indexOf('\n', a.length - tail);
  tail = lineEnd < 0 ? 0 : a.length - lineEnd - 1;
  return [a.slice(head, a.length - tail), b.slice(head, b.length - tail)];
}
